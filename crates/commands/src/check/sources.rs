//! Where `check` finds objects: among those given, and behind them in the management cluster, if there is one.

use std::collections::BTreeSet;

use capv_runtime::client::Kube;
use capv_runtime::{Key, Object, Result};

use super::subject::Subject;

pub struct Sources<'a> {
    pub subjects: &'a [Subject],
    pub kube: Option<&'a Kube>,
}

impl Sources<'_> {
    pub fn given<K: Object>(&self) -> impl Iterator<Item = (&Subject, K)> {
        self.subjects.iter().filter_map(|subject| Some((subject, subject.read::<K>()?)))
    }

    pub async fn get<K: Object>(&self, key: &Key) -> Result<Option<K>> {
        let given = self.subjects.iter().rev().filter(|subject| subject.key == *key).find_map(Subject::read);
        match given {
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
    pub async fn list<K: Object>(&self, namespace: Option<&str>, label: Option<&str>) -> Result<Vec<K>> {
        let selected = |object: &K| {
            object.meta().namespace.as_deref() == namespace && label.is_none_or(|it| object.label(it).is_some())
        };
        let mut objects: Vec<K> = self.given::<K>().map(|(_, object)| object).filter(selected).collect();
        let given: BTreeSet<Key> = objects.iter().map(Object::key).collect();
        objects
            .extend(self.list_live::<K>(namespace, label).await?.into_iter().filter(|it| !given.contains(&it.key())));
        Ok(objects)
    }

    /// In every namespace if `namespace` is `None`.
    pub async fn list_live<K: Object>(&self, namespace: Option<&str>, label: Option<&str>) -> Result<Vec<K>> {
        let Some(kube) = self.kube else { return Ok(Vec::new()) };
        let live = kube.list_path(&K::url_path(&(), namespace), label).await?;
        Ok(live.iter().filter_map(|it| K::deserialize(it).ok()).collect())
    }
}
