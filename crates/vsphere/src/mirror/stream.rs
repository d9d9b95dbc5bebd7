//! The calls behind the mirror: reading objects, editing the view and waiting for updates, each paced by the load.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    Mirror,
    facts::{Facts, paths},
};
use crate::{
    Error, MoRef, Result, TransportError,
    client::SoapSession,
    context::retry_delays,
    properties::{object, referred_by, wanted},
    task, vm,
    wire::{
        soap::method,
        xml::{Node, el, reference},
    },
};

/// How long one wait lasts while no task runs. These calls also keep the session from timing out.
/// A wait whose reply is lost hides all changes for this long and a call's deadline. That must be less than the 90 s
/// in which the owner of a VM has to refuse a newcomer.
const IDLE_WAIT: Duration = Duration::from_secs(40);
/// Objects per read. A VM takes some 15 kB of text and thrice that as a tree, so this sets the peak of memory.
const BATCH: usize = 20;
/// Objects per update set, unless whole ones are expected. vCenter sends no more.
const UPDATES: usize = 100;
/// Removals wait this long for an addition with which they can share a call.
const REMOVAL_DELAY: Duration = Duration::from_secs(3);
/// Under load, a read waits until no object has been asked for in this long.
const LULL: Duration = Duration::from_millis(25);
/// A stream that has lasted this long was healthy, whatever ends it.
const HEALTHY: Duration = Duration::from_secs(10);

/// The length of an idle wait. A proxy that cuts quiet connections would otherwise have us read every VM each time.
struct IdleWait {
    length: Duration,
    /// How long the last idle wait had lasted, if it ended in an error.
    last_cut: Option<Duration>,
}

impl IdleWait {
    /// One cut may be an outage. Two in a row after about the same time are a proxy's timeout.
    fn note_cut(&mut self, after: Duration) {
        let is_again = self.last_cut.replace(after).is_some_and(|before| before.abs_diff(after) < after / 10);
        if is_again && after > HEALTHY {
            self.length = self.length.min(after * 3 / 4);
        }
    }
}

/// The objects behind one stream. They die with the session.
#[derive(Clone)]
struct Stream {
    soap: Arc<SoapSession>,
    view: MoRef,
    collector: MoRef,
}

/// Calls that destroy what a stream has created.
type Leftovers = Vec<(Arc<SoapSession>, Node)>;

impl Mirror {
    pub(super) async fn keep_streaming(&self) {
        let mut leftovers = Leftovers::new();
        let (mut failures, mut delays) = (0_u32, retry_delays());
        let mut replacing = false;
        let mut idle = IdleWait { length: IDLE_WAIT, last_cut: None };
        loop {
            self.client.connection.until_up().await;
            let began = Instant::now();
            let (error, opened) = match self.open(&mut leftovers).await {
                Ok((stream, version)) => {
                    self.update(|state| state.connected(replacing));
                    let Err(error) = self.run(&stream, version, &mut idle).await;
                    (error.unsent(), true)
                }
                Err(error) => (error.unsent(), false),
            };
            tracing::debug!(server = self.client.server(), %error, "the change stream was interrupted");
            replacing = true;
            if opened && began.elapsed() > HEALTHY {
                (failures, delays) = (0, retry_delays());
            }
            failures = failures.saturating_add(1);
            let delay = delays.next().unwrap_or_default();
            // The usual cause, a lapsed session, is put right by opening a new stream, and users are not told.
            if self.client.connection.check().is_ok() && (failures > 2 || !opened && !error.is_lapsed_session()) {
                self.update(|state| state.interrupted(Some(error)));
                if timeout(delay, self.client.connection.until_down()).await.is_err() {
                    continue;
                }
            }
            self.update(|state| state.interrupted(None));
        }
    }

