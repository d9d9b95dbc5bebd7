//! Keeps a store in step with the API server.

use std::borrow::Cow;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, Resource};
use serde::Deserialize;

use crate::meta::named_after;
use crate::raw_object::RawObject;
use crate::store::Store;
use crate::{Error, Key, Object};

/// The server ends a watch after this many seconds, which is also how soon a dead connection is noticed.
const WATCH_SECONDS: u32 = 90;
/// A page is held whole and as text, and this many Nodes take over a megabyte.
const PAGE_SIZE: u32 = 125;
const PAGE_DEADLINE: Duration = Duration::from_secs(60);

/// Which objects of a kind are watched.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    /// A label that the objects carry, with any value.
    pub label: Option<&'static str>,
    /// A label and our value of it. Of an object with another value, only the name is kept. No label selector can say
    /// that, since an object without the label stays.
    pub share: Option<(&'static str, String)>,
    /// A role that may not list the kind leaves the cache empty, and does not keep the manager from starting.
    pub optional: bool,
}

impl Selection {
    pub(crate) fn includes(&self, object: &impl Object) -> bool {
        (self.namespace.is_none() || self.namespace == object.meta().namespace)
            && self.label.is_none_or(|label| object.label(label).is_some())
            && !self.leaves_out(object)
    }

    fn leaves_out(&self, object: &impl Object) -> bool {
        self.share.as_ref().is_some_and(|(label, ours)| object.label(label).is_some_and(|its| its != ours))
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

/// An object of any kind, not yet decoded. So one bad object does not fail a list, and kube's watcher is compiled
/// once and not for each kind.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
struct Item<const METADATA_ONLY: bool>(RawObject);

impl<const METADATA_ONLY: bool> Resource for Item<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = kube::core::DynamicResourceScope;

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    named_after!(DynamicObject);

    fn meta(&self) -> &ObjectMeta {
        &self.0.identity
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.identity
    }
}

type Events = BoxStream<'static, watcher::Result<Event<RawObject>>>;

fn events<const METADATA_ONLY: bool>(client: Client, kind: &ApiResource, selection: &Selection) -> Events {
    let api: Api<Item<METADATA_ONLY>> = match &selection.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, kind),
        None => Api::all_with(client, kind),
    };
    let mut config = watcher::Config::default().timeout(WATCH_SECONDS).page_size(PAGE_SIZE);
    config.label_selector = selection.label.map(str::to_owned);
    let unwrap = |event| match event {
        Event::Init => Event::Init,
        Event::InitApply(Item(object)) => Event::InitApply(object),
        Event::InitDone => Event::InitDone,
        Event::Apply(Item(object)) => Event::Apply(object),
        Event::Delete(Item(object)) => Event::Delete(object),
    };
    watcher::watcher(api, config).map(move |event| event.map(unwrap)).boxed()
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
    let open = if K::metadata_api() { events::<true> } else { events::<false> };
    let mut events = open(client, &ApiResource::erase::<K>(&()), selection);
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
            Ok(Event::InitApply(object)) => apply(selection, store, &object),
            Ok(Event::InitDone) => {
                listing = false;
                store.end_list();
                on(Progress::Synced);
            }
            Ok(Event::Apply(object)) => {
                apply(selection, store, &object);
                on(Progress::Changed);
            }
            Ok(Event::Delete(object)) => {
                store.delete(&object.identity);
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

fn apply<K: Object>(selection: &Selection, store: &Store<K>, object: &RawObject) {
    if store.confirm(&object.identity) {
        return;
    }
    match object.decode::<K>() {
        Ok(object) if selection.leaves_out(&object) => store.leave_out(object.meta()),
        Ok(object) => store.apply(object),
        Err(why) => {
            let key = Key::of(&object.identity);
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
        let list = r#"{"metadata": {}, "items": [{"metadata": {"name": "bad"}, "immutable": "hunter2"},
                       {"metadata": {"name": "good", "managedFields": [{"manager": "kubectl"}]}}]}"#;
        let list: kube::api::ObjectList<Item<false>> = serde_json::from_str(list).unwrap();
        let config = crate::store::StoreConfig { indexes: &[], prune: |_| {}, every_version: false };
        let store = Store::<ConfigMap>::new(config, Default::default());
        list.iter().for_each(|item| apply(&Selection::default(), &store, &item.0));
        assert!(store.is_unreadable(&Key::cluster_scoped("bad")));
        assert_eq!(store.get(&Key::cluster_scoped("good")).unwrap().metadata.managed_fields, None);
    }
}
