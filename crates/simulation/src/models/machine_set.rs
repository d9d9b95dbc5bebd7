//! Cluster API's MachineSet controller. Its template holds a VSphereMachine's spec inline.

use capv_api::names::label;
use serde_json::{Value, json};

use crate::api::Actor::{ClusterApi, Scaler};
use crate::api::{Cascade, Kind, Object, Store, text};

pub const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";
pub const SET_FINALIZER: &str = "cluster.x-k8s.io/machineset";
/// On each Machine of a set.
pub const SET_NAME: &str = "cluster.x-k8s.io/set-name";

pub fn reconcile(store: &mut Store, set: &Object) {
    let mut machines = store.list_in(Kind::Machine, set.namespace());
    machines.retain(|it| it.label(SET_NAME) == Some(set.name()));
    // A Machine with another controller, be it an earlier set of this name, is not this set's.
    machines.retain(|it| it.owner(Kind::MachineSet).is_none_or(|owner| owner.uid == set.metadata.uid));
    let applied = applied_by(set);
    for adopted in
        machines.iter().filter(|it| it.owner(Kind::MachineSet).is_none() || it.metadata.managed_fields != applied)
    {
        store.edit(ClusterApi, &adopted.id(), |adopted| {
            adopted.set_owner(set.as_controller());
            adopted.metadata.managed_fields.clone_from(&applied);
        });
    }

    let living: Vec<_> = machines.iter().filter(|machine| !machine.is_terminating()).collect();
    let replicas = set.spec["replicas"].as_u64().unwrap_or_default() as usize;
    if set.is_terminating() {
        for machine in living {
            store.delete(ClusterApi, &machine.id(), Cascade::Background);
        }
        if machines.is_empty() {
            store.edit(ClusterApi, &set.id(), |set| set.remove_finalizer(SET_FINALIZER));
        }
    } else if machines.len() < replicas {
        add_machine(store, set);
    } else if living.len() > replicas {
        store.delete(Scaler, &living[fastrand::usize(..living.len())].id(), Cascade::Background);
    }
}

/// What server-side apply records of the set's reference.
fn applied_by(set: &Object) -> Vec<Value> {
    let key = format!("k:{}", json!({"uid": set.metadata.uid}));
    vec![json!({"manager": "capi-machineset", "fieldsV1": {"f:metadata": {"f:ownerReferences": {key: {}}}}})]
}

fn add_machine(store: &mut Store, set: &Object) {
    let suffix: String = std::iter::repeat_with(fastrand::lowercase).take(5).collect();
    let (name, cluster) = (format!("{}-{suffix}", set.name()), text(&set.spec["clusterName"]));
    let template = &set.spec["template"];
    let new = |kind, spec| {
        let mut object = Object::new(&set.sibling(kind, &name), spec);
        object.set_owner(set.as_controller());
        object.labelled(label::CLUSTER_NAME, cluster).labelled(SET_NAME, set.name())
    };
    let mut machine = new(Kind::Machine, template["spec"].clone());
    machine.spec["infrastructureRef"]["name"] = json!(name);
    machine.add_finalizer(MACHINE_FINALIZER);
    machine.metadata.managed_fields = applied_by(set);
    let mut infra = new(Kind::VSphereMachine, template["infrastructure"].clone());
    infra.set_owner(set.as_owner());
    if store.add(Scaler, infra).is_some() {
        store.add(Scaler, machine);
    }
}
