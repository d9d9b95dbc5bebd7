//! The calls behind the mirror: reading objects, editing the view and waiting for updates, each paced by the load.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    facts::{Facts, paths},
    is_transport,
};
use crate::{
    Error, MoRef, Result, Session,
    hub::backoff,
    properties::{object, referred_by, wanted},
    session::{Ticket, is_lapse},
    task, vm,
    wire::{
        http::SILENT,
        soap::method,
        xml::{Node, el, reference},
    },
};

/// Also what keeps the session from idling out.
const IDLE_WAIT: Duration = Duration::from_secs(150);
/// Objects per read. A VM takes some 15 kB of text and thrice that as a tree, so this sets the peak of memory.
const BATCH: usize = 20;
/// Objects per update set. Fewer, since any connection may carry one, and keeps a buffer of its largest answer's size.
const UPDATES: usize = 10;
/// Removals wait this long for an addition to ride along with.
const REMOVAL_DELAY: Duration = Duration::from_secs(3);
/// Under load, a read waits until no object has been asked for in this long.
const LULL: Duration = Duration::from_millis(25);
/// A stream that has lasted this long was healthy, whatever ends it.
const HEALTHY: Duration = Duration::from_secs(10);

/// The objects behind one stream. They die with the session.
#[derive(Clone)]
struct Stream {
    ticket: Arc<Ticket>,
    view: MoRef,
    collector: MoRef,
}

/// Calls that destroy what a stream has created.
type Leftovers = Vec<(Arc<Ticket>, Node)>;

impl Session {
    pub(super) async fn keep_streaming(&self) {
        let mut leftovers = Leftovers::new();
        let mut failures = 0;
        let mut replacing = false;
        loop {
            self.server.until_up().await;
            let began = Instant::now();
            let (error, opened) = match self.open(&mut leftovers).await {
                Ok((stream, version)) => {
                    self.mirror.update(|state| state.connected(replacing));
                    let Err(error) = self.run(&stream, version).await;
                    (error.unsent(), true)
                }
                Err(error) => (error.unsent(), false),
            };
            tracing::debug!(server = self.server(), %error, "the change stream was interrupted");
            replacing = true;
            failures = if opened && began.elapsed() > HEALTHY { 1 } else { failures + 1 };
            // The usual cause, a lapsed session, is mended without troubling anybody.
            if self.server.check().is_ok() && (failures > 2 || !opened && !is_lapse(&error)) {
                self.mirror.update(|state| state.interrupted(Some(error)));
                if timeout(backoff(failures), self.server.until_down()).await.is_err() {
                    continue;
                }
            }
            self.mirror.update(|state| state.interrupted(None));
        }
    }

    async fn open(&self, leftovers: &mut Leftovers) -> Result<(Stream, String)> {
        let current = self.ticket().await?;
        for (ticket, call) in leftovers.drain(..).rev().filter(|(ticket, _)| Arc::ptr_eq(ticket, &current)) {
            let _ = self.call_as(&ticket, &call, self.timeout()).await;
        }
        let (reply, ticket) = self.call_keeping_ticket(|ticket| method("CreateListView", &ticket.views)).await?;
        let view = reply.required("returnval")?;
        leftovers.push((ticket.clone(), method("DestroyView", &view)));
        let create = method("CreatePropertyCollector", &ticket.collector);
        let collector = self.call_as(&ticket, &create, self.timeout()).await?.required("returnval")?;
        leftovers.push((ticket.clone(), method("DestroyPropertyCollector", &collector)));
        let spec = el("spec").with_all(property_sets()).with(referred_by(&view, &["view"]));
        let filter = method("CreateFilter", &collector).with(spec).set("partialUpdates", false);
        self.call_as(&ticket, &filter, self.timeout()).await?;

        // The stream counts as open only once a wait has worked.
        let stream = Stream { ticket, view, collector };
        let first = self.wait(&stream, "", Duration::ZERO).await?;
        Ok((stream, first.text_at("returnval.version").into()))
    }

    async fn run(&self, stream: &Stream, version: String) -> Result<Infallible> {
        let joined = Notify::new();
        tokio::select! {
            result = self.keep_reading() => result,
            result = self.keep_editing(stream, &joined) => result,
            result = self.keep_waiting(stream, version, &joined) => result,
            error = self.server.until_down() => Err(error),
            () = self.until_replaced(&stream.ticket) => Err(self.transport.unreachable("it ended the session", false)),
        }
    }

