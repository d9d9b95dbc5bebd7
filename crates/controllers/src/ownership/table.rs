//! For each kind, the owner references, finalizer and marks that an object should have. No I/O.
//!
//! A row is evaluated again whenever anything that it read changes, so the rows also decide what wakes a repair.
//! The sets are exactly CAPV's, because Cluster API's own resilience checks compare them.

use std::sync::Arc;

use capv_api::capi::{Cluster, IPAddressClaim, Machine};
use capv_api::names::{annotation, finalizer, label};
use capv_api::{
    VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachine, VSphereVM,
};
use capv_runtime::Object;
use capv_runtime::ownership::{Owner, Wanted, is_to, references};
use capv_runtime::reconcile::Gate;

use super::Ownership;
use crate::cache::indexes::ZONES_BY_FAILURE_DOMAIN;
use crate::cache::secret_users::{Users, is_linked, is_to_user};
use crate::cache::{SecretMeta, claims, relatives};

/// A row of the table. It gives `None` for an object that is not ours, or not yet.
pub type Row<K> = fn(&Ownership, &K) -> Option<DesiredMetadata>;

/// What the table says about one object.
pub struct DesiredMetadata {
    pub gate: Gate,
    pub wanted: Wanted,
    /// The object has been set up before, so adding what it lacks counts as a repair.
    pub established: bool,
}

impl DesiredMetadata {
    /// What may be written now. A pause lets only the finalizer through.
    pub fn allowed(self) -> Wanted {
        match self.gate {
            Gate::Open => self.wanted,
            Gate::Paused(_) => Wanted { finalizer: self.wanted.finalizer, ..Wanted::default() },
            Gate::Ignored => Wanted::default(),
        }
    }
}

fn with(finalizer: &'static str, owners: impl IntoIterator<Item = Owner>) -> Wanted {
    Wanted { finalizer: Some(finalizer), owners: owners.into_iter().collect(), ..Wanted::default() }
}

/// Cluster API adds this reference once, and does not notice its loss. We leave the first one to it.
pub fn vsphere_cluster(Ownership { caches, .. }: &Ownership, infra: &VSphereCluster) -> Option<DesiredMetadata> {
    let established = infra.has_finalizer(finalizer::CLUSTER) || infra.status.is_some();
    let owned = references(&infra.metadata).iter().any(is_to::<Cluster>);
    let owner = caches.cluster_of_infra(infra).map(|cluster| match cluster.spec.topology {
        Some(_) => Owner::controller(&*cluster),
        None => Owner::plain(&*cluster),
    });
    let wanted = with(finalizer::CLUSTER, owner);
    (established || owned).then(|| DesiredMetadata { gate: caches.cluster_gate(infra), wanted, established })
}

/// Cluster API adds the first reference here too. An earlier write would conflict with its rewrite of managed fields.
pub fn vsphere_machine(
    Ownership { caches, stamps, .. }: &Ownership,
    machine: &VSphereMachine,
) -> Option<DesiredMetadata> {
    let has_vm = machine.spec.provider_id.is_some();
    let established = machine.has_finalizer(finalizer::MACHINE) || has_vm || machine.status.is_some();
    let present = references(&machine.metadata);
    if !established && !present.iter().any(is_to::<Machine>) {
        return None;
    }
    let mut wanted = with(finalizer::MACHINE, caches.machine_of(machine).map(|owner| Owner::controller(&*owner)));
    // Old releases of CAPV made the VSphereCluster an owner.
    wanted.former_owners = present.iter().filter(|it| is_to::<VSphereCluster>(it)).cloned().collect();
    if machine.annotation(annotation::STAMP).is_none() && !machine.is_terminating() {
        let vm = caches.vm_of(machine);
        let stamp = match vm.as_ref().and_then(|vm| vm.annotation(annotation::STAMP)) {
            Some(stamp) => Some(stamp.to_owned()),
            None if has_vm || vm.as_ref().is_some_and(|vm| vm.spec.bios_uuid.is_some()) => None,
            None => Some(stamps.issue(machine, vm.is_none() && !established)),
        };
        wanted.annotations.extend(stamp.map(|stamp| (annotation::STAMP, stamp)));
    }
    Some(DesiredMetadata { gate: caches.machine_gate(machine), wanted, established })
}

pub fn vsphere_vm(Ownership { caches, .. }: &Ownership, vm: &VSphereVM) -> Option<DesiredMetadata> {
    let machine = caches.vsphere_machine_of(vm);
    let owner = machine.as_deref().map(Owner::plain);
    let mut wanted = with(finalizer::VM, owner.clone());
    if vm.annotation(annotation::STAMP).is_none() {
        let stamp = machine.as_ref().and_then(|machine| machine.annotation(annotation::STAMP));
        wanted.annotations.extend(stamp.map(|stamp| (annotation::STAMP, stamp.to_owned())));
    }
    // The deletion hold needs to know of a bad reference, so it is noted in the write that repairs it. A reference
    // to a machine that is not in the cache may be fine.
    let unowned = match owner {
        Some(owner) => !owner.owns(&vm.metadata),
        None => !references(&vm.metadata).iter().any(is_to::<VSphereMachine>),
    };
    if unowned && !relatives::has_been_ready(vm) {
        wanted.annotations.extend(vm.metadata.uid.clone().map(|uid| (annotation::ARRIVED_UNOWNED, uid)));
    }
    Some(DesiredMetadata { gate: caches.vm_gate(vm), wanted, established: true })
}

