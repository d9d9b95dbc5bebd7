//! The objects of one watch, indexed, and never older than our own latest write.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use crate::signals::Signals;
use crate::{Key, Object};

/// A way to find objects by something other than their name.
pub struct Index<K> {
    pub name: &'static str,
    /// The composite key under which an object is found, if it has one.
    pub key: fn(&K) -> Option<Vec<&str>>,
}

/// What a store keeps of a kind.
pub struct StoreConfig<K: 'static> {
    pub indexes: &'static [Index<K>],
    /// Drops what we never read. A change confined to that wakes nobody.
    pub prune: fn(&mut K),
    /// Wake on every new version, for objects whose content is not in the store.
    pub every_version: bool,
}

type Listener<K> = Box<dyn Fn(&K) + Send + Sync>;

pub struct Store<K: 'static> {
    id: u64,
    config: StoreConfig<K>,
    signals: Signals,
    state: RwLock<State<K>>,
    listeners: RwLock<Vec<Listener<K>>>,
}

struct State<K> {
    objects: BTreeMap<Key, Arc<K>>,
    /// Sorted. Most lists have one key, for which a set would take ten times the memory.
    indexed: HashMap<IndexKey, Vec<Key>>,
    /// The newest version that the watch has delivered: it has told us everything up to there.
    delivered: u64,
    /// UIDs that a call of ours found gone, until the watch catches up.
    gone: HashSet<Option<String>>,
    /// Objects that exist, and whose latest version the store does not hold.
    skipped: BTreeMap<Key, Skipped>,
    relist: Option<Relist>,
}

#[derive(Clone, Copy, PartialEq)]
enum Skipped {
    Unreadable,
    LeftOut,
}

#[derive(Default)]
struct Relist {
    listed: BTreeSet<Key>,
    /// Objects that calls of ours returned after the list began, which may be newer than it.
    offered: HashSet<Key>,
}