    async fn open(&self, leftovers: &mut Leftovers) -> Result<(Stream, String)> {
        let current = self.client.soap_session().await?;
        // No change is seen until the stream is open, so this is not waited for.
        let (client, earlier) = (self.client.clone(), std::mem::take(leftovers));
        self.client.connection.context.spawn(async move {
            for (soap, call) in earlier.into_iter().rev().filter(|(soap, _)| Arc::ptr_eq(soap, &current)) {
                let _ends_with_the_session_otherwise = client.call_in(&soap, &call, client.timeout()).await;
            }
        });
        let (reply, soap) = self.client.call_with_session(|soap| method("CreateListView", &soap.views)).await?;
        let view = reply.required("returnval")?;
        leftovers.push((soap.clone(), method("DestroyView", &view)));
        let create = method("CreatePropertyCollector", &soap.collector);
        let collector = self.client.call_in(&soap, &create, self.client.timeout()).await?.required("returnval")?;
        leftovers.push((soap.clone(), method("DestroyPropertyCollector", &collector)));
        let spec = el("spec").with_all(property_sets()).with(referred_by(&view, &["view"]));
        let filter = method("CreateFilter", &collector).with(spec).set("partialUpdates", false);
        self.client.call_in(&soap, &filter, self.client.timeout()).await?;

        // The stream counts as open only once a wait has worked.
        let stream = Stream { soap, view, collector };
        let first = self.wait(&stream, "", Duration::ZERO).await?;
        Ok((stream, first.text_at("returnval.version").into()))
    }

    async fn run(&self, stream: &Stream, version: String, idle: &mut IdleWait) -> Result<Infallible> {
        let joined = Notify::new();
        let ended = TransportError::Failed { reason: "it ended the session".into(), sent: false };
        tokio::select! {
            biased;
            result = self.keep_reading() => result,
            result = self.keep_editing(stream, &joined) => result,
            result = self.keep_waiting(stream, version, &joined, idle) => result,
            error = self.client.connection.until_down() => Err(error),
            () = self.client.until_replaced(&stream.soap) => Err(self.client.connection.error(ended)),
        }
    }

    async fn keep_reading(&self) -> Result<Infallible> {
        loop {
            let mut stale = self.state.until(|state| Some(state.stale_count()).filter(|&stale| stale > 0)).await;
            let latest = Instant::now() + self.pace() / 2;
            while Instant::now() < latest && stale < BATCH {
                sleep(LULL).await;
                let now = self.state.lock().stale_count();
                if std::mem::replace(&mut stale, now) == now {
                    break;
                }
            }
            let (batch, began) = self.state.lock().next_read(BATCH);
            let found = self.read_many(&batch).await?;
            let unanswered: Vec<_> = batch.iter().filter(|moref| !found.contains_key(moref)).collect();
            self.update(|state| found.into_iter().for_each(|(moref, facts)| state.read(&moref, facts, began)));
            for moref in unanswered {
                let facts = self.read_one(moref).await?;
                self.update(|state| state.read(moref, facts, began));
            }
        }
    }

    /// Leaves out the objects that must be read one by one, which is all of them if vCenter refuses the batch.
    async fn read_many(&self, batch: &[MoRef]) -> Result<BTreeMap<MoRef, Facts>> {
        let mut found = BTreeMap::new();
        if batch.len() > 1 {
            let spec = el("specSet")
                .with_all(property_sets())
                .with_all(batch.iter().map(object))
                .set("reportMissingObjectsInResults", true);
            let result = self.client.retrieve(spec, |object| {
                found.insert(object.moref.clone(), Facts::from_read(&object));
                Ok(())
            });
            result.await.or_else(|error| if concerns_connection(&error) { Err(error) } else { Ok(()) })?;
        }
        Ok(found)
    }

    pub(super) async fn read_one(&self, moref: &MoRef) -> Result<Facts> {
        match self.client.some_properties(moref, paths(moref)).await {
            Ok(object) => Ok(Facts::from_read(&object)),
            Err(error) if error.is_missing_object() => Ok(Facts::Gone),
            Err(error) if concerns_connection(&error) => Err(error),
            Err(error) => Ok(Facts::Failed(error)),
        }
    }

