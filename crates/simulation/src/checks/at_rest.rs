//! What must be so once the faults have paused and the provider has had its time.

use capv_api::names::annotation::{RETAINED_FOR, TOMBSTONES};
use capv_api::names::label::CLUSTER_NAME;
use serde_json::Value;

use super::ledger::{Ledger, Vm};
use crate::api::{Id, Kind, Object, Store, Workloads, describe_condition, text};
use crate::fixture::{self, CLUSTER, COPY, LOGIN, MANAGER_NAMESPACE, OTHER_SERVER, our_finalizer, our_owner, subjects};
use crate::trace;
use crate::violation::{Circumstance, Invariant, Violation};

/// Says what is wrong with one object, if anything.
type Check = fn(&View<'_>, &Object) -> Option<String>;

const CHECKS: [(Invariant, Check); 6] = [
    (Invariant::DeletionsFinish, stuck_deletion),
    (Invariant::HeldOnlyOnEvidence, needless_hold),
    (Invariant::NothingLeaks, leaked_claim),
    (Invariant::GraphHeals, damage),
    (Invariant::MachinesRun, machine_at_fault),
    (Invariant::WaitsAreExplained, silent_wait),
];

pub struct View<'a> {
    pub store: &'a Store,
    pub workloads: &'a Workloads,
    pub ledger: &'a Ledger,
}

impl View<'_> {
    pub fn violations(&self) -> Vec<Violation> {
        let mut found = Vec::new();
        for vm in self.ledger.existing().filter(|vm| self.has_leaked(vm)) {
            let account = format!("no object and no condition names the VM of {}", vm.machine);
            found.push(trace::violation(Invariant::NothingLeaks, &vm.subjects(), account));
        }
        for object in self.store.all().filter(|object| !self.is_paused(object)) {
            for (invariant, check) in CHECKS {
                let account =
                    check(self, object).map(|problem| format!("{} {problem}{}", object.id(), trouble(object)));
                found.extend(account.map(|account| trace::violation(invariant, &subjects(object), account)));
            }
        }
        found.retain(|it| !it.circumstances.contains(&Circumstance::ClonedWhileHidden));
        found
    }

    fn is_paused(&self, object: &Object) -> bool {
        self.store
            .get(&object.sibling(Kind::Cluster, CLUSTER))
            .map_or(object.is_true("Paused"), |cluster| cluster.is_paused())
    }

    /// Whether a search of vCenter may find something to report or to destroy.
    pub fn has_vm_without_object(&self) -> bool {
        self.ledger.existing().any(|vm| {
            let object = self.store.get(&Id::new(Kind::VSphereVM, vm.subjects()[1], &vm.machine));
            object.is_none_or(|it| it.spec["biosUUID"].as_str().is_some_and(|uuid| uuid != vm.bios_uuid))
        })
    }

    /// Whether a machine waits for the address of a VM that is gone, which a new leader has never seen.
    pub fn has_wait_for_vanished_vm(&self) -> bool {
        let machines = self.store.list(Kind::VSphereMachine);
        machines.iter().filter_map(|machine| self.holder_of_address(machine)).any(|vm| vm.is_destroyed)
    }

    fn is_named(&self, vm: &Vm) -> bool {
        let [machine, namespace] = vm.subjects();
        let get = |kind, name| self.store.get(&Id::new(kind, namespace, name));
        let infra = get(Kind::VSphereCluster, CLUSTER);
        let names_it =
            |it: &Value| [machine, &format!("({})", vm.id)].iter().any(|name| text(&it["message"]).contains(name));
        get(Kind::VSphereVM, machine).or_else(|| get(Kind::VSphereMachine, machine)).is_some()
            || infra.iter().flat_map(|infra| infra.conditions()).any(names_it)
    }

    fn has_leaked(&self, vm: &Vm) -> bool {
        use Circumstance::*;
        let [_, namespace] = vm.subjects();
        let infra = self.store.get(&Id::new(Kind::VSphereCluster, namespace, CLUSTER));
        let after = |circumstance| trace::has_happened(&vm.subjects(), circumstance);
        // Only a VSphereCluster that is at work can name a VM.
        let can_be_named = infra.is_some_and(|infra| self.is_equipped(&infra) && !self.is_paused(&infra));
        let lost_its_objects = [BackupLacksVm, ForcedOut, StaleExportApplied, DeletedUnseen].into_iter().any(after);
        let is_second = self.ledger.vms.values().any(|other| other.machine == vm.machine && other.id != vm.id);
        let came_unannounced = [CloneForgotten, CloneArrivedLate, RequestOutlivedItsSender].into_iter().any(after);
        let outlasted_its_tombstone = after(Abandoned) && (after(HiddenForLong) || came_unannounced);
        let is_stated_limit = after(Retained)
            || is_second && after(CloneArrivedLate)
            || lost_its_objects && (came_unannounced || after(Hidden))
            || !can_be_named && (lost_its_objects || outlasted_its_tombstone || after(AccountLost));
        !self.is_named(vm) && !is_stated_limit
    }

    fn has_account(&self, object: &Object) -> bool {
        self.store.get(&object.sibling(Kind::VSphereCluster, CLUSTER)).is_some_and(|infra| {
            let is_own = infra.spec["identityRef"]["kind"] == "Secret";
            let home = if is_own { infra.namespace() } else { MANAGER_NAMESPACE };
            infra.spec["server"] != OTHER_SERVER && self.store.has(&Id::new(Kind::Secret, home, LOGIN))
        })
    }

    /// The other VM that runs on the address which the pool has given the machine. One that has vanished may only be
    /// hidden, so it counts for as long as it has an object, also if it was only being started.
    fn holder_of_address(&self, machine: &Object) -> Option<&Vm> {
        let given = self.store.get(&machine.sibling(Kind::IPAddress, &format!("{}-0-0", machine.name())))?;
        let counts = |vm: &&Vm| !vm.is_destroyed || self.store.has(&machine.sibling(Kind::VSphereVM, &vm.machine));
        let is_given = |address: &Option<String>| address.as_deref() == given.spec["address"].as_str();
        let has_it = |vm: &&Vm| vm.is_on && is_given(&vm.address) || vm.is_destroyed && is_given(&vm.starting_on);
        self.ledger.vms.values().filter(|vm| machine.spec["providerID"] != vm.provider_id()).filter(counts).find(has_it)
    }

    /// Whether all that a machine of this namespace needs is still in place.
    fn is_equipped(&self, machine: &Object) -> bool {
        let lives = |(kind, name)| self.store.living(&machine.sibling(kind, name)).is_some();
        let needs = [(Kind::VSphereCluster, CLUSTER), (Kind::Cluster, CLUSTER), (Kind::Namespace, machine.namespace())];
        needs.into_iter().all(lives) && self.has_account(machine)
    }
}