pub fn ip_address_claim(Ownership { caches, .. }: &Ownership, claim: &IPAddressClaim) -> Option<DesiredMetadata> {
    let vm = caches.vms.get(&claim.sibling(claims::vm_name(claim.metadata.name.as_deref()?)?))?;
    let mut wanted = with(finalizer::IP_CLAIM, [Owner::plain(&*vm)]);
    // The last step of deleting a VSphereVM takes the finalizer off.
    wanted.finalizer.take_if(|_| vm.is_terminating());
    claims::belongs_to(claim, &vm).then(|| DesiredMetadata { gate: caches.vm_gate(&vm), wanted, established: true })
}

pub fn identity(ownership: &Ownership, identity: &VSphereClusterIdentity) -> Option<DesiredMetadata> {
    let caches = &ownership.caches;
    let key = caches.secret_of_identity(identity);
    let secret = caches.credential_secrets.of(&key.namespace).get(&key);
    let mut wanted = with(finalizer::IDENTITY, None);
    wanted.annotations.extend(inherited_servers(ownership, identity, secret.as_deref()));
    Some(DesiredMetadata { gate: caches.own_gate(identity), wanted, established: identity.status.is_some() })
}

fn inherited_servers(
    ownership: &Ownership,
    identity: &VSphereClusterIdentity,
    secret: Option<&SecretMeta>,
) -> Option<(&'static str, String)> {
    Some((annotation::INHERITED_SERVERS, ownership.accounts.inherited.of_identity(identity, secret)?))
}

pub fn zone(Ownership { caches, .. }: &Ownership, zone: &VSphereDeploymentZone) -> Option<DesiredMetadata> {
    let wanted = with(finalizer::ZONE, None);
    Some(DesiredMetadata { gate: caches.own_gate(zone), wanted, established: zone.status.is_some() })
}

pub fn failure_domain(Ownership { caches, .. }: &Ownership, domain: &VSphereFailureDomain) -> Option<DesiredMetadata> {
    let mut zones = caches.zones.find(&ZONES_BY_FAILURE_DOMAIN, &[domain.metadata.name.as_deref()?]);
    zones.retain(|zone| !zone.is_terminating() && caches.own_gate(&**zone) == Gate::Open);
    let established = zones.iter().all(|zone| zone.status.as_ref().is_some_and(|status| status.ready.is_some()));
    let wanted = Wanted { owners: zones.iter().map(|zone| Owner::plain(&**zone)).collect(), ..Wanted::default() };
    Some(DesiredMetadata { gate: Gate::Open, wanted, established })
}

/// A Secret that is named as a login. One that holds none was named by mistake, and must not go with its user.
pub fn login_secret(ownership: &Ownership, secret: &SecretMeta, holds_login: bool) -> Option<DesiredMetadata> {
    let mut wanted = Wanted { labels: vec![(label::CREDENTIALS, "true".to_owned())], ..with(finalizer::SECRET, None) };
    let users: Vec<User> = match ownership.caches.users(secret) {
        Users::Identity(user) => {
            wanted.annotations.extend(inherited_servers(ownership, &user, Some(secret)));
            let ready = user.status.as_ref().is_some_and(|status| status.ready == Some(true));
            User::of(secret, &*user, identity(ownership, &user), ready).into_iter().collect()
        }
        Users::Clusters(clusters) => {
            let user = |infra: &Arc<VSphereCluster>| {
                User::of(secret, &**infra, vsphere_cluster(ownership, infra), relatives::is_provisioned(infra))
            };
            clusters.iter().filter_map(user).collect()
        }
    };
    let active = || users.iter().filter(|user| user.gate == Gate::Open);
    let gate = active().next().or(users.first())?.gate.clone();
    wanted.owners.extend(active().map(|user| user.owner.clone()));
    let established = users.iter().all(|user| user.established);
    Some(DesiredMetadata { gate, wanted: if holds_login { wanted } else { disowned(secret) }, established })
}

/// Takes everything off a Secret that makes it ours.
pub fn disowned(secret: &SecretMeta) -> Wanted {
    Wanted {
        former_owners: references(&secret.metadata).iter().filter(|it| is_to_user(it)).cloned().collect(),
        former_finalizer: Some(finalizer::SECRET),
        former_label: Some(label::CREDENTIALS),
        ..Wanted::default()
    }
}

/// Whether a login Secret was made for the cluster or identity with one of these names, and so is deleted with it.
pub fn is_deleted_with(secret: &SecretMeta, names: &[&str]) -> bool {
    secret.label(label::DELETE_WITH_CLUSTER) == Some("true")
        || secret.metadata.name.as_deref().is_some_and(|name| names.contains(&name))
}

/// A VSphereCluster or identity that uses a Secret.
struct User {
    owner: Owner,
    gate: Gate,
    established: bool,
}

impl User {
    /// `None` if `user` is being deleted and has released the Secret, or is not ours.
    fn of(secret: &SecretMeta, user: &impl Object, row: Option<DesiredMetadata>, established: bool) -> Option<Self> {
        let gate = row?.gate;
        let counts = gate != Gate::Ignored && (!user.is_terminating() || is_linked(secret, user));
        counts.then(|| Self { owner: Owner::plain(user), gate, established })
    }
}
