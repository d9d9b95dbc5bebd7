//! The next step for a VSphereMachine. No I/O, and no clock but `now`.

use std::sync::Arc;
use std::time::Duration;

use capv_api::capi::{Cluster, Machine};
use capv_api::names::{annotation, finalizer, label};
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::Object;
use jiff::Timestamp;

use crate::cache::relatives::RESTORE_WINDOW;
use crate::reconcilers::shared::delete_policy::{DeletePolicy, delete_policy, way_out};
use crate::status::conditions::Reason;
use crate::status::reasons::provisioned;

#[derive(Clone)]
pub struct Observed {
    pub machine: Arc<VSphereMachine>,
    pub owner: Option<Arc<Machine>>,
    pub cluster: Option<Arc<Cluster>>,
    pub vm: Option<Arc<VSphereVM>>,
    /// The VSphereVM that it should have, or why that cannot be worked out.
    pub desired: Result<Arc<VSphereVM>, String>,
    /// What else has the name of `desired`.
    pub namesake: Option<Namesake>,
}

#[derive(Clone, Copy, Debug)]
pub enum Namesake {
    OfAnotherMachine,
    Unreadable,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// For a relative that may be missing only for a moment.
    Wait(Reason, String),
    /// Somebody has to change an object.
    Blocked(Reason, String),
    Create(Arc<VSphereVM>),
    /// Update the VSphereVM, and report its state.
    Follow(Arc<VSphereVM>),
}

pub fn provision(seen: &Observed) -> Step {
    let wait = |reason, why: &str| Step::Wait(reason, why.to_owned());
    let Some(owner) = &seen.owner else {
        return wait(
            provisioned::FAILED,
            "No Machine, or more than one, has this object as its spec.infrastructureRef",
        );
    };
    if let Some(vm) = &seen.vm {
        return Step::Follow(vm.clone());
    }
    let name = &owner.spec.cluster_name;
    let Some(cluster) = &seen.cluster else {
        return wait(provisioned::WAITING_FOR_CLUSTER, &format!("Cluster {name} does not exist"));
    };
    if !cluster.infrastructure_provisioned() {
        let why = format!("The infrastructure of Cluster {name} is not provisioned; see its VSphereCluster");
        return wait(provisioned::WAITING_FOR_CLUSTER, &why);
    }
    let needs_clone = seen.machine.spec.provider_id.is_none();
    if needs_clone && owner.spec.bootstrap.data_secret_name.is_none() {
        return if owner.label(label::CONTROL_PLANE).is_none() && !cluster.control_plane_initialized() {
            wait(provisioned::WAITING_FOR_CONTROL_PLANE, "The control plane is not initialized")
        } else {
            wait(provisioned::WAITING_FOR_BOOTSTRAP, "The Machine has no spec.bootstrap.dataSecretName")
        };
    }
    match (&seen.desired, seen.namesake) {
        (Err(problem), _) => Step::Blocked(provisioned::FAILED, problem.clone()),
        (Ok(vm), Some(Namesake::Unreadable)) => {
            wait(provisioned::FAILED, &format!("VSphereVM {} cannot be read; the log names the field", vm.key().name))
        }
        (Ok(vm), Some(Namesake::OfAnotherMachine)) => Step::Blocked(
            provisioned::NAME_TAKEN,
            format!(
                "VSphereVM {} belongs to another machine; spec.naming must give each a name of its own",
                vm.key().name
            ),
        ),
        (Ok(_), None) if needs_clone && seen.machine.annotation(annotation::STAMP).is_none() => {
            wait(provisioned::NOT_YET_REPORTED, "The machine has no stamp yet")
        }
        (Ok(vm), None) => Step::Create(vm.clone()),
    }
}

#[derive(Debug, PartialEq)]
pub enum Deletion {
    /// A restored machine can have a VM that only vCenter knows of, so it gets a VSphereVM to look for that.
    Create(Arc<VSphereVM>),
    /// Without its finalizer the VSphereVM would vanish and leave the VM. The repair wakes the machine.
    AwaitFinalizer,
    /// Record that the deletion has reached the VSphereVM, and delete that unless it is being deleted already.
    Delete(Arc<VSphereVM>),
    /// A restore may yet bring what the search for its VM needs.
    AwaitRestore(String, Duration),
    Blocked(String),
    Release,
}

