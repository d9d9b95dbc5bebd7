//! The one table of owners and finalizers. Repairs derive from it, and so do the watches that set them off:
//! a row is looked at again whenever anything that it read changes.
//!
//! The sets are exactly CAPV's, because Cluster API's own resilience checks compare them. The row of credential
//! Secrets is in `secret`, since those are reached from their users and not from a watch.

mod mending;
mod secret;

use capv_api::capi::IPAddressClaim;
use capv_api::names::{annotation, finalizer};
use capv_api::{
    VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachine, VSphereVM,
};
use capv_runtime::Object;
use capv_runtime::cache::Cache;
use capv_runtime::ownership::{Owner, Wanted, is_to, references};
use capv_runtime::reconcile::Gate;
pub use mending::queues;
pub use secret::rule as credential_secret;

use crate::world::{World, ZONES_BY_FAILURE_DOMAIN};
use crate::{Hub, ip_claims, links};

/// One kind of dependant.
pub struct Row<K: 'static> {
    /// Names its queue in logs and metrics.
    pub name: &'static str,
    pub cache: fn(&World) -> &Cache<K>,
    /// `None` for an object that is not ours, or not yet.
    pub rule: fn(&Hub, &K) -> Option<Ruling>,
}

/// What the table says about one object.
pub struct Ruling {
    pub gate: Gate,
    pub wanted: Wanted,
    /// It has been whole before, so whatever it lacks is damage.
    pub established: bool,
}

impl Ruling {
    /// What may be written now. A pause lets only the finalizer through.
    pub fn allowed(self) -> Wanted {
        match self.gate {
            Gate::Open => self.wanted,
            Gate::Paused(_) => Wanted { finalizer: self.wanted.finalizer, ..Wanted::default() },
            Gate::Ignored => Wanted::default(),
        }
    }
}

fn held_by(finalizer: &'static str, owners: impl IntoIterator<Item = Owner>) -> Wanted {
    Wanted { finalizer: Some(finalizer), owners: owners.into_iter().collect(), ..Wanted::default() }
}

/// Core makes this link, but nothing wakes it once the link is gone. We leave the first one to core.
pub const VSPHERE_CLUSTER: Row<VSphereCluster> = Row {
    name: "vspherecluster-ownership",
    cache: |world| &world.vsphere_clusters,
    rule: |hub, infra| {
        let established = infra.has_finalizer(finalizer::CLUSTER) || infra.status.is_some();
        let owned = references(&infra.metadata).iter().any(is_to::<capv_api::capi::Cluster>);
        let owner = hub.world.cluster_of_infra(infra).map(|cluster| match cluster.spec.topology {
            Some(_) => Owner::controller(&*cluster),
            None => Owner::plain(&*cluster),
        });
        let wanted = held_by(finalizer::CLUSTER, owner);
        (established || owned).then(|| Ruling { gate: hub.cluster_gate(infra), wanted, established })
    },
};

/// Core's link too. A write before core has made it would conflict with core's fixing of managed fields.
pub const VSPHERE_MACHINE: Row<VSphereMachine> = Row {
    name: "vspheremachine-ownership",
    cache: |world| &world.vsphere_machines,
    rule: |hub, machine| {
        let has_vm = machine.spec.provider_id.is_some();
        let established = machine.has_finalizer(finalizer::MACHINE) || has_vm || machine.status.is_some();
        let present = references(&machine.metadata);
        if !established && !present.iter().any(is_to::<capv_api::capi::Machine>) {
            return None;
        }
        let owner = hub.world.machine_of(machine).map(|owner| Owner::controller(&*owner));
        let mut wanted = held_by(finalizer::MACHINE, owner);
        // Old releases of CAPV made the VSphereCluster an owner.
        wanted.former_owners = present.iter().filter(|it| is_to::<VSphereCluster>(it)).cloned().collect();
        if machine.annotation(annotation::STAMP).is_none() && !machine.is_terminating() {
            let vm = hub.world.vm_of(machine);
            let stamp = match vm.as_ref().and_then(|vm| vm.annotation(annotation::STAMP)) {
                Some(stamp) => Some(stamp.to_owned()),
                None if has_vm || vm.as_ref().is_some_and(|vm| vm.spec.bios_uuid.is_some()) => None,
                None => Some(hub.newborn.mint(machine, vm.is_none() && !established)),
            };
            wanted.annotations.extend(stamp.map(|stamp| (annotation::STAMP, stamp)));
        }
        Some(Ruling { gate: hub.machine_gate(machine), wanted, established })
    },
};

