//! What lies between a manager and the servers, and so where calls are lost or late and where the manager crashes.
//!
//! Only a call changes anything outside the process. So a crash just before and just after each one, and at any time
//! in between, covers a crash at every await.

pub mod bystander;
pub mod kubernetes;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use capv_vcenter_model::Millis;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::chance::{millis, per_mille};
use crate::schedule::Rates;
use crate::trace::note;

/// The rates that are in force.
pub type Faults = Arc<Mutex<Rates>>;

/// Counts what has held a management cluster's managers up for long: crashes, late replies, and calls that hang.
#[derive(Clone, Default)]
pub struct Setbacks(Arc<Mutex<u32>>);

impl Setbacks {
    pub fn count(&self) -> u32 {
        *self.0.lock()
    }
}

/// A late request is given up by its sender, and arrives up to this many milliseconds later.
const LATEST_REQUEST: u64 = 20_000;
/// Longer than the deadline of a call, so that some late replies come too late.
const LATEST_REPLY: u64 = 40_000;
/// Longer than the real one, so that it ends only calls with a very long deadline.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
/// After an isolation, a watch that got no answer waits for its deadline and its backoff.
const RECOVERY: Duration = Duration::from_secs(110);

/// One manager process, from its start to its end.
pub struct Process {
    pub name: String,
    /// Of a request, and again of its reply.
    latency: Millis,
    pub faults: Faults,
    setbacks: Setbacks,
    /// Nothing more is sent once it is cancelled.
    pub ended: CancellationToken,
    /// SIGTERM.
    pub stop: CancellationToken,
    isolated_until: Mutex<Instant>,
    well_from: Mutex<Instant>,
    /// Each call that waits for an answer that will never come holds a clone.
    hanging: Arc<()>,
}

/// The connection broke, before or after the server got the request.
#[derive(Debug)]
pub struct Broken;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Answered,
    LostRequest,
    LostReply,
    LateRequest,
    LateReply,
    CrashBefore,
    CrashAfter,
    /// The request is still on its way when the manager crashes.
    CrashDuring,
}

impl Process {
    pub fn new(name: String, latency: Millis, faults: Faults, setbacks: Setbacks) -> Arc<Self> {
        let (ended, stop) = Default::default();
        Arc::new(Self {
            name,
            latency,
            faults,
            setbacks,
            ended,
            stop,
            isolated_until: Mutex::new(Instant::now()),
            well_from: Mutex::new(Instant::now()),
            hanging: Arc::default(),
        })
    }

    pub fn isolate(&self, time: Duration) {
        *self.isolated_until.lock() = Instant::now() + time;
        *self.well_from.lock() = Instant::now() + time + RECOVERY;
    }

    /// Whether it has been running and connected for that long.
    pub fn is_well_since(&self, time: Duration) -> bool {
        !self.ended.is_cancelled() && self.well_from.lock().elapsed() >= time
    }

    pub fn has_hanging_call(&self) -> bool {
        Arc::strong_count(&self.hanging) > 1
    }

    /// Carries one call. The server acts when `serve` is first polled.
    pub async fn call<T: Send + 'static>(
        &self,
        name: &str,
        is_write: bool,
        serve: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Broken> {
        sleep(millis(self.latency.clone())).await;
        if self.ended.is_cancelled() {
            return pending().await;
        }
        let fate = self.fate(is_write);
        if fate != Fate::Answered {
            note!(self.name, "{fate:?}: {name}");
        }
        match fate {
            Fate::Answered | Fate::LateReply => {
                let reply = serve.await;
                *self.setbacks.0.lock() += u32::from(fate == Fate::LateReply);
                sleep(millis(if fate == Fate::LateReply { 1..=LATEST_REPLY } else { self.latency.clone() })).await;
                return Ok(reply);
            }
            Fate::LostRequest | Fate::CrashBefore => {}
            Fate::LostReply | Fate::CrashAfter => drop(serve.await),
            Fate::LateRequest | Fate::CrashDuring => {
                let (who, name) = (self.name.clone(), name.to_owned());
                tokio::spawn(async move {
                    sleep(millis(1..=LATEST_REQUEST)).await;
                    note!(who, "arrives now: {name}");
                    serve.await
                });
            }
        }
        if matches!(fate, Fate::CrashBefore | Fate::CrashAfter | Fate::CrashDuring) {
            self.ended.cancel();
        }
        // A caller learns of a loss at once, or only by its deadline or the connection's keep-alive.
        if self.ended.is_cancelled() || per_mille(250) {
            // No drawn schedule has an isolation during a drill, so that pair is left to fail.
            *self.setbacks.0.lock() += u32::from(Instant::now() >= *self.isolated_until.lock());
            let _hangs = self.hanging.clone();
            sleep(KEEP_ALIVE).await;
        }
        if self.ended.is_cancelled() { pending().await } else { Err(Broken) }
    }

    fn fate(&self, is_write: bool) -> Fate {
        if Instant::now() < *self.isolated_until.lock() {
            return Fate::LostRequest;
        }
        let rates = *self.faults.lock();
        let crash = if is_write { rates.crash.div_ceil(3) } else { 0 };
        let fates = [
            (Fate::LostRequest, rates.lost_request),
            (Fate::LostReply, rates.lost_reply),
            (Fate::LateRequest, rates.late_request),
            (Fate::LateReply, rates.late_reply),
            (Fate::CrashBefore, crash),
            (Fate::CrashAfter, crash),
            (Fate::CrashDuring, crash),
        ];
        fates.into_iter().find(|(_, rate)| per_mille(*rate)).map_or(Fate::Answered, |(fate, _)| fate)
    }
}
