//! The one vCenter task that a VSphereVM has at a time: starting it, following it, and backing off when it fails.

use std::mem::discriminant;
use std::time::Duration;

use capv_api::Time;
use capv_runtime::backoff::Backoff;
use capv_runtime::reconcile::Outcome;
use capv_runtime::{Object, clock};
use capv_vsphere::{Action, Error, Fault, MoRef, Session, TaskState};
use tokio::time::Instant;

use super::halt::{Flow, Halt};
use super::memory::{LastClone, Started};
use super::reconcile::VmReconcile;
use super::shared_failures::Cause;
use super::state::{TaskEnd, VmState};
use crate::reconcilers::shared::phases::Phase;
use crate::status::conditions::{self, Conditions, Reason};
use crate::status::reasons::provisioned;

const BACKOFF: Backoff = Backoff { first: Duration::from_secs(5), longest: Duration::from_secs(300) };

impl VmReconcile<'_> {
    /// Starts a task, or queues for a slot. Either way the pass then waits, showing `reason`.
    pub async fn start(
        &mut self,
        session: &Session,
        action: Action,
        reason: Reason,
        doing: &'static str,
    ) -> Flow<Outcome> {
        let kind = discriminant(&action);
        let (clones, destroys) = (matches!(action, Action::Clone(_)), matches!(action, Action::Destroy(_)));
        let applies_policy = matches!(action, Action::ApplyStoragePolicy { .. });
        if self.memory.tasks.succeeded.take_if(|(last, times)| *last == kind && *times >= 3).is_some() {
            session.unreserve(&self.user);
            return Err(self.fail(&format!("{doing} succeeds again and again, and has no effect")));
        }
        let log = self.logged_task(session, &action);
        let reply = log.started(session.start(&self.user, action).await);
        match reply {
            Ok(task) => {
                let waited = self.memory.tasks.queued.take().map(|since| since.elapsed());
                self.vms.metrics.task_started(session.server(), waited.unwrap_or_default());
                if clones {
                    self.note_clone(LastClone::Accepted);
                    self.vms.phases.begin(&self.pass.object, session.server());
                    self.vms.shared_failures.started(&self.pass.object.key(), Instant::now());
                    self.memory.state = VmState::Cloning { first: self.memory.state == VmState::NeverCloned };
                }
                self.pass.status.task_ref = Some(task.id.clone());
                self.memory.tasks.running = Some(Box::new(Started {
                    task,
                    began: Instant::now(),
                    log,
                    kind,
                    clones,
                    destroys,
                    applies_policy,
                    reason,
                    doing,
                }));
                self.pass.status.set(reason, doing);
                Ok(Outcome::Waiting)
            }
            Err(Error::Busy) => Err(self.queued(reason)),
            Err(error) => {
                if clones && error.may_have_started() {
                    (self.memory.state, self.memory.unanswered_clone) = (VmState::MaybeCloning, Some(Instant::now()));
                    self.note_clone(LastClone::Unknown);
                }
                if clones && let Error::Fault(fault) = &error {
                    self.clone_failed(session, fault, Duration::ZERO);
                }
                Err(error.into())
            }
        }
    }

    /// Takes a slot before the calls that lead up to a task, so that they are not made in vain.
    pub fn reserve(&mut self, session: &Session, reason: Reason) -> Flow<()> {
        let reserved =
            if self.is_deleting() { session.reserve_for_deletion(&self.user) } else { session.reserve(&self.user) };
        reserved.map_err(|_| self.queued(reason))?;
        self.hold.get_or_insert_with(|| session.hold_reservation(&self.user));
        Ok(())
    }

    fn queued(&mut self, reason: Reason) -> Halt {
        self.memory.tasks.queued.get_or_insert_with(Instant::now);
        let why = "Waiting for a turn: vCenter runs as many of our tasks as --vcenter-task-limit allows";
        self.wait(reason, why)
    }

    /// The only task on a VM that runs is an optional one, which is no news.
    fn wait(&mut self, reason: Reason, why: &str) -> Halt {
        match self.pass.status.is_true(&provisioned::TYPE) {
            true => Halt::With(Outcome::Waiting),
            false => self.halt(reason, why, Outcome::Waiting),
        }
    }

    /// Lets the pass go on only when no task runs and no failure is being waited out.
    pub async fn follow_task(&mut self, session: &Session) -> Flow<()> {
        let started = self.memory.tasks.running.clone();
        let task = started.as_ref().map(|it| it.task.clone()).or(self.pass.status.task_ref.clone().map(MoRef::task));
        let Some(task) = task else { return self.wait_out_failure() };
        let state = session.task(&self.user, &task).await?.map(|task| task.state);
        if state == Some(TaskState::Running) {
            self.pass.status.task_ref = Some(task.id);
            let shown = started.map(|it| (it.reason, it.doing)).filter(|(_, doing)| !doing.is_empty());
            let (reason, doing) = shown.unwrap_or((provisioned::CLONING, "Waiting for a vCenter task"));
            return Err(self.wait(reason, doing));
        }

        let inherited = || self.logged(session, "earlier-task", None, "an earlier manager started it");
        started.as_ref().map_or_else(inherited, |it| it.log.clone()).ended(&task, state.as_ref());
        session.unwatch(&self.user, &task);
        self.reserved_at = Some(session.clone());
        self.pass.status.task_ref = None;
        self.memory.tasks.running = None;
        let end = match (state, started) {
            (Some(TaskState::Failed(fault)), started) => {
                if let Some(clone) = started.filter(|it| it.clones) {
                    self.clone_failed(session, &fault, clone.began.elapsed());
                }
                self.memory.state = self.memory.state.after(TaskEnd::Failed);
                if self.pass.object.spec.bios_uuid.is_none() {
                    (self.memory.tasks.booking, self.pass.status.host) = (None, None);
                }
                // Until a VM is bound, the only task is its clone.
                self.pass.status.clone_mode.take_if(|_| self.pass.object.spec.bios_uuid.is_none());
                return Err(self.fail(&format!("A vCenter task failed: {fault}")));
            }
            (Some(TaskState::Succeeded { result }), Some(started)) => self.succeeded(&started, result),
            _ => TaskEnd::Unknown,
        };
        if let TaskEnd::Cloned(_) = end {
            self.vms.shared_failures.succeeded(&self.pass.object.key());
        }
        self.memory.state = self.memory.state.after(end);
        self.pass.status.retry_after = None;
        Ok(())
    }

    fn succeeded(&mut self, started: &Started, result: Option<MoRef>) -> TaskEnd {
        let tasks = &mut self.memory.tasks;
        let before = tasks.succeeded.filter(|(kind, _)| *kind == started.kind).map_or(0, |(_, times)| times);
        tasks.succeeded = Some((started.kind, before + 1));
        tasks.applied_policy |= started.applies_policy;
        if started.destroys {
            let name = self.pass.object.key().name;
            self.vms.events.normal(&*self.pass.object, "Destroyed", &format!("VM {name} was destroyed"));
            return TaskEnd::Destroyed;
        }
        self.memory.is_fresh_clone |= started.clones;
        if !started.clones {
            return TaskEnd::Changed;
        }
        self.vms.phases.end(&self.pass.object.key(), Phase::Clone);
        TaskEnd::Cloned(result)
    }

    fn note_clone(&mut self, answer: LastClone) {
        (self.memory.last_clone, self.memory.inherited_a_wait) = (answer, false);
    }

    fn clone_failed(&mut self, session: &Session, fault: &Fault, after: Duration) {
        self.note_clone(LastClone::Failed);
        let (server, account) = (session.server().to_owned(), session.account().to_owned());
        let cause = Cause { server, account, fault: fault.clone() };
        self.vms.shared_failures.failed(&self.pass.object, cause, after, Instant::now());
    }

    fn fail(&mut self, message: &str) -> Halt {
        let deleting = self.is_deleting();
        let tasks = &mut self.memory.tasks;
        tasks.failures += 1;
        tasks.deletion_failure = deleting.then(|| message.to_owned());
        let delay = Duration::from_secs(BACKOFF.after(tasks.failures).as_secs());
        self.pass.status.retry_after = conditions::whole_seconds(clock::now()).0.checked_add(delay).ok().map(Time);
        if !self.pass.status.is_true(&provisioned::TYPE) {
            self.halt(provisioned::TASK_FAILED, message, Outcome::Retry);
        }
        self.pass.urgent = true;
        self.warn(provisioned::TASK_FAILED.name, message);
        Halt::With(Outcome::WaitingFor(delay))
    }

    /// How long the last failure still holds the next task back.
    pub fn backoff_left(&self) -> Option<Duration> {
        let left = self.pass.status.retry_after.as_ref()?.0.duration_since(clock::now());
        Duration::try_from(left).ok().filter(|left| !left.is_zero() && *left <= BACKOFF.longest)
    }

    /// Whether the clone's next attempt is timed together with those of other machines.
    fn takes_turns(&self) -> bool {
        self.pass.object.spec.bios_uuid.is_none() && self.vms.shared_failures.is_shared(&self.pass.object.key())
    }

    fn wait_out_failure(&mut self) -> Flow<()> {
        match (self.backoff_left(), self.is_deleting(), &self.memory.tasks.deletion_failure) {
            // A VM that runs is still reported on.
            (Some(left), false, _) if self.pass.status.is_true(&provisioned::TYPE) => self.pass.wake_within(left),
            (Some(_), false, _) if self.takes_turns() => self.pass.status.retry_after = None,
            (Some(left), false, _) => return Err(Halt::With(Outcome::WaitingFor(left))),
            (Some(left), true, Some(message)) => {
                self.halt(provisioned::DELETION_FAILED, message.clone(), Outcome::Retry);
                return Err(Halt::With(Outcome::WaitingFor(left)));
            }
            // A failure to build the VM is no reason to delay deleting it.
            _ => self.pass.status.retry_after = None,
        }
        Ok(())
    }
}
