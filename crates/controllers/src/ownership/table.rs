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
use capv_runtime::ownership::{Owner, StaleNote, Wanted, is_to, references};
use capv_runtime::reconcile::Gate;

use super::Ownership;
use crate::cache::indexes::ZONES_BY_FAILURE_DOMAIN;
use crate::cache::secret_users::{Users, is_linked, is_to_user};
use crate::cache::zones::{self, Whereabouts};
use crate::cache::{SecretMeta, claims, relatives};
use crate::status::conditions::Conditions;
use crate::status::reasons::vcenter;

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
    /// What may be written now. A pause lets through only what protects a VM: the finalizer, and the note of a stale owner.
    /// A Secret's label comes with its finalizer, since one that is not watched would never lose that again.
    pub fn allowed(self) -> Wanted {
        match self.gate {
            Gate::Open => self.wanted,
            Gate::Paused(_) => {
                let Wanted { finalizer, stale_note, mut labels, .. } = self.wanted;
                labels.retain(|(name, _)| *name == label::CREDENTIALS);
                Wanted { finalizer, stale_note, labels, ..Wanted::default() }
            }
            Gate::Ignored => Wanted::default(),
        }
    }
}

fn with(finalizer: &'static str, owners: impl IntoIterator<Item = Owner>) -> Wanted {
    Wanted { finalizer: Some(finalizer), owners: owners.into_iter().collect(), ..Wanted::default() }
}

/// The deletion hold must know of a stale reference, so it is noted in the same write that repairs it.
fn noting_stale_owner(object: &impl Object, mut wanted: Wanted) -> Wanted {
    let owners: Vec<Owner> = wanted.owners.iter().filter(|owner| owner.is_stale_in(object.meta())).cloned().collect();
    let uid = object.meta().uid.clone().filter(|_| !owners.is_empty());
    wanted.stale_note = uid.map(|uid| StaleNote { owners, annotation: (annotation::STALE_OWNER, uid) });
    wanted
}

/// Cluster API adds this reference once, and does not notice its loss. We leave the first one to it.
pub fn vsphere_cluster(Ownership { caches, .. }: &Ownership, infra: &VSphereCluster) -> Option<DesiredMetadata> {
    // One that has never had a Cluster has a status too, which says so.
    let has_logged_in =
        infra.status.as_ref().and_then(|it| it.get(&vcenter::TYPE)).is_some_and(|it| it.status != "Unknown");
    let established = infra.has_finalizer(finalizer::CLUSTER) || has_logged_in || relatives::is_provisioned(infra);
    let owned = references(&infra.metadata).iter().any(is_to::<Cluster>);
    let owner = caches.cluster_of_infra(infra).map(|cluster| match cluster.spec.topology {
        Some(_) => Owner::controller(&*cluster),
        None => Owner::plain(&*cluster),
    });
    let wanted = noting_stale_owner(infra, with(finalizer::CLUSTER, owner));
    (established || owned).then(|| DesiredMetadata { gate: caches.cluster_gate(infra), wanted, established })
}

/// Cluster API adds the first reference here too. An earlier write would conflict with its rewrite of managed fields.
pub fn vsphere_machine(Ownership { caches, .. }: &Ownership, machine: &VSphereMachine) -> Option<DesiredMetadata> {
    let has_vm = machine.spec.provider_id.is_some();
    let established = machine.has_finalizer(finalizer::MACHINE) || has_vm || machine.status.is_some();
    let present = references(&machine.metadata);
    if !established && !present.iter().any(is_to::<Machine>) {
        return None;
    }
    let owner = caches.machine_of(machine);
    let mut wanted = noting_stale_owner(machine, with(finalizer::MACHINE, owner.as_deref().map(Owner::controller)));
    // Old releases of CAPV made the VSphereCluster an owner.
    wanted.former_owners = present.iter().filter(|it| is_to::<VSphereCluster>(it)).cloned().collect();
    // A VM on another server could not be found once the Machine and the VSphereVM are lost.
    let whereabouts = owner.map_or(Whereabouts::Unknown, |owner| zones::whereabouts(caches, &owner));
    match &whereabouts {
        Whereabouts::Elsewhere(zone) => wanted.annotations.push((annotation::ZONE, zone.clone())),
        Whereabouts::Home => wanted.former_annotation = Some(annotation::ZONE),
        Whereabouts::Unknown => {}
    }
    if machine.annotation(annotation::STAMP).is_none() && !machine.is_terminating() {
        let vm = caches.vm_of(machine);
        let stamp = match vm.as_ref().and_then(|vm| vm.annotation(annotation::STAMP)) {
            Some(stamp) => Some(stamp.to_owned()),
            None if has_vm || vm.as_ref().is_some_and(|vm| vm.spec.bios_uuid.is_some()) => None,
            // Every backup that has the stamp is to have the zone too.
            None if vm.is_none() && whereabouts == Whereabouts::Unknown => None,
            None => machine.metadata.uid.clone(),
        };
        if vm.is_none() && !established {
            wanted.annotations.extend(machine.metadata.uid.clone().map(|uid| (annotation::NEVER_CLONED, uid)));
        }
        wanted.annotations.extend(stamp.map(|stamp| (annotation::STAMP, stamp)));
    }
    Some(DesiredMetadata { gate: caches.machine_gate(machine), wanted, established })
}