/// An object may wait for what depends on it, since that is checked in its turn, and for an account that is lost.
fn stuck_deletion(view: &View<'_>, object: &Object) -> Option<String> {
    our_finalizer(object).filter(|finalizer| object.is_terminating() && object.has_finalizer(finalizer))?;
    let get = |kind, name| view.store.get(&object.sibling(kind, name));
    let any = |kind| !view.store.list_in(kind, object.namespace()).is_empty();
    let lacks_account = happened(object, Circumstance::AccountLost) && !view.has_account(object);
    let may_wait = match object.kind {
        Kind::VSphereVM => {
            let has_vm = view.ledger.existing().any(|vm| vm.machine == object.name());
            is_held(object) || lacks_account || !has_vm && happened(object, Circumstance::FolderRemoved)
        }
        Kind::VSphereMachine => {
            let has_no_cluster = object.label(CLUSTER_NAME).is_none() && get(Kind::Machine, object.name()).is_none();
            let may_wait_alone = lacks_account || has_no_cluster || is_held(object);
            get(Kind::VSphereVM, object.name()).map_or(may_wait_alone, |vm| vm.is_terminating())
        }
        Kind::VSphereCluster => {
            let awaits_tombstones = lacks_account && object.annotation(TOMBSTONES).is_some();
            any(Kind::VSphereMachine) || any(Kind::VSphereVM) || awaits_tombstones
        }
        _ => view.store.has(&our_owner(object)?),
    };
    (!may_wait).then(|| "is never deleted".to_owned())
}

fn needless_hold(_: &View<'_>, vm: &Object) -> Option<String> {
    (is_held(vm) && !happened(vm, Circumstance::StaleExportApplied))
        .then(|| "is held, though no owner reference was stale".to_owned())
}

fn is_held(vm: &Object) -> bool {
    vm.reason("VirtualMachineProvisioned") == "DeletionHeld"
}

fn happened(object: &Object, circumstance: Circumstance) -> bool {
    trace::has_happened(&subjects(object), circumstance)
}

