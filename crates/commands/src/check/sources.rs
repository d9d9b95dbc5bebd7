//! Where `check` finds objects: among those given, and behind them in the management cluster, if there is one.
//!
//! Every object asks about its neighbours, so those given are indexed, and each list is made once.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use capv_runtime::client::Kube;
use capv_runtime::{Key, Object, Result};
use parking_lot::Mutex;

use super::subject::Subject;

pub struct Sources<'a> {
    /// By kind and namespace, then by name. Of namesakes the last counts, as when they are applied.
    given: HashMap<(String, String), BTreeMap<&'a str, &'a Subject>>,
    pub kube: Option<&'a Kube>,
    /// Each is an `Arc<[K]>`, by URL path and label.
    lists: Mutex<HashMap<String, Box<dyn Any + Send>>>,
}

impl<'a> Sources<'a> {
    pub fn new(subjects: &'a [Subject], kube: Option<&'a Kube>) -> Self {
        let mut given: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for subject in subjects {
            let Key { namespace, name } = &subject.key;
            given.entry((subject.kind.clone(), namespace.clone())).or_default().insert(name.as_str(), subject);
        }
        Self { given, kube, lists: Mutex::default() }
    }

    /// Those of a kind that were given for a namespace, which is empty for a kind without.
    pub fn given_in(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &'a Subject> {
        self.given.get(&(kind.to_owned(), namespace.to_owned())).into_iter().flat_map(|named| named.values().copied())
    }

    pub fn given<K: Object>(&self, key: &Key) -> Option<&'a Subject> {
        self.given.get(&(K::kind(&()).into_owned(), key.namespace.clone()))?.get(key.name.as_str()).copied()
    }

    pub async fn get<K: Object>(&self, key: &Key) -> Result<Option<K>> {
        match self.given::<K>(key).and_then(Subject::read) {
            Some(object) => Ok(Some(object)),
            None => self.live(key).await,
        }
    }

    pub async fn live<K: Object>(&self, key: &Key) -> Result<Option<K>> {
        match self.kube {
            Some(kube) => kube.get(key).await,
            None => Ok(None),
        }
    }

    /// Those given first. `label` is one that they must carry.
    pub async fn list<K: Object>(&self, namespace: Option<&str>, label: Option<&str>) -> Result<Arc<[K]>> {
        let query = format!("{} {label:?}", K::url_path(&(), namespace));
        if let Some(known) = self.lists.lock().get(&query).and_then(|known| known.downcast_ref::<Arc<[K]>>()) {
            return Ok(known.clone());
        }
        let mut live = self.list_live::<K>(namespace, label).await?;
        live.retain(|object| self.given::<K>(&object.key()).is_none());
        let kind = K::kind(&());
        let given = self.given_in(&kind, namespace.unwrap_or_default()).filter_map(Subject::read::<K>);
        let objects: Arc<[K]> =
            given.filter(|it| label.is_none_or(|label| it.label(label).is_some())).chain(live).collect();
        self.lists.lock().insert(query, Box::new(objects.clone()));
        Ok(objects)
    }

    /// In every namespace if `namespace` is `None`.
    pub async fn list_live<K: Object>(&self, namespace: Option<&str>, label: Option<&str>) -> Result<Vec<K>> {
        let Some(kube) = self.kube else { return Ok(Vec::new()) };
        let live = kube.list_path(&K::url_path(&(), namespace), label).await?;
        Ok(live.iter().filter_map(|it| K::deserialize(it).ok()).collect())
    }
}