pub fn vsphere_vm(Ownership { caches, .. }: &Ownership, vm: &VSphereVM) -> Option<DesiredMetadata> {
    let machine = caches.vsphere_machine_of(vm);
    let mut wanted = noting_stale_owner(vm, with(finalizer::VM, machine.as_deref().map(Owner::plain)));
    if vm.annotation(annotation::STAMP).is_none() {
        let stamp = machine.as_ref().and_then(|machine| machine.annotation(annotation::STAMP));
        wanted.annotations.extend(stamp.map(|stamp| (annotation::STAMP, stamp.to_owned())));
    }
    Some(DesiredMetadata { gate: caches.vm_gate(vm), wanted, established: true })
}

pub fn ip_address_claim(Ownership { caches, .. }: &Ownership, claim: &IPAddressClaim) -> Option<DesiredMetadata> {
    let key = claim.sibling(claims::vm_name(claim.metadata.name.as_deref()?)?);
    let Some(vm) = caches.vms.get(&key) else {
        // Its VSphereVM was forced out, or a restore has yet to bring it. Either way the VM may be running.
        let exists = caches.vms.is_unreadable(&key) || caches.vms.is_left_out(&key);
        let is_left_behind = claim.has_finalizer(finalizer::IP_CLAIM) && !exists;
        let (gate, wanted) = (caches.claim_gate(claim), retained(claim));
        return is_left_behind.then_some(DesiredMetadata { gate, wanted, established: false });
    };
    let is_being_retained =
        vm.is_terminating() && claim.annotation(annotation::RETAINED_FOR) == vm.metadata.uid.as_deref();
    if !claims::belongs_to(claim, &vm) || is_being_retained {
        return None;
    }
    let mut wanted = with(finalizer::IP_CLAIM, [Owner::plain(&*vm)]);
    wanted.former_annotation = Some(annotation::RETAINED_FOR);
    // The last step of deleting a VSphereVM takes the finalizer off.
    wanted.finalizer.take_if(|_| vm.is_terminating());
    Some(DesiredMetadata { gate: caches.vm_gate(&vm), wanted, established: true })
}

/// The next step in keeping a claim for a VM that has no object. The owner reference comes off first, while the
/// finalizer still has the admission policy refuse the garbage collector. Without both, only a user deletes the claim.
pub fn retained(claim: &IPAddressClaim) -> Wanted {
    let former_owners: Vec<_> =
        references(&claim.metadata).iter().filter(|it| is_to::<VSphereVM>(it)).cloned().collect();
    let last_owner =
        former_owners.first().map(|owner| owner.uid.as_str()).or(claim.annotation(annotation::RETAINED_FOR));
    Wanted {
        annotations: vec![(annotation::RETAINED_FOR, last_owner.unwrap_or_default().to_owned())],
        former_finalizer: former_owners.is_empty().then_some(finalizer::IP_CLAIM),
        former_owners,
        ..Wanted::default()
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_a_pause_a_secret_gets_no_finalizer_without_the_label_that_has_it_watched() {
        let watched = (label::CREDENTIALS, "true".to_owned());
        let labels = vec![watched.clone(), (label::CLUSTER_NAME, "c".to_owned())];
        let wanted = Wanted { labels, ..with(finalizer::SECRET, None) };
        let allowed = DesiredMetadata { gate: Gate::Paused(String::new()), wanted, established: true }.allowed();
        assert_eq!((allowed.finalizer, allowed.labels), (Some(finalizer::SECRET), vec![watched]));
    }
}