/// For a machine whose VSphereVM can no longer be made, as in a namespace that is being deleted.
#[derive(Debug, PartialEq)]
pub enum LastResort {
    Hold,
    Blocked(String),
    /// The VSphereCluster looks for the VM before it goes.
    Tombstone,
}

/// `has_evidence` means that the deletion may be an accident.
pub fn last_resort(machine: &VSphereMachine, has_evidence: bool) -> LastResort {
    match delete_policy(Some(machine), None) {
        DeletePolicy::Unknown(why) => LastResort::Blocked(why),
        DeletePolicy::Unset if has_evidence => LastResort::Hold,
        _ => LastResort::Tombstone,
    }
}

pub fn delete(seen: &Observed, now: Timestamp) -> Deletion {
    let machine = &seen.machine;
    if let Some(vm) = &seen.vm {
        let is_safe = vm.is_terminating() || vm.has_finalizer(finalizer::VM);
        return if is_safe { Deletion::Delete(vm.clone()) } else { Deletion::AwaitFinalizer };
    }
    // Without a mark, a missing VSphereVM may only have been left out of a backup.
    let never_cloned = machine.is_marked(annotation::NEVER_CLONED) && machine.spec.provider_id.is_none();
    if machine.is_marked(annotation::VM_DELETED)
        || never_cloned
        || delete_policy(Some(machine), None) == DeletePolicy::Retain
    {
        return Deletion::Release;
    }
    let problem = match (&seen.desired, seen.namesake) {
        (Ok(vm), None) => return Deletion::Create(vm.clone()),
        (Ok(vm), Some(Namesake::Unreadable)) => {
            return Deletion::Blocked(format!("VSphereVM {} cannot be read; the log names the field", vm.key().name));
        }
        (Ok(vm), Some(Namesake::OfAnotherMachine)) => format!("VSphereVM {} belongs to another machine", vm.key().name),
        (Err(problem), _) => problem.clone(),
    };
    let may_have_vm = machine.annotation(annotation::STAMP).is_some() && seen.desired.is_err();
    match machine.spec.provider_id {
        None => match machine.younger_than(RESTORE_WINDOW, now).filter(|_| may_have_vm) {
            Some(left) => Deletion::AwaitRestore(format!("{problem}; waiting in case a restore is under way"), left),
            None => Deletion::Release,
        },
        Some(_) => Deletion::Blocked(format!("The VM cannot be deleted. {problem}. {}", way_out())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{DELETED, object};

    fn annotated(name: &str, value: &str) -> Arc<VSphereMachine> {
        object("m", json!({"metadata": {"annotations": {name: value}}}))
    }

    fn cluster(has_infrastructure: bool, has_control_plane: &str) -> Option<Arc<Cluster>> {
        let conditions = json!([{"type": "ControlPlaneInitialized", "status": has_control_plane}]);
        let initialization = json!({"infrastructureProvisioned": has_infrastructure});
        Some(object("c", json!({"status": {"initialization": initialization, "conditions": conditions}})))
    }

    fn restored() -> Arc<VSphereMachine> {
        object("m", json!({"spec": {"providerID": "vsphere://id"}}))
    }

    /// A machine that lacks nothing but its VSphereVM.
    fn ready() -> Observed {
        Observed {
            machine: annotated(annotation::STAMP, "s"),
            owner: Some(object("m", json!({"spec": {"clusterName": "c", "bootstrap": {"dataSecretName": "data"}}}))),
            cluster: cluster(true, "True"),
            vm: None,
            desired: Ok(object("m", json!({}))),
            namesake: None,
        }
    }

    #[test]
    fn a_vsphere_vm_is_made_once_everything_before_it_is_there() {
        let no_data = Observed { owner: Some(object("m", json!({}))), ..ready() };
        let first = Observed { cluster: cluster(true, "False"), ..no_data.clone() };
        let control_plane = Some(object("m", json!({"metadata": {"labels": {label::CONTROL_PLANE: ""}}})));
        for (seen, expected) in [
            (ready(), "create"),
            (Observed { vm: Some(object("m", json!({}))), cluster: None, ..ready() }, "follow"),
            (Observed { owner: None, ..ready() }, "wait NotProvisioned"),
            (Observed { cluster: None, ..ready() }, "wait WaitingForClusterInfrastructureReady"),
            (Observed { cluster: cluster(false, "False"), ..ready() }, "wait WaitingForClusterInfrastructureReady"),
            (first.clone(), "wait WaitingForControlPlaneInitialized"),
            (Observed { owner: control_plane, ..first }, "wait WaitingForBootstrapData"),
            (no_data.clone(), "wait WaitingForBootstrapData"),
            (Observed { machine: restored(), ..no_data }, "create"),
            (Observed { machine: object("m", json!({})), ..ready() }, "wait NotYetReported"),
            (Observed { desired: Err("no zone".into()), ..ready() }, "blocked NotProvisioned"),
            (
                Observed { machine: object("m", json!({})), desired: Err("no zone".into()), ..ready() },
                "blocked NotProvisioned",
            ),
            (Observed { namesake: Some(Namesake::Unreadable), ..ready() }, "wait NotProvisioned"),
            (Observed { namesake: Some(Namesake::OfAnotherMachine), ..ready() }, "blocked NameTaken"),
        ] {
            let step = match provision(&seen) {
                Step::Wait(reason, _) => format!("wait {}", reason.name),
                Step::Blocked(reason, _) => format!("blocked {}", reason.name),
                Step::Create(_) => "create".to_owned(),
                Step::Follow(_) => "follow".to_owned(),
            };
            assert_eq!(step, expected);
        }
    }

    #[test]
    fn without_a_vsphere_vm_the_same_evidence_holds_a_deletion() {
        for (on_delete, has_evidence, expected) in [
            (None, false, LastResort::Tombstone),
            (None, true, LastResort::Hold),
            (Some("destroy"), true, LastResort::Tombstone),
        ] {
            let machine = on_delete.map_or(restored(), |value| annotated(annotation::ON_DELETE, value));
            assert_eq!(last_resort(&machine, has_evidence), expected);
        }
    }

    #[test]
    fn a_machine_is_released_only_when_it_can_have_no_vm_left() {
        let with_vm = |meta: Value| Observed { vm: Some(object("m", json!({"metadata": meta}))), ..ready() };
        let stuck = Observed { desired: Err("no VSphereCluster".into()), ..ready() };
        let made_at = |time: &str| {
            let meta =
                json!({"annotations": {annotation::STAMP: "s"}, "creationTimestamp": format!("2026-01-01T{time}Z")});
            Observed { machine: object("m", json!({"metadata": meta})), ..stuck.clone() }
        };
        for (case, seen, expected) in [
            ("the usual", with_vm(json!({"finalizers": [finalizer::VM]})), "Delete"),
            ("collected first", with_vm(json!({"deletionTimestamp": DELETED})), "Delete"),
            ("its finalizer lost", with_vm(json!({})), "AwaitFinalizer"),
            ("done", Observed { machine: annotated(annotation::VM_DELETED, "uid-m"), ..ready() }, "Release"),
            (
                "restored with the mark",
                Observed { machine: annotated(annotation::VM_DELETED, "old"), ..ready() },
                "Create",
            ),
            ("never cloned", Observed { machine: annotated(annotation::NEVER_CLONED, "uid-m"), ..ready() }, "Release"),
            ("retained", Observed { machine: annotated(annotation::ON_DELETE, "retain"), ..ready() }, "Release"),
            ("no way to look, never stamped", stuck.clone(), "Release"),
            ("no way to look, no VM known", made_at("11:00:00"), "Release"),
            ("no way to look yet, just restored", made_at("11:59:00"), "AwaitRestore"),
            ("no way to look, a VM known", Observed { machine: restored(), ..stuck.clone() }, "Blocked"),
            ("unreadable", Observed { namesake: Some(Namesake::Unreadable), ..ready() }, "Blocked"),
        ] {
            let now = "2026-01-01T12:00:00Z".parse().unwrap();
            assert!(format!("{:?}", delete(&seen, now)).starts_with(expected), "{case}");
        }
    }
}