pub const VSPHERE_VM: Row<VSphereVM> = Row {
    name: "vspherevm-ownership",
    cache: |world| &world.vms,
    rule: |hub, vm| {
        let machine = hub.world.vsphere_machine_of(vm);
        let owner = machine.as_deref().map(Owner::plain);
        let mut wanted = held_by(finalizer::VM, owner.clone());
        if vm.annotation(annotation::STAMP).is_none() {
            let stamp = machine.as_ref().and_then(|machine| machine.annotation(annotation::STAMP));
            wanted.annotations.extend(stamp.map(|stamp| (annotation::STAMP, stamp.to_owned())));
        }
        // The repair would wipe out the evidence that the hold needs. An owner that the cache merely lacks is none.
        let unowned = match owner {
            Some(owner) => !owner.owns(&vm.metadata),
            None => !references(&vm.metadata).iter().any(is_to::<VSphereMachine>),
        };
        if unowned && !links::has_been_ready(vm) {
            wanted.annotations.extend(vm.metadata.uid.clone().map(|uid| (annotation::ARRIVED_UNOWNED, uid)));
        }
        Some(Ruling { gate: hub.vm_gate(vm), wanted, established: true })
    },
};

pub const IP_ADDRESS_CLAIM: Row<IPAddressClaim> = Row {
    name: "ipaddressclaim-ownership",
    cache: |world| &world.claims,
    rule: |hub, claim| {
        let vm = hub.world.vms.get(&claim.sibling(ip_claims::vm_name(claim.metadata.name.as_deref()?)?))?;
        let mut wanted = held_by(finalizer::IP_CLAIM, [Owner::plain(&*vm)]);
        // The last step of deleting a VSphereVM takes the finalizer off.
        wanted.finalizer.take_if(|_| vm.is_terminating());
        ip_claims::belongs_to(claim, &vm).then(|| Ruling { gate: hub.vm_gate(&vm), wanted, established: true })
    },
};

/// Whether a claim shows that it was made for a VSphereVM, which need not exist any more.
pub fn is_our_claim(claim: &IPAddressClaim) -> bool {
    claim.has_finalizer(finalizer::IP_CLAIM) || references(&claim.metadata).iter().any(is_to::<VSphereVM>)
}

pub const IDENTITY: Row<VSphereClusterIdentity> = Row {
    name: "vsphereclusteridentity-ownership",
    cache: |world| &world.identities,
    rule: |hub, identity| {
        let wanted = held_by(finalizer::IDENTITY, None);
        Some(Ruling { gate: hub.own_gate(identity), wanted, established: identity.status.is_some() })
    },
};

pub const ZONE: Row<VSphereDeploymentZone> = Row {
    name: "vspheredeploymentzone-ownership",
    cache: |world| &world.zones,
    rule: |hub, zone| {
        Some(Ruling {
            gate: hub.own_gate(zone),
            wanted: held_by(finalizer::ZONE, None),
            established: zone.status.is_some(),
        })
    },
};

pub const FAILURE_DOMAIN: Row<VSphereFailureDomain> = Row {
    name: "vspherefailuredomain-ownership",
    cache: |world| &world.failure_domains,
    rule: |hub, domain| {
        let mut zones = hub.world.zones.find(&ZONES_BY_FAILURE_DOMAIN, &[domain.metadata.name.as_deref()?]);
        zones.retain(|zone| !zone.is_terminating() && hub.own_gate(&**zone) == Gate::Open);
        let established = zones.iter().all(|zone| zone.status.as_ref().is_some_and(|status| status.ready.is_some()));
        let wanted = Wanted { owners: zones.iter().map(|zone| Owner::plain(&**zone)).collect(), ..Wanted::default() };
        Some(Ruling { gate: Gate::Open, wanted, established })
    },
};
