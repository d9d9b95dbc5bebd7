//! The loop that every kind with a status shares: pause, the normal or the delete path, status, the finalizer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use kube::Resource;
use kube::core::ObjectMeta;
use kube::core::object::HasStatus;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;

use crate::cache::{Cache, MOVED_AWAY};
use crate::client::Part;
use crate::failure_log::FailureLog;
use crate::queue::{Next, Queue, Work};
use crate::{Error, Key, Object, Result, ownership, patch};

/// A status that only reports a wait is written once it has stood this long, so that brief steps cost no write.
const STATUS_DELAY: Duration = Duration::from_secs(3);
/// The longest that a run of brief steps goes unreported.
const LONGEST_STATUS_DELAY: Duration = Duration::from_secs(10);

/// Whether an object is worked on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Open,
    /// Only the pause is reported, with this explanation.
    Paused(String),
    /// It is somebody else's.
    Ignored,
}

/// How a pass ended. The reason is in the status that it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing is left to do. On the delete path this releases the object.
    Settled,
    /// The normal course of things: a change to something that the pass read ends the wait.
    Waiting,
    /// As `Waiting`, but with a deadline.
    WaitingFor(Duration),
    /// Someone has to change something that the pass read.
    Blocked,
    /// Something that no watch shows is wrong: try again with backoff.
    Retry,
}

type Status<R> = <<R as Reconciler>::Kind as HasStatus>::Status;

/// One pass over one object.
pub struct Pass<R: Reconciler> {
    pub object: Arc<R::Kind>,
    /// Starts as the previous pass left it.
    pub status: Status<R>,
    /// Write the status now even if the outcome is a wait, because it records something that must not be lost.
    pub urgent: bool,
    /// Run again after this long at the latest, whatever the outcome.
    pub again_in: Option<Duration>,
}

impl<R: Reconciler> Pass<R> {
    /// Brings [`again_in`](Self::again_in) forward to `delay`, unless it is sooner.
    pub fn wake_within(&mut self, delay: Duration) {
        self.again_in = Some(self.again_in.map_or(delay, |sooner| sooner.min(delay)));
    }
}

pub trait Reconciler: Sized + Send + Sync + 'static {
    type Kind: Object + HasStatus<Status: Clone + Default + PartialEq + Serialize + Send + Sync>;

    /// The [metadata repair](crate::repair) adds it; no pass runs on an object without it.
    const FINALIZER: &'static str;

    fn cache(&self) -> &Cache<Self::Kind>;

    fn gate(&self, object: &Self::Kind) -> Gate;

    /// See [`Work::lane`].
    fn lane(&self, _object: &Self::Kind) -> String {
        String::new()
    }

    fn apply(&self, pass: &mut Pass<Self>) -> impl Future<Output = Result<Outcome>> + Send;

    fn clean_up(&self, pass: &mut Pass<Self>) -> impl Future<Output = Result<Outcome>> + Send;

    /// What little must go on under a pause.
    fn while_paused(&self, _pass: &mut Pass<Self>) -> impl Future<Output = Result<Outcome>> + Send {
        async { Ok(Outcome::Blocked) }
    }

    /// Whether the object gets passes though it has no finalizer, to say why it has none.
    fn runs_without_finalizer(&self, _object: &Self::Kind) -> bool {
        false
    }

    /// Reads afresh whatever [`gate`](Self::gate) looks at besides the object, and says whether it leaves it open.
    fn is_open_live(&self, object: &Self::Kind) -> impl Future<Output = Result<bool>> + Send;

    /// Completes a status: the pause, the failure of the pass if it failed, and what is derived from the rest.
    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>);

    /// What is wrong with the object by its new status, for the log. A wait is not a failure.
    fn failure(&self, pass: &Pass<Self>) -> Option<String>;

    /// Drops whatever is kept for an object that is gone or ignored.
    fn forget(&self, _key: &Key) {}
}

/// Fails as [stale](Error::Stale) unless the API server, asked now, shows this very object and nothing that pauses it.
///
/// Call it before anything that cannot be undone. `clusterctl move` deletes an object before it strips the finalizers,
/// so a late cache can show it unpaused and terminating.
pub async fn confirm<R: Reconciler>(reconciler: &R, object: &R::Kind) -> Result<()> {
    // In this order, since a move pauses first and removes the Cluster last.
    let open = reconciler.is_open_live(object).await?;
    let live = reconciler.cache().live(&object.key()).await?.ok_or(Error::Stale)?;
    if open && asks_the_same(live.meta(), object.meta()) { Ok(()) } else { Err(Error::Stale) }
}

/// Whether what was decided for one version of an object holds for another.
fn asks_the_same(live: &ObjectMeta, seen: &ObjectMeta) -> bool {
    live.uid == seen.uid
        && live.generation == seen.generation
        && live.annotations == seen.annotations
        && live.deletion_timestamp == seen.deletion_timestamp
}

/// A queue that reconciles every object in the reconciler's cache.
pub fn queue<R: Reconciler>(name: &'static str, workers: usize, reconciler: R) -> Queue {
    let reconciler = Arc::new(reconciler);
    let queue = Queue::new(
        name,
        workers,
        Loop { reconciler: reconciler.clone(), unwritten: Mutex::default(), failing: Mutex::default() },
    );
    let waker = queue.waker();
    reconciler.cache().listen(move |object| waker.wake(object.key()));
    queue
}

/// When to write a status that has been unwritten `since` and last `changed` then.
fn write_due(since: Instant, changed: Instant) -> Instant {
    (changed + STATUS_DELAY).min(since + LONGEST_STATUS_DELAY)
}

