//! Runs passes: one at a time for each object, a bounded number at once, with backoff after a failure.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::backoff::Backoff;
use crate::failure_log::FailureLog;
use crate::health::{BEAT, Health};
use crate::metrics::{Metrics, QueueMetrics};
use crate::signals::{Reader, Signals};
use crate::{Error, Key, Result};

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(30) };
/// However often an object is woken, a failed pass is followed by at least this pause, or its backoff if shorter.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// A pass that finds no time left until its deadline would otherwise run again and again until the clock ticks.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);
/// A backstop: every call within a pass has a shorter deadline of its own.
const PASS_DEADLINE: Duration = Duration::from_secs(600);

/// When an object needs its next pass, besides whenever something that this one read changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    OnChange,
    After(Duration),
    /// Something outside Kubernetes is wrong, and has been reported.
    Backoff,
    /// The object no longer concerns this queue.
    Forget,
}

/// What a queue does for each object.
pub trait Work: Send + Sync + 'static {
    /// Each lane has workers of its own, so objects on a silent vCenter cannot occupy those of another.
    fn lane(&self, _key: &Key) -> String {
        String::new()
    }

    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>>;
}

/// What every queue of a process shares.
#[derive(Clone)]
pub struct Context {
    pub signals: Signals,
    pub metrics: Metrics,
    pub health: Health,
    /// How often every object gets a pass though nothing has changed.
    pub resync: Option<Duration>,
    pub stop: CancellationToken,
}

/// Asks a queue for passes.
#[derive(Clone)]
pub struct Waker(UnboundedSender<ScheduleRequest<Key>>);

impl Waker {
    pub fn wake(&self, key: Key) {
        self.wake_after(key, Duration::ZERO);
    }

    fn wake_after(&self, key: Key, delay: Duration) {
        let run_at = Instant::now() + delay.min(Duration::from_secs(86_400));
        let _queue_has_stopped = self.0.unbounded_send(ScheduleRequest { message: key, run_at });
    }
}

pub struct Queue {
    name: &'static str,
    workers: usize,
    work: Arc<dyn Work>,
    waker: Waker,
    requests: UnboundedReceiver<ScheduleRequest<Key>>,
}

/// What is remembered of an object between passes.
struct History {
    reader: Reader,
    failures: u32,
    errors: FailureLog,
    not_before: Instant,
    /// The object has been woken since its latest pass began.
    woken: Arc<AtomicBool>,
}

impl History {
    fn pause_left(&self) -> Option<Duration> {
        self.not_before.checked_duration_since(Instant::now()).filter(|left| self.failures > 0 && !left.is_zero())
    }
}

#[derive(Default)]
struct Lane {
    running: usize,
    waiting: VecDeque<(Key, History)>,
}