fn leaked_claim(view: &View<'_>, claim: &Object) -> Option<String> {
    let is_left = claim.kind == Kind::IPAddressClaim && !claim.is_terminating() && !view.store.has(&our_owner(claim)?);
    (is_left && claim.annotation(RETAINED_FOR).is_none() && !happened(claim, Circumstance::ReleasedClaimOrphaned))
        .then(|| "has outlived its VSphereVM".to_owned())
}

fn damage(view: &View<'_>, object: &Object) -> Option<String> {
    let finalizer = our_finalizer(object).filter(|_| !object.is_terminating())?;
    let owner = view.store.living(&our_owner(object)?)?;
    view.store
        .living(&object.sibling(Kind::Cluster, CLUSTER))
        .or((!owner.kind.is_namespaced()).then(|| owner.clone()))?;
    let wanted = if owner.kind == Kind::Machine { owner.as_controller() } else { owner.as_owner() };
    let (owners, finalizers) = (&object.metadata.owner_references, &object.metadata.finalizers);
    let is_whole = *owners == [wanted] && object.has_finalizer(finalizer);
    (!is_whole).then(|| format!("has the owners {owners:?} and the finalizers {finalizers:?}"))
}

/// A machine has one VM that runs and says so; or its VM was destroyed, and it says that.
fn machine_at_fault(view: &View<'_>, machine: &Object) -> Option<String> {
    if machine.kind != Kind::VSphereMachine || machine.is_terminating() || !view.is_equipped(machine) {
        return None;
    }
    view.store.living(&machine.sibling(Kind::Machine, machine.name()))?;
    let object = view.store.get(&machine.sibling(Kind::VSphereVM, machine.name()));
    if object.as_ref().is_some_and(|it| it.is_terminating()) {
        return None;
    }
    // A name proves nothing, so a VM that is newer than the backup is not adopted.
    if happened(machine, Circumstance::BackupLacksVm) && machine.reason("VirtualMachineProvisioned") == "NameTaken" {
        return None;
    }
    let mut vms = view.ledger.vms.values().filter(|vm| vm.machine == machine.name());
    let Some(vm) = vms.clone().rfind(|vm| !vm.is_destroyed) else {
        return match vms.next() {
            None if machine.name() == COPY && !machine.spec["providerID"].is_null() => {
                machine.is_true("Ready").then(|| "is Ready on another machine's VM".to_owned())
            }
            None => Some("never gets a VM".to_owned()),
            Some(_) => machine.is_true("Ready").then(|| "is Ready, though its VM is gone".to_owned()),
        };
    };
    let addresses = machine.status["addresses"].as_array().into_iter().flatten();
    let has_node = view.workloads[machine.namespace()].lock().has(&fixture::id(Kind::Node, machine.name()));
    let problem = match () {
        () if !vm.is_on && view.holder_of_address(machine).is_some() => return None,
        () if !vm.is_on => "has a VM that is off",
        () if !machine.is_true("Ready") => "is not Ready",
        () if object.is_none_or(|object| object.status["vmRef"].is_null()) => "is not in charge of its VM",
        () if machine.spec["providerID"] != vm.provider_id() => "has the wrong providerID",
        () if vm.address.as_ref().is_some_and(|it| !addresses.clone().any(|shown| shown["address"] == *it)) => {
            "does not show its address"
        }
        () if has_node != machine.is_true("NodeRegistered") => "is wrong about its Node",
        () => return None,
    };
    Some(problem.to_owned())
}

fn silent_wait(_: &View<'_>, object: &Object) -> Option<String> {
    let is_ours = matches!(object.kind, Kind::VSphereCluster | Kind::VSphereMachine | Kind::VSphereVM)
        && object.has_finalizer(our_finalizer(object)?);
    let waits = object.is_terminating() || !object.is_true("Ready");
    let explains = object.conditions().any(|it| it["status"] != "True" && !text(&it["message"]).is_empty());
    (is_ours && waits && !explains).then(|| "waits, and no condition says for what".to_owned())
}

/// The conditions that tell of trouble.
fn trouble(object: &Object) -> String {
    let is_bad = |it: &&Value| it["status"] != "True" && it["type"] != "Paused" && it["type"] != "Ready";
    object
        .conditions()
        .filter(is_bad)
        .map(|it| format!(" ({}={})", text(&it["type"]), describe_condition(it)))
        .collect()
}