struct Loop<R: Reconciler> {
    reconciler: Arc<R>,
    unwritten: Mutex<HashMap<Key, Unwritten<R>>>,
    failing: Mutex<HashMap<Key, FailureLog>>,
}

/// A status whose write is delayed.
struct Unwritten<R: Reconciler> {
    /// The object whose stored status it is to replace.
    base: Arc<R::Kind>,
    status: Status<R>,
    since: Instant,
    changed: Instant,
}

impl<R: Reconciler> Work for Loop<R> {
    fn lane(&self, key: &Key) -> String {
        self.reconciler.cache().peek(key).map(|object| self.reconciler.lane(&object)).unwrap_or_default()
    }

    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(self.reconcile(key))
    }
}

impl<R: Reconciler> Loop<R> {
    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let reconciler = &*self.reconciler;
        let unwritten = self.unwritten.lock().remove(key);
        let Some(object) = reconciler.cache().get(key) else {
            self.log_recovery(key);
            reconciler.forget(key);
            return Ok(Next::Forget);
        };
        let paused = match reconciler.gate(&object) {
            Gate::Open => None,
            Gate::Paused(why) => Some(why),
            Gate::Ignored => {
                reconciler.forget(key);
                return Ok(Next::OnChange);
            }
        };
        if !(object.has_finalizer(R::FINALIZER) || reconciler.runs_without_finalizer(&object))
            || object.annotation(MOVED_AWAY).is_some()
            || reconciler.cache().is_unreadable(key)
        {
            return Ok(Next::OnChange);
        }

        let unwritten = unwritten.filter(|delayed| {
            paused.is_none() && delayed.base.meta().uid == object.meta().uid && delayed.base.status() == object.status()
        });
        let status = unwritten.as_ref().map(|delayed| &delayed.status).or(object.status()).cloned().unwrap_or_default();
        let mut pass = Pass { object: object.clone(), status, urgent: false, again_in: None };
        let outcome = match (&paused, object.is_terminating()) {
            (Some(_), _) => reconciler.while_paused(&mut pass).await,
            (None, false) => reconciler.apply(&mut pass).await,
            (None, true) => match reconciler.clean_up(&mut pass).await {
                Ok(Outcome::Settled) => match self.release(&pass.object).await {
                    Ok(()) => return Ok(Next::OnChange),
                    Err(error) => Err(error),
                },
                other => other,
            },
        };
        let failure = outcome.as_ref().err().filter(|error| **error != Error::Stale && paused.is_none());
        reconciler.report(&mut pass, paused.as_deref(), failure);
        // The queue logs a pass that failed. A retry goes through waits, so only the goal ends a failure.
        match (reconciler.failure(&pass), &outcome) {
            (Some(cause), Ok(_)) if paused.is_none() => {
                self.failing.lock().entry(key.clone()).or_default().failing(cause);
            }
            (None, Ok(Outcome::Settled)) => self.log_recovery(key),
            _ => {}
        }

        let may_delay =
            !pass.urgent && matches!(outcome, Ok(Outcome::Waiting | Outcome::WaitingFor(_)) | Err(Error::Stale));
        let again_in = pass.again_in;
        let write_in = self.save(&object, pass, unwritten, may_delay).await;
        let deadline = match outcome? {
            Outcome::Retry => return write_in.map(|_| Next::Backoff),
            Outcome::WaitingFor(deadline) => Some(deadline),
            Outcome::Settled | Outcome::Waiting | Outcome::Blocked => None,
        };
        Ok([deadline, again_in, write_in?].into_iter().flatten().min().map_or(Next::OnChange, Next::After))
    }

    fn log_recovery(&self, key: &Key) {
        self.failing.lock().remove(key).iter_mut().for_each(FailureLog::recovered);
    }

    /// Writes the status if it differs, or delays that and says for how long.
    async fn save(
        &self,
        base: &Arc<R::Kind>,
        pass: Pass<R>,
        before: Option<Unwritten<R>>,
        may_delay: bool,
    ) -> Result<Option<Duration>> {
        let Pass { object, status, .. } = pass;
        let stored = base.status();
        if stored == Some(&status) {
            return Ok(None);
        }
        let now = Instant::now();
        let since = before.as_ref().map_or(now, |delayed| delayed.since);
        let changed = before.filter(|delayed| delayed.status == status).map_or(now, |delayed| delayed.changed);
        let due = write_due(since, changed);
        let result = if may_delay && due > now {
            Ok(Some(due - now))
        } else {
            let change = |current: &R::Kind| -> Result<Option<Value>> {
                // The status was worked out from the one that the pass began with.
                if current.status() != stored {
                    return Err(Error::Stale);
                }
                Ok(patch::field("status", &stored, &Some(&status)))
            };
            match self.reconciler.cache().edit(&object, Part::Status, change).await {
                Ok(_) => return Ok(None),
                Err(error) => Err(error),
            }
        };
        self.unwritten.lock().insert(base.key(), Unwritten { base: base.clone(), status, since, changed });
        result
    }

    /// The write names a version, which stands in for a live read. A pause that the cache does not show yet is harmless
    /// here, since each step of the clean-up was confirmed.
    async fn release(&self, object: &Arc<R::Kind>) -> Result<()> {
        let without = |current: &R::Kind| match asks_the_same(current.meta(), object.meta()) {
            true => Ok(ownership::without_finalizer(current.meta(), R::FINALIZER)),
            false => Err(Error::Stale),
        };
        self.reconciler.cache().edit(object, Part::Main, without).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_written_when_it_has_stood_and_in_any_case_in_the_end() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        for (changed, due) in [(0, 3), (1, 4), (9, 10)] {
            assert_eq!(write_due(start, at(changed)), at(due), "changed at {changed} s");
        }
    }
}