/// The name of an index, and a key in it.
type IndexKey = (&'static str, Vec<String>);

/// An object before and after.
type Change<K> = (Option<Arc<K>>, Option<Arc<K>>);

#[derive(Hash)]
enum Topic<'a> {
    Object(&'a Key),
    Indexed(&'a IndexKey),
    Everything,
    Unreadable,
}

fn index_key<K>(index: &Index<K>, key: &[&str]) -> IndexKey {
    (index.name, key.iter().map(|part| (*part).to_owned()).collect())
}

fn version(object: &impl Object) -> u64 {
    object.meta().resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or_default()
}

impl<K: Object> Store<K> {
    pub fn new(config: StoreConfig<K>, signals: Signals) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let state = State {
            objects: BTreeMap::new(),
            indexed: HashMap::new(),
            delivered: 0,
            gone: HashSet::new(),
            skipped: BTreeMap::new(),
            relist: None,
        };
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, config, signals, state: RwLock::new(state), listeners: RwLock::default() }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.signals.depend_on((self.id, Topic::Object(key)));
        self.peek(key)
    }

    /// Like [`get`](Self::get), but the running pass does not come to depend on the object.
    pub fn peek(&self, key: &Key) -> Option<Arc<K>> {
        self.state.read().objects.get(key).cloned()
    }

    /// What the store holds under this object's name, if that is more recent.
    pub(crate) fn newer_than(&self, object: &K) -> Option<Arc<K>> {
        self.peek(&object.key()).filter(|stored| version(&**stored) > version(object))
    }

    /// The objects with this key in `index`, ordered by namespace and name.
    pub fn find(&self, index: &Index<K>, key: &[&str]) -> Vec<Arc<K>> {
        assert!(self.config.indexes.iter().any(|known| known.name == index.name), "no index {}", index.name);
        let key = index_key(index, key);
        self.signals.depend_on((self.id, Topic::Indexed(&key)));
        let state = self.state.read();
        state.indexed.get(&key).into_iter().flatten().filter_map(|object| state.objects.get(object)).cloned().collect()
    }

    /// Every object, ordered by namespace and name.
    pub fn all(&self) -> Vec<Arc<K>> {
        self.signals.depend_on((self.id, Topic::Everything));
        self.state.read().objects.values().cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.state.read().objects.len()
    }

    /// Whether the latest version of this object did not decode. What the store holds of it, if anything, is older.
    pub fn is_unreadable(&self, key: &Key) -> bool {
        self.signals.depend_on((self.id, Topic::Object(key)));
        self.state.read().skipped.get(key) == Some(&Skipped::Unreadable)
    }

    /// Whether the object exists, and is in another manager's [share](crate::watch::Selection::share).
    pub fn is_left_out(&self, key: &Key) -> bool {
        self.get(key).is_none() && self.state.read().skipped.get(key) == Some(&Skipped::LeftOut)
    }

    /// An object in `namespace` that exists but did not decode.
    pub fn unreadable_in(&self, namespace: &str) -> Option<Key> {
        self.signals.depend_on((self.id, Topic::Unreadable));
        let state = self.state.read();
        let within = state.skipped.range(Key::new(namespace, "")..).take_while(|(key, _)| key.namespace == namespace);
        within.filter(|(_, why)| **why == Skipped::Unreadable).map(|(key, _)| key.clone()).next()
    }

    /// Calls `listener` with every object now, and later with both sides of every change.
    pub fn listen(&self, listener: impl Fn(&K) + Clone + Send + Sync + 'static) {
        self.listeners.write().push(Box::new(listener.clone()));
        self.all().iter().for_each(|object| listener(object));
    }

    pub(crate) fn pruned(&self, mut object: K) -> Arc<K> {
        (self.config.prune)(&mut object);
        object.meta_mut().managed_fields = None;
        // Decoding leaves room for four items in a list of one, and a copy has none to spare.
        Arc::new(object.clone())
    }

    /// Takes in what one of our own calls returned, unless the watch has already got that far.
    pub(crate) fn offer(&self, object: &Arc<K>) {
        self.change(|state| {
            let key = object.key();
            let stored = state.objects.get(&key).map_or(0, |stored| version(&**stored));
            if version(&**object) <= stored.max(state.delivered) || state.gone.contains(&object.meta().uid) {
                return None;
            }
            if let Some(relist) = &mut state.relist {
                relist.offered.insert(key.clone());
            }
            Some(self.replace(state, key, Some(object.clone())))
        });
    }

    /// Drops an object that one of our own calls found gone.
    pub(crate) fn forget(&self, object: &K) {
        self.change(|state| {
            let key = object.key();
            state.objects.get(&key).filter(|stored| stored.meta().uid == object.meta().uid)?;
            state.gone.insert(object.meta().uid.clone());
            Some(self.replace(state, key, None))
        });
    }

    /// Takes in an object from the watch or its list.
    pub fn apply(&self, object: K) {
        let (key, object) = (object.key(), self.pruned(object));
        self.change(|state| {
            state.delivered = state.delivered.max(version(&*object));
            // A list is believed even when it is older than what we hold: etcd may have been restored.
            let believed = state.relist.as_mut().is_some_and(|relist| {
                relist.listed.insert(key.clone());
                !relist.offered.contains(&key)
            });
            let outdated = state.objects.get(&key).is_some_and(|stored| version(&**stored) > version(&*object));
            if (outdated && !believed) || state.gone.contains(&object.meta().uid) {
                return None;
            }
            Some(self.replace(state, key.clone(), Some(object)))
        });
        self.stop_skipping(&key);
    }

    /// Whether a call of ours has already stored this version from the watch, which then need not be decoded.
    pub(crate) fn confirm(&self, meta: &kube::api::ObjectMeta) -> bool {
        let key = Key::of(meta);
        let mut state = self.state.write();
        let same =
            |stored: &&Arc<K>| stored.meta().uid == meta.uid && stored.meta().resource_version == meta.resource_version;
        let Some(stored) = state.objects.get(&key).filter(same).map(|stored| version(&**stored)) else { return false };
        let plain = state.relist.is_none() && !state.skipped.contains_key(&key);
        if plain {
            state.delivered = state.delivered.max(stored);
        }
        plain
    }

    /// Takes in a deletion from the watch. For a filtered watch that includes leaving the selector.
    pub(crate) fn delete(&self, meta: &kube::api::ObjectMeta) {
        let key = Key::of(meta);
        let at = meta.resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or(u64::MIN);
        self.change(|state| {
            state.delivered = state.delivered.max(at);
            state.gone.remove(&meta.uid);
            state.objects.get(&key).filter(|stored| version(&***stored) <= at)?;
            Some(self.replace(state, key.clone(), None))
        });
        self.stop_skipping(&key);
    }

    /// Takes in an object from the watch of which only the name is kept.
    pub(crate) fn leave_out(&self, meta: &kube::api::ObjectMeta) {
        let key = Key::of(meta);
        self.delete(meta);
        self.skip(key.clone(), Skipped::LeftOut);
        self.signals.notify((self.id, Topic::Object(&key)));
    }

    /// Wakes the passes that skipped the object, even if its new version equals the stored one.
    fn stop_skipping(&self, key: &Key) {
        if self.state.write().skipped.remove(key).is_some() {
            self.signals.notify((self.id, Topic::Object(key)));
            self.signals.notify((self.id, Topic::Unreadable));
        }
    }

    /// Notes an object that exists but did not decode. Returns whether that is news.
    pub(crate) fn mark_unreadable(&self, key: Key) -> bool {
        self.skip(key, Skipped::Unreadable)
    }

    fn skip(&self, key: Key, why: Skipped) -> bool {
        let mut state = self.state.write();
        if let Some(relist) = &mut state.relist {
            relist.listed.insert(key.clone());
        }
        state.skipped.insert(key, why) != Some(why)
    }

    pub(crate) fn begin_list(&self) {
        let mut state = self.state.write();
        state.relist = Some(Relist::default());
        state.delivered = 0;
        state.gone.clear();
    }

    /// Ends a list: whatever it did not show has vanished.
    pub(crate) fn end_list(&self) {
        let (changes, unlisted): (Vec<_>, Vec<_>) = {
            let mut state = self.state.write();
            let Some(Relist { listed, offered }) = state.relist.take() else { return };
            let unlisted = state.skipped.keys().filter(|key| !listed.contains(key)).cloned().collect();
            let vanished = state.objects.keys().filter(|key| !listed.contains(key) && !offered.contains(key));
            let vanished: Vec<Key> = vanished.cloned().collect();
            (vanished.into_iter().map(|key| self.replace(&mut state, key, None)).collect(), unlisted)
        };
        changes.into_iter().for_each(|change| self.announce(change));
        unlisted.iter().for_each(|key| self.stop_skipping(key));
    }

    fn change(&self, edit: impl FnOnce(&mut State<K>) -> Option<Change<K>>) {
        let change = edit(&mut self.state.write());
        change.into_iter().for_each(|change| self.announce(change));
    }

    fn index_keys(&self, object: &K) -> Vec<IndexKey> {
        self.config.indexes.iter().filter_map(|index| Some(index_key(index, &(index.key)(object)?))).collect()
    }

    fn replace(&self, state: &mut State<K>, key: Key, new: Option<Arc<K>>) -> Change<K> {
        let old = state.objects.remove(&key);
        let [had, has] = [&old, &new].map(|object| object.as_ref().map(|it| self.index_keys(it)).unwrap_or_default());
        for index_key in had.iter().filter(|it| !has.contains(it)).cloned() {
            if let Entry::Occupied(mut keys) = state.indexed.entry(index_key) {
                keys.get_mut().retain(|other| *other != key);
                if keys.get().is_empty() {
                    keys.remove();
                }
            }
        }
        for index_key in has.into_iter().filter(|it| !had.contains(it)) {
            let keys = state.indexed.entry(index_key).or_insert_with(|| Vec::with_capacity(1));
            keys.insert(keys.partition_point(|other| *other < key), key.clone());
        }
        state.objects.extend(new.clone().map(|new| (key, new)));
        (old, new)
    }

    fn differs(&self, old: &K, new: &K) -> bool {
        if old.meta().resource_version == new.meta().resource_version || self.config.every_version {
            return old != new;
        }
        let mut old = old.clone();
        old.meta_mut().resource_version.clone_from(&new.meta().resource_version);
        old != *new
    }

    fn announce(&self, (old, new): Change<K>) {
        if matches!((&old, &new), (Some(old), Some(new)) if !self.differs(old, new)) {
            return;
        }
        for object in old.iter().chain(&new) {
            self.signals.notify((self.id, Topic::Object(&object.key())));
            for index_key in self.index_keys(object) {
                self.signals.notify((self.id, Topic::Indexed(&index_key)));
            }
            self.listeners.read().iter().for_each(|listener| listener(object));
        }
        self.signals.notify((self.id, Topic::Everything));
    }
}

#[cfg(test)]
mod tests;