impl Queue {
    /// `workers` is the most passes at once in each lane.
    pub fn new(name: &'static str, workers: usize, work: impl Work) -> Self {
        let (sender, requests) = unbounded();
        Self { name, workers: workers.max(1), work: Arc::new(work), waker: Waker(sender), requests }
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Runs until told to stop, and then until the passes under way have ended.
    pub async fn run(self, context: Context) {
        let Self { name, workers, work, waker, requests } = self;
        let metrics = context.metrics.queue(name);
        let runner = Arc::new(Runner { name, work, waker, metrics });
        let mut due = pin!(scheduler(requests));
        let mut idle: BTreeMap<Key, History> = BTreeMap::new();
        // Not the scheduler's `hold_unless`, which goes through all that it holds at every poll.
        let mut busy: HashMap<Key, Arc<AtomicBool>> = HashMap::new();
        let mut lanes: HashMap<String, Lane> = HashMap::new();
        let mut passes: JoinSet<(String, Key, Option<History>)> = JoinSet::new();
        let mut beat = tokio::time::interval(BEAT);
        let period = context.resync.unwrap_or(Duration::MAX);
        let mut resync = pin!(tokio::time::sleep(period));
        loop {
            let changed = tokio::select! {
                biased;
                () = context.stop.cancelled() => break,
                Some(Ok((lane, key, history))) = passes.join_next() => {
                    if busy.remove(&key).is_some_and(|woken| woken.load(Ordering::SeqCst)) {
                        runner.waker.wake(key.clone());
                    }
                    idle.extend(history.map(|history| (key, history)));
                    lanes.entry(lane.clone()).and_modify(|lane| lane.running -= 1);
                    lane
                }
                () = &mut resync => {
                    resync.set(tokio::time::sleep(period));
                    idle.keys().for_each(|key| runner.waker.wake(key.clone()));
                    continue;
                }
                _ = beat.tick() => {
                    context.health.beat(name);
                    lanes.retain(|_, lane| lane.running > 0);
                    continue;
                }
                Some(key) = due.next() => {
                    if let Some(woken) = busy.get(&key) {
                        woken.store(true, Ordering::SeqCst);
                        continue;
                    }
                    if let Some(left) = idle.get(&key).and_then(History::pause_left) {
                        runner.waker.wake_after(key, left);
                        continue;
                    }
                    let history = idle.remove(&key).unwrap_or_else(|| runner.new_history(&context.signals, &key));
                    let lane = runner.lane(&key);
                    busy.insert(key.clone(), history.woken.clone());
                    lanes.entry(lane.clone()).or_default().waiting.push_back((key, history));
                    runner.metrics.depth.inc();
                    lane
                }
            };
            if let Some(lane) = lanes.get_mut(&changed).filter(|lane| lane.running < workers)
                && let Some((key, history)) = lane.waiting.pop_front()
            {
                lane.running += 1;
                runner.metrics.depth.dec();
                passes.spawn(runner.clone().run_pass(changed, key, history));
            }
        }
        while passes.join_next().await.is_some() {}
    }
}

struct Runner {
    name: &'static str,
    work: Arc<dyn Work>,
    waker: Waker,
    metrics: QueueMetrics,
}

impl Runner {
    fn new_history(&self, signals: &Signals, key: &Key) -> History {
        let woken = Arc::new(AtomicBool::new(false));
        let (waker, key, already) = (self.waker.clone(), key.clone(), woken.clone());
        let reader = signals.reader(move || {
            if !already.swap(true, Ordering::SeqCst) {
                waker.wake(key.clone());
            }
        });
        History { reader, failures: 0, errors: FailureLog::default(), not_before: Instant::now(), woken }
    }

    /// A panic here will show again in the pass, where it is counted and retried.
    fn lane(&self, key: &Key) -> String {
        std::panic::catch_unwind(AssertUnwindSafe(|| self.work.lane(key))).unwrap_or_default()
    }

    async fn run_pass(self: Arc<Self>, lane: String, key: Key, mut history: History) -> (String, Key, Option<History>) {
        history.woken.store(false, Ordering::SeqCst);
        let started = Instant::now();
        self.metrics.active.inc();
        let span = tracing::error_span!("reconcile", controller = self.name, object = %key);
        let result = history.reader.pass(self.guarded(&key)).instrument(span.clone()).await;
        self.metrics.active.dec();

        let (label, delay) = match &result {
            Ok(Next::OnChange | Next::Forget) => ("success", None),
            Ok(Next::After(delay)) => ("requeue_after", Some(SHORTEST_WAIT.max(*delay))),
            Ok(Next::Backoff) | Err(Error::Stale) => ("requeue", Some(BACKOFF.after(history.failures + 1))),
            Err(error) => {
                self.metrics.errors.inc();
                span.in_scope(|| history.errors.failing(error.to_string()));
                ("error", Some(BACKOFF.after(history.failures + 1)))
            }
        };
        if result.is_ok() {
            span.in_scope(|| history.errors.recovered());
        }
        self.metrics.pass(label, started.elapsed());
        history.failures = if matches!(result, Ok(Next::Backoff) | Err(_)) { history.failures + 1 } else { 0 };
        if let Some(delay) = delay {
            let pause = if result == Err(Error::Stale) { Duration::ZERO } else { delay.min(PAUSE_AFTER_FAILURE) };
            history.not_before = Instant::now() + pause;
            self.waker.wake_after(key.clone(), delay);
        }
        (lane, key, (result != Ok(Next::Forget)).then_some(history))
    }

    async fn guarded(&self, key: &Key) -> Result<Next> {
        let pass = AssertUnwindSafe(async { self.work.pass(key).await }).catch_unwind();
        let cause = match tokio::time::timeout(PASS_DEADLINE, pass).await {
            Ok(Ok(result)) => return result,
            Ok(Err(_)) => {
                self.metrics.panics.inc();
                "the pass panicked"
            }
            Err(_) => "the pass did not end",
        };
        Err(Error::Failed { action: format!("reconcile {key}"), cause: cause.to_owned() })
    }
}

#[cfg(test)]
mod tests;
