//! One watched kind: its store, its watch, and the writes that keep the store ahead of the watch.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch::Sender;
use tokio::time::Instant;

use crate::backoff::Backoff;
use crate::client::{Kube, Part};
use crate::signals::Signals;
use crate::store::{Store, StoreConfig};
use crate::watch::{Progress, Selection};
use crate::{Error, Key, Object, Result, names};

/// clusterctl puts this on an object that lives on in another cluster, just before it deletes it here.
pub const MOVED_AWAY: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

const WRITE_ATTEMPTS: usize = 6;
const WATCH_BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(10) };
/// A refusal may be for good, but an API server that is starting refuses everything for a moment.
const REFUSED_BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(300) };
/// A watch that fails this often in a row starts over with a list.
const RESUME_ATTEMPTS: u32 = 6;

pub struct Cache<K: 'static> {
    kube: Kube,
    selection: Selection,
    store: Store<K>,
    synced: Sender<bool>,
}

impl<K> Deref for Cache<K> {
    type Target = Store<K>;

    fn deref(&self) -> &Store<K> {
        &self.store
    }
}

/// A cache of any kind.
pub trait Watch: Send + Sync {
    /// Keeps the store current, for ever.
    fn run(&self) -> BoxFuture<'_, ()>;
    /// Ends once the store has been filled.
    fn synced(&self) -> BoxFuture<'_, ()>;
    /// Fills the store once, for a caller that does not run the watch.
    fn fill(&self) -> BoxFuture<'_, Result<()>>;
}

impl<K: Object> Watch for Cache<K> {
    fn run(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.follow())
    }

    fn fill(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let (sender, mut steps) = tokio::sync::mpsc::unbounded_channel();
            let tell = move |step| sender.send(step).ok().and(None);
            let list = async {
                crate::watch::follow(self.kube.client(), &self.selection, &self.store, tell).await;
                std::future::pending().await
            };
            match tokio::select! { biased; step = steps.recv() => step, step = list => step } {
                Some(Progress::Failed(error)) if !(self.selection.optional && error.is_denied()) => Err(error),
                _ => Ok(()),
            }
        })
    }

    fn synced(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let _sender_outlives_this = self.synced.subscribe().wait_for(|synced| *synced).await.is_ok();
        })
    }
}

impl<K: Object> Cache<K> {
    pub fn new(kube: &Kube, signals: &Signals, selection: Selection, config: StoreConfig<K>) -> Self {
        let store = Store::new(config, signals.clone());
        Self { kube: kube.clone(), selection, store, synced: Sender::new(false) }
    }

    /// Reads the object from the API server, and updates the store with the answer.
    pub async fn live(&self, key: &Key) -> Result<Option<Arc<K>>> {
        let before = self.store.peek(key);
        let found = self.kube.get::<K>(key).await?;
        if let (None, Some(before)) = (&found, before) {
            self.store.forget(&before);
        }
        Ok(found.map(|object| self.keep(object)))
    }

    /// Lists the kind in one namespace or in all, whatever the watch selects. The store is left as it is.
    pub async fn list(&self, namespace: Option<&str>) -> Result<Vec<Arc<K>>> {
        self.list_selected(namespace, None).await
    }

    /// As [`list`](Self::list), but only the objects whose label has this value.
    pub async fn list_labelled(&self, namespace: &str, label: &str, value: &str) -> Result<Vec<Arc<K>>> {
        // A selector with any other value is refused, or means something else.
        if value.is_empty() || !names::is_label_value(value) {
            return Ok(Vec::new());
        }
        self.list_selected(Some(namespace), Some(&format!("{label}={value}"))).await
    }

    /// The objects of the store together with those that it leaves out, which are listed now.
    pub async fn with_those_left_out(&self) -> Result<Vec<Arc<K>>> {
        match self.selection.share {
            None => Ok(self.store.all()),
            Some(_) => self.list(self.selection.namespace.as_deref()).await,
        }
    }

    async fn list_selected(&self, namespace: Option<&str>, selector: Option<&str>) -> Result<Vec<Arc<K>>> {
        self.kube.list(&K::url_path(&(), namespace), selector, |object| self.store.pruned(object)).await
    }

    /// Creates the object. If it exists, the store learns of it and the pass is [stale](Error::Stale).
    pub async fn create(&self, object: &K) -> Result<Arc<K>>
    where
        K: Serialize,
    {
        match self.kube.create(object).await {
            Err(error) if error.code() == Some(409) => self.live(&object.key()).await.and(Err(Error::Stale)),
            created => Ok(self.keep(created?)),
        }
    }