    async fn keep_editing(&self, stream: &Stream, joined: &Notify) -> Result<Infallible> {
        let mut last = Instant::now();
        loop {
            self.state.until(|state| (state.has_additions() || state.has_removals()).then_some(())).await;
            let _ = timeout(REMOVAL_DELAY, self.state.until(|state| state.has_additions().then_some(()))).await;
            sleep_until(last + self.pace()).await;
            let (mut add, mut remove) = self.state.lock().next_edit();
            while !add.is_empty() || !remove.is_empty() {
                let call = method("ModifyListView", &stream.view)
                    .with_all(add.iter().map(|moref| reference("add", moref)))
                    .with_all(remove.iter().map(|moref| reference("remove", moref)));
                let unresolved = match self.client.call_in(&stream.soap, &call, self.client.timeout()).await {
                    Ok(reply) => {
                        if !add.is_empty() {
                            joined.notify_waiters();
                        }
                        (add, remove) = Default::default();
                        reply.morefs()
                    }
                    // One object that has vanished must not keep the others out.
                    Err(Error::Fault(crate::Fault { object: Some(gone), .. }))
                        if add.contains(&gone) || remove.contains(&gone) =>
                    {
                        add.retain(|moref| *moref != gone);
                        remove.retain(|moref| *moref != gone);
                        vec![gone]
                    }
                    Err(error) => return Err(error),
                };
                self.update(|state| unresolved.iter().for_each(|moref| state.left(moref)));
            }
            self.state.lock().edited();
            last = Instant::now();
        }
    }

    async fn keep_waiting(
        &self,
        stream: &Stream,
        mut version: String,
        joined: &Notify,
        idle: &mut IdleWait,
    ) -> Result<Infallible> {
        let short = (self.client.timeout() / 3).max(Duration::from_secs(1));
        let mut truncated = false;
        loop {
            let busy = self.update(|state| {
                // The rest of a truncated set may be as old as its beginning.
                if !truncated {
                    state.next_wait();
                }
                state.has_running_tasks()
            });
            let began = Instant::now();
            let reply = tokio::select! {
                biased;
                reply = self.wait(stream, &version, if busy { short } else { idle.length }) => reply,
                error = self.silence(short + self.client.timeout()), if !busy => return Err(error),
            };
            if !busy && matches!(reply, Err(Error::Unreachable { .. })) {
                idle.note_cut(began.elapsed());
            }
            let reply = reply?;
            let Some(set) = reply.at("returnval") else {
                idle.last_cut.take_if(|cut| began.elapsed() > *cut);
                truncated = false;
                sleep_until(began + Duration::from_millis(500)).await;
                continue;
            };
            version = set.text_at("version").into();
            truncated = set.true_at("truncated");
            let missing =
                |filter: &Node| filter.each("missingSet").filter_map(|m| m.moref_at("obj")).collect::<Vec<_>>();
            let missing: Vec<MoRef> = set.each("filterSet").flat_map(missing).collect();
            if missing.contains(&stream.view) {
                return Err(Error::protocol("it has dropped our view"));
            }
            self.update(|state| {
                set.each("filterSet").flat_map(|filter| filter.each("objectSet")).for_each(|u| state.streamed(u));
                missing.iter().for_each(|moref| state.left(moref));
            });
            drop(reply);
            let pause = self.state.lock().pause();
            if !truncated && !pause.is_zero() {
                // An addition to the view ends the pause: it has waited once already, and may be a task with a slot.
                let _ = timeout(pause, joined.notified()).await;
            }
        }
    }

    async fn wait(&self, stream: &Stream, version: &str, longest: Duration) -> Result<Node> {
        let most = if self.state.lock().expects_entries() { BATCH } else { UPDATES };
        let options = el("options").set("maxWaitSeconds", longest.as_secs()).set("maxObjectUpdates", most);
        let call = method("WaitForUpdatesEx", &stream.collector).set("version", version).with(options);
        self.client.call_in(&stream.soap, &call, longest + self.client.timeout()).await
    }

    /// A task that joins the view ends a long wait at once. If that does not happen, vCenter has gone silent.
    async fn silence(&self, patience: Duration) -> Error {
        loop {
            self.state.until(|state| state.has_running_tasks().then_some(())).await;

            if timeout(patience, self.state.until(|state| (!state.has_running_tasks()).then_some(()))).await.is_err() {
                self.client.connection.note_silence();
                return self.client.connection.error(TransportError::TimedOut { sent: false });
            }
        }
    }

    fn pace(&self) -> Duration {
        self.state.lock().pace()
    }
}

/// As opposed to an error about the object that was read.
fn concerns_connection(error: &Error) -> bool {
    !matches!(error, Error::Fault(_) | Error::Invalid { .. }) || error.is_lapsed_session()
}

fn property_sets() -> [Node; 2] {
    [wanted("VirtualMachine", vm::PATHS), wanted("Task", task::PATHS)]
}