    async fn keep_reading(&self) -> Result<Infallible> {
        loop {
            let mut doubts = self.mirror.until(|state| Some(state.doubts()).filter(|&doubts| doubts > 0)).await;
            let latest = Instant::now() + self.pace() / 2;
            while Instant::now() < latest && doubts < BATCH {
                sleep(LULL).await;
                let now = self.mirror.state.lock().doubts();
                if std::mem::replace(&mut doubts, now) == now {
                    break;
                }
            }
            let (batch, began) = self.mirror.state.lock().next_read(BATCH);
            let mut found = self.read_many(&batch).await?;
            let unanswered: Vec<_> = batch.iter().filter(|moref| !found.contains_key(moref)).collect();
            self.mirror.update(|state| found.drain().for_each(|(moref, facts)| state.read(&moref, facts, began)));
            for moref in unanswered {
                let facts = self.read_one(moref).await?;
                self.mirror.update(|state| state.read(moref, facts, began));
            }
        }
    }

    /// Leaves out whatever only a read of its own can settle.
    async fn read_many(&self, batch: &[MoRef]) -> Result<HashMap<MoRef, Facts>> {
        let mut found = HashMap::new();
        if batch.len() > 1 {
            let spec = el("specSet")
                .with_all(property_sets())
                .with_all(batch.iter().map(object))
                .set("reportMissingObjectsInResults", true);
            let result = self.retrieve(spec, |object| {
                found.insert(object.moref.clone(), Facts::from_read(&object));
                Ok(())
            });
            result.await.or_else(|error| if is_transport(&error) { Err(error) } else { Ok(()) })?;
        }
        Ok(found)
    }

    pub(super) async fn read_one(&self, moref: &MoRef) -> Result<Facts> {
        match self.some_properties(moref, paths(moref)).await {
            Ok(object) => Ok(Facts::from_read(&object)),
            Err(error) if error.is_missing_object() => Ok(Facts::Gone),
            Err(error) if is_transport(&error) => Err(error),
            Err(error) => Ok(Facts::Failed(error)),
        }
    }

    async fn keep_editing(&self, stream: &Stream, joined: &Notify) -> Result<Infallible> {
        let mut last = Instant::now();
        loop {
            self.mirror.until(|state| (state.has_joiners() || state.has_leavers()).then_some(())).await;
            let _ = timeout(REMOVAL_DELAY, self.mirror.until(|state| state.has_joiners().then_some(()))).await;
            sleep_until(last + self.pace()).await;
            let (mut add, mut remove) = self.mirror.state.lock().next_edit();
            while !add.is_empty() || !remove.is_empty() {
                let call = method("ModifyListView", &stream.view)
                    .with_all(add.iter().map(|moref| reference("add", moref)))
                    .with_all(remove.iter().map(|moref| reference("remove", moref)));
                let unresolved = match self.call_as(&stream.ticket, &call, self.timeout()).await {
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
                self.mirror.update(|state| unresolved.iter().for_each(|moref| state.left(moref)));
            }
            last = Instant::now();
        }
    }

    async fn keep_waiting(&self, stream: &Stream, mut version: String, joined: &Notify) -> Result<Infallible> {
        let short = (self.timeout() / 3).max(Duration::from_secs(1));
        let mut truncated = false;
        loop {
            let busy = {
                let mut state = self.mirror.state.lock();
                // The rest of a truncated set may be as old as its beginning.
                if !truncated {
                    state.next_wait();
                }
                state.has_running_tasks()
            };
            let began = Instant::now();
            let reply = tokio::select! {
                reply = self.wait(stream, &version, if busy { short } else { IDLE_WAIT }) => reply?,
                error = self.silence(short + self.timeout()), if !busy => return Err(error),
            };
            let Some(set) = reply.at("returnval") else {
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
            self.mirror.update(|state| {
                set.each("filterSet").flat_map(|filter| filter.each("objectSet")).for_each(|u| state.streamed(u));
                missing.iter().for_each(|moref| state.left(moref));
            });
            drop(reply);
            let pace = self.pace();
            if !truncated && !pace.is_zero() {
                // What joins the view has already waited out the pause between edits, and a task may hold a slot.
                let _ = timeout(pace, joined.notified()).await;
            }
        }
    }

    async fn wait(&self, stream: &Stream, version: &str, longest: Duration) -> Result<Node> {
        let options = el("options").set("maxWaitSeconds", longest.as_secs()).set("maxObjectUpdates", UPDATES);
        let call = method("WaitForUpdatesEx", &stream.collector).set("version", version).with(options);
        self.call_as(&stream.ticket, &call, longest + self.timeout()).await
    }

    /// A task that joins the view ends a long wait at once. If that does not happen, vCenter has gone silent.
    async fn silence(&self, patience: Duration) -> Error {
        loop {
            self.mirror.until(|state| state.has_running_tasks().then_some(())).await;

            if timeout(patience, self.mirror.until(|state| (!state.has_running_tasks()).then_some(()))).await.is_err() {
                let error = self.transport.unreachable(SILENT, false);
                self.server.suspect(&self.transport, &error);
                return error;
            }
        }
    }

    fn pace(&self) -> Duration {
        self.mirror.state.lock().pace()
    }
}

fn property_sets() -> [Node; 2] {
    [wanted("VirtualMachine", vm::PATHS), wanted("Task", task::PATHS)]
}