    /// Deletes exactly this version of the object.
    pub async fn delete(&self, object: &K) -> Result<()> {
        if object.annotation(MOVED_AWAY).is_some() {
            return Err(Error::Stale);
        }
        match self.kube.delete(object).await {
            Ok(Some(terminating)) => drop(self.keep(terminating)),
            Ok(None) => self.store.forget(object),
            Err(Error::Stale) => return self.live(&object.key()).await.and(Err(Error::Stale)),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Applies the merge patch that `change` makes for the object, if any, to the version that it was made for.
    ///
    /// When someone else wrote first, `change` is asked again about their version, so their edit is never lost.
    /// It may answer [`Error::Stale`] to give up. An error that [`is_denied`](Error::is_denied) will not pass by itself.
    pub async fn edit(
        &self,
        seen: &Arc<K>,
        part: Part,
        mut change: impl FnMut(&K) -> Result<Option<Value>>,
    ) -> Result<Arc<K>> {
        let key = seen.key();
        let same = |object: &Arc<K>| object.meta().uid == seen.meta().uid;
        let (mut current, mut was_denied) = (seen.clone(), false);
        for _ in 0..WRITE_ATTEMPTS {
            // The watch may have brought a newer version since the pass began, which spares a refused write.
            current = self.store.newer_than(&current).unwrap_or(current);
            if !same(&current) || current.annotation(MOVED_AWAY).is_some() {
                break;
            }
            let Some(mut patch) = change(&current)? else { return Ok(current) };
            patch["metadata"]["resourceVersion"] = json!(current.meta().resource_version);
            match self.kube.patch(&key, part, patch).await {
                Err(error) if matches!(error.code(), Some(404 | 409)) => {
                    current = self.live(&key).await?.ok_or(Error::Stale)?;
                    // The object exists, so the 404 means that its CRD has no status subresource.
                    if error.code() == Some(404) && same(&current) {
                        return Err(error);
                    }
                }
                // An API server that is starting denies everything. A denial counts once it follows a read that worked.
                Err(error) if error.is_denied() && !was_denied => {
                    was_denied = true;
                    current = self.live(&key).await.map_err(Error::transient)?.ok_or(Error::Stale)?;
                }
                written => return Ok(self.keep(written?)),
            }
        }
        Err(Error::Stale)
    }

    /// Sets annotations, or removes those whose value is null, unless any of the object's has changed since `seen`.
    pub async fn annotate(&self, seen: &Arc<K>, annotations: Value) -> Result<Arc<K>> {
        let change = |current: &K| match current.meta().annotations == seen.meta().annotations {
            true => Ok(Some(json!({"metadata": {"annotations": annotations}}))),
            false => Err(Error::Stale),
        };
        self.edit(seen, Part::Main, change).await
    }

    /// Sets a label on whichever version the object has by now, so that the writes of its own controller cause no conflict.
    pub async fn label(&self, seen: &K, name: &str, value: &str) -> Result<()> {
        if seen.label(name) == Some(value) || seen.annotation(MOVED_AWAY).is_some() {
            return Ok(());
        }
        // A UID cannot change, so a successor of the same name refuses the patch.
        let patch = json!({"metadata": {"uid": seen.meta().uid, "labels": {name: value}}});
        match self.kube.patch(&seen.key(), Part::Main, patch).await {
            Err(error) if matches!(error.code(), Some(404 | 409 | 422)) => {
                let is_same = self.live(&seen.key()).await?.is_some_and(|live| live.meta().uid == seen.meta().uid);
                Err(if is_same { error } else { Error::Stale })
            }
            written => written.map(|object| drop(self.keep(object))),
        }
    }

    fn keep(&self, object: K) -> Arc<K> {
        let included = self.selection.includes(&object);
        let gone = object.is_terminating() && object.meta().finalizers.as_ref().is_none_or(Vec::is_empty);
        let object = self.store.pruned(object);
        if gone {
            self.store.forget(&object);
        } else if included {
            self.store.offer(&object);
        }
        object
    }

    fn name(&self) -> String {
        let Selection { namespace, label, .. } = &self.selection;
        let label = label.map(|label| format!("[{label}]")).unwrap_or_default();
        let namespace = namespace.as_ref().map(|namespace| format!("@{namespace}")).unwrap_or_default();
        format!("{}{label}{namespace}", K::plural(&()))
    }

    async fn follow(&self) {
        let name = self.name();
        let gauges = self.kube.metrics().cache(&name);
        let (mut failures, mut failed_at, mut reported) = (0, Instant::now(), None);
        loop {
            let on = |progress| {
                gauges.objects.set(self.store.count() as i64);
                let Progress::Failed(error) = progress else {
                    (failures, reported) = (0, None);
                    gauges.synced.set(1);
                    self.synced.send_replace(true);
                    return None;
                };
                if reported.replace(error.clone()).as_ref() != Some(&error) {
                    tracing::warn!(watch = name, "{error}");
                }
                if self.selection.optional && error.is_denied() {
                    gauges.synced.set(1);
                    self.synced.send_replace(true);
                    failures += 1;
                    return Some(REFUSED_BACKOFF.after(failures));
                }
                // A watch that resumes and has nothing to tell gives no sign of success.
                failures = if failed_at.elapsed() > WATCH_BACKOFF.longest * 6 { 1 } else { failures + 1 };
                failed_at = Instant::now();
                (failures % RESUME_ATTEMPTS != 0).then(|| WATCH_BACKOFF.after(failures))
            };
            crate::watch::follow(self.kube.client(), &self.selection, &self.store, on).await;
            gauges.synced.set(0);
            tokio::time::sleep(WATCH_BACKOFF.after(failures)).await;
        }
    }
}
