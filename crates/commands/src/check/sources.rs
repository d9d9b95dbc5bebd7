//! Where `check` finds objects: among those given, and behind them in the management cluster, if there is one.
//!
//! Every object asks about its neighbours, so those given are indexed, and each list is made once.

use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use capv_runtime::client::Kube;
use capv_runtime::{Key, Object, Result};
use parking_lot::Mutex;
use serde_json::Value;

use super::subject::{Subject, is_encrypted};
use crate::lineage::Lineage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Absent,
    /// It is not among those given, and there is no management cluster or no right to look.
    Unknown,
}

pub struct Sources<'a> {
    /// By kind and namespace, then by name. Of namesakes the last counts, as when they are applied.
    given: HashMap<(String, String), BTreeMap<&'a str, &'a Subject>>,
    pub kube: Option<&'a Kube>,
    /// The kind and name of each object given that may be cluster-scoped, though we do not know its kind.
    global: HashSet<(&'a str, &'a str)>,
    lineage: Option<tokio::sync::Mutex<Lineage>>,
    /// Each is an `Arc<[K]>`, by URL path and label.
    lists: Mutex<HashMap<String, Box<dyn Any + Send>>>,
}

/// An operator whose rights end at one namespace can still check what is in it.
pub fn unless_denied<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(error) if error.is_denied() => Ok(T::default()),
        other => other,
    }
}

impl<'a> Sources<'a> {
    pub fn new(subjects: &'a [Subject], kube: Option<&'a Kube>) -> Self {
        let mut given: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for subject in subjects {
            let Key { namespace, name } = &subject.key;
            given.entry((subject.kind.clone(), namespace.clone())).or_default().insert(name.as_str(), subject);
        }
        let global =
            subjects.iter().filter(|it| it.kind.starts_with("Global")).map(|it| (&*it.kind, &*it.key.name)).collect();
        let lineage = kube.map(|kube| Lineage::new(kube.clone()).into());
        Self { given, kube, global, lineage, lists: Mutex::default() }
    }

    /// Those of a kind that were given for a namespace, which is empty for a kind without.
    pub fn given_in(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &'a Subject> {
        self.given.get(&(kind.to_owned(), namespace.to_owned())).into_iter().flat_map(|named| named.values().copied())
    }

    pub fn given<K: Object>(&self, key: &Key) -> Option<&'a Subject> {
        self.given_as(&K::kind(&()), key)
    }

    fn given_as(&self, kind: &str, key: &Key) -> Option<&'a Subject> {
        self.given.get(&(kind.to_owned(), key.namespace.clone()))?.get(key.name.as_str()).copied()
    }

    /// Whether the Secret was given, in a form that cannot be read.
    pub fn has_encrypted_secret(&self, key: &Key) -> bool {
        self.given_as("Secret", key).is_some_and(|secret| is_encrypted(&secret.value))
    }

    /// For any kind. The key's namespace is ignored if the kind has none.
    pub async fn presence(&self, group: &str, kind: &str, key: &Key) -> Result<Presence> {
        if self.given_as(kind, key).is_some() || self.global.contains(&(kind, &key.name)) {
            return Ok(Presence::Present);
        }
        let Some(lineage) = &self.lineage else { return Ok(Presence::Unknown) };
        match lineage.lock().await.find(group, kind, key).await {
            Err(error) if error.is_denied() => Ok(Presence::Unknown),
            found => Ok(found?.map_or(Presence::Absent, |_| Presence::Present)),
        }
    }

    /// The whole object, for a kind of ours or of Cluster API's. One that may not be read counts as absent.
    pub async fn value(&self, group: &str, kind: &str, key: &Key) -> Result<Option<Value>> {
        match self.given_as(kind, key) {
            Some(given) => Ok(Some(given.value.clone())),
            None => unless_denied(self.live_value(group, kind, key).await),
        }
    }

    pub async fn live_value(&self, group: &str, kind: &str, key: &Key) -> Result<Option<Value>> {
        let Some(kube) = self.kube.filter(|_| key.is_possible()) else { return Ok(None) };
        let plural = kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" };
        let within = key.scope().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        kube.get_path(&format!("/apis/{group}/v1beta2{within}/{plural}/{}", key.name)).await
    }

    /// As [`list`](Self::list), with the fields that our types drop. Those that may not be read are left out.
    pub async fn values<K: Object>(&self, namespace: &str) -> Result<Arc<[Value]>> {
        let path = K::url_path(&(), Some(namespace));
        if let Some(known) = self.lists.lock().get(&path).and_then(|known| known.downcast_ref::<Arc<[Value]>>()) {
            return Ok(known.clone());
        }
        let mut live = match self.kube {
            Some(kube) => unless_denied(kube.list_path(&path, None).await)?,
            None => Vec::new(),
        };
        live.retain(|it| {
            self.given::<K>(&Key::new(namespace, super::subject::text(&it["metadata"]["name"]))).is_none()
        });
        let all: Arc<[Value]> =
            self.given_in(&K::kind(&()), namespace).map(|it| it.value.clone()).chain(live).collect();
        self.lists.lock().insert(path, Box::new(all.clone()));
        Ok(all)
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
