//! Keeps a store in step with the API server.

use std::borrow::Cow;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use kube::api::ObjectMeta;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::meta::named_after;
use crate::store::Store;
use crate::{Error, Key, Lean, Object};

/// Small pages keep a list's text from setting the peak of memory.
const PAGE_SIZE: u32 = 20;
/// Nodes are large, and every workload cluster lists its own at once when the manager starts.
const NODE_PAGE_SIZE: u32 = 5;
/// The server ends a watch after this many seconds, which is also how soon a dead connection is noticed.
const WATCH_SECONDS: u32 = 90;
const PAGE_DEADLINE: Duration = Duration::from_secs(60);

/// Which objects of a kind are watched.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    /// A label that the objects carry, with any value.
    pub label: Option<&'static str>,
}

impl Selection {
    pub(crate) fn includes(&self, object: &impl Object) -> bool {
        (self.namespace.is_none() || self.namespace == object.meta().namespace)
            && self.label.is_none_or(|label| object.label(label).is_some())
    }
}

/// What a watch has to tell whoever runs it.
#[derive(Debug)]
pub enum Progress {
    /// A list has ended, so the store is complete.
    Synced,
    Changed,
    Failed(Error),
}

/// Decodes an object without its managed fields. The error names the field at fault and holds no value of the object.
pub(crate) fn decode<K: Object>(object: &mut Value) -> Result<K, String> {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    K::deserialize(&*object).map_err(|_| match serde_path_to_error::deserialize::<_, K>(&*object) {
        Err(error) => format!("{} holds a value that this version cannot read", error.path()),
        Ok(_) => "it holds a value that this version cannot read".to_owned(),
    })
}

/// An object, or the metadata of one that did not decode, so that one bad object does not fail a list.
#[derive(Clone, Debug)]
enum Decoded<K> {
    Whole(Box<K>),
    Unreadable(Box<ObjectMeta>, String),
}

impl<'de, K: Object> Deserialize<'de> for Decoded<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Lean(mut object) = Lean::deserialize(deserializer)?;
        match decode(&mut object) {
            Ok(object) => Ok(Self::Whole(Box::new(object))),
            Err(why) => Deserialize::deserialize(object.get("metadata").unwrap_or(&Value::Null))
                .map(|metadata| Self::Unreadable(metadata, why))
                .map_err(serde::de::Error::custom),
        }
    }
}

impl<K: Object> Resource for Decoded<K> {
    type DynamicType = ();
    type Scope = kube::core::DynamicResourceScope;

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    named_after!(K);

    fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Whole(object) => object.meta(),
            Self::Unreadable(metadata, _) => metadata,
        }
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Whole(object) => object.meta_mut(),
            Self::Unreadable(metadata, _) => metadata,
        }
    }
}

/// Lists and then watches into `store`, telling `on` of each step.
///
/// After a failure `on` returns how long to wait before carrying on from the last version seen, or `None` to end.
/// What it returns for other steps is ignored.
pub async fn follow<K: Object>(
    client: Client,
    selection: &Selection,
    store: &Store<K>,
    mut on: impl FnMut(Progress) -> Option<Duration>,
) {
    let api: Api<Decoded<K>> = match &selection.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &()),
        None => Api::all(client),
    };
    let page_size = if K::plural(&()) == "nodes" { NODE_PAGE_SIZE } else { PAGE_SIZE };
    let mut config = watcher::Config::default().page_size(page_size).timeout(WATCH_SECONDS);
    config.label_selector = selection.label.map(str::to_owned);
    let mut events = pin!(watcher::watcher(api, config));
    let action = || format!("watch {}", K::plural(&()));
    let mut listing = true;
    loop {
        let deadline = if listing { PAGE_DEADLINE } else { Duration::MAX };
        let Ok(Some(event)) = tokio::time::timeout(deadline, events.next()).await else {
            on(Progress::Failed(Error::Failed { action: action(), cause: "the list got no answer".to_owned() }));
            return;
        };
        match event {
            Ok(Event::Init) => {
                listing = true;
                store.begin_list();
            }
            Ok(Event::InitApply(object)) => apply(store, object),
            Ok(Event::InitDone) => {
                listing = false;
                store.end_list();
                on(Progress::Synced);
            }
            Ok(Event::Apply(object)) => {
                apply(store, object);
                on(Progress::Changed);
            }
            Ok(Event::Delete(object)) => {
                store.delete(object.meta());
                on(Progress::Changed);
            }
            // An expired version is routine: the watcher lists again.
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
            Err(error) => match on(Progress::Failed(describe(action(), &error))) {
                Some(delay) => tokio::time::sleep(delay).await,
                None => return,
            },
        }
    }
}

fn apply<K: Object>(store: &Store<K>, object: Decoded<K>) {
    match object {
        Decoded::Whole(object) => store.apply(*object),
        Decoded::Unreadable(metadata, why) => {
            let key = Key::of(&metadata);
            if store.mark_unreadable(key.clone()) {
                tracing::error!(kind = %K::kind(&()), object = %key, "skipping an object: {why}");
            }
        }
    }
}

fn describe(action: String, error: &watcher::Error) -> Error {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => Error::from_kube(action, error),
        WatchError(status) => Error::Refused { action, code: status.code, message: status.message.clone() },
        NoResourceVersion => Error::Failed { action, cause: error.to_string() },
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;

    use super::*;

    #[test]
    fn one_bad_object_does_not_fail_a_list() {
        let list = r#"[{"metadata": {"name": "bad"}, "immutable": "hunter2"},
                       {"metadata": {"name": "good", "managedFields": [{"manager": "kubectl"}]}}]"#;
        let list: Vec<Decoded<ConfigMap>> = serde_json::from_str(list).unwrap();
        let [Decoded::Unreadable(bad, why), Decoded::Whole(good)] = &list[..] else { panic!("{list:?}") };
        assert_eq!(bad.name.as_deref(), Some("bad"));
        assert_eq!(why, "immutable holds a value that this version cannot read");
        assert_eq!(good.metadata.managed_fields, None);
    }
}
