//! Secrets by name: their metadata from a watch where there is one, their content on demand.
//!
//! A Secret that neither watch selects is read again with backoff for as long as some pass depends on it, so a
//! reconciler treats watched and unwatched Secrets alike.

use std::collections::HashMap;
use std::sync::Arc;

use capv_runtime::client::Kube;
use capv_runtime::queue::{Next, Queue, Waker, Work};
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Result};
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;

use super::{Caches, SecretMeta};

#[derive(Clone)]
pub struct Secrets {
    kube: Kube,
    shared: Arc<Unwatched>,
    rereads: Waker,
}

struct Unwatched {
    caches: Arc<Caches>,
    signals: Signals,
    /// What the latest read of each found.
    seen: Mutex<HashMap<Key, Option<Arc<SecretMeta>>>>,
}

fn topic(key: &Key) -> (&'static str, &Key) {
    ("unwatched secret", key)
}

impl Secrets {
    /// Also returns the queue that does the rereading.
    pub fn new(kube: Kube, caches: Arc<Caches>, signals: Signals) -> (Self, Queue) {
        let shared = Arc::new(Unwatched { caches, signals, seen: Mutex::default() });
        let queue = Queue::new("unwatched-secret", 2, Reread(shared.clone()));
        (Self { kube, shared, rereads: queue.waker() }, queue)
    }

    /// The Secret's metadata. The running pass is woken when the Secret appears, changes or goes.
    pub async fn meta(&self, key: &Key) -> Result<Option<Arc<SecretMeta>>> {
        if let Some(watched) = self.shared.watched(key) {
            return Ok(Some(watched));
        }
        self.shared.signals.depend_on(topic(key));
        if let Some(seen) = self.shared.seen.lock().get(key) {
            return Ok(seen.clone());
        }
        let found = self.shared.read(key).await?;
        self.rereads.wake(key.clone());
        Ok(found)
    }

    /// The whole Secret, read now. The running pass is woken as by [`meta`](Self::meta).
    pub async fn read(&self, key: &Key) -> Result<Option<Secret>> {
        self.meta(key).await?;
        self.kube.get(key).await
    }
}

/// The value under `name`, unless it is missing or empty.
pub fn value<'a>(secret: &'a Secret, name: &str) -> Option<&'a [u8]> {
    secret.data.as_ref()?.get(name).map(|value| value.0.as_slice()).filter(|value| !value.is_empty())
}

impl Unwatched {
    fn watched(&self, key: &Key) -> Option<Arc<SecretMeta>> {
        self.caches.credential_secrets.of(&key.namespace).get(key).or_else(|| self.caches.cluster_secrets.get(key))
    }

    async fn read(&self, key: &Key) -> Result<Option<Arc<SecretMeta>>> {
        let found = self.caches.credential_secrets.of(&key.namespace).live(key).await?;
        let before = self.seen.lock().insert(key.clone(), found.clone());
        if before.is_some_and(|before| before != found) {
            self.signals.notify(topic(key));
        }
        Ok(found)
    }
}

struct Reread(Arc<Unwatched>);

impl Work for Reread {
    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(async {
            let shared = &self.0;
            if shared.watched(key).is_some() || !shared.signals.is_wanted(topic(key)) {
                shared.seen.lock().remove(key);
                // A pass may have read the entry just now, and would otherwise never hear of a change.
                shared.signals.notify(topic(key));
                return Ok(Next::Forget);
            }
            shared.read(key).await.map(|_| Next::Backoff)
        })
    }
}
