//! The IPAddressClaims of a VSphereVM: made before its VM boots, and held until that is destroyed.

mod addresses;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use addresses::{Lease, assign};
use capv_api::capi::{IPAddressClaim, IPAddressClaimSpec};
use capv_api::names::{finalizer, label};
use capv_api::{HasConditions, LegacyCondition, PoolRef, VSphereVM, VSphereVMStatus};
use capv_runtime::ownership::{Owner, Wanted, references};
use capv_runtime::{Key, Object, Result};

use crate::conditions::{self, Conditions};
use crate::reasons::claims;
use crate::world::CLAIMS_BY_VM;
use crate::{Hub, RESTORE_WINDOW};

/// The VSphereVM's name in a claim's, which is `<vm>-<device>-<pool>`.
pub fn vm_name(claim: &str) -> Option<&str> {
    let mut parts = claim.rsplitn(3, '-');
    let mut number = || parts.next().filter(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()));
    number().and(number())?;
    parts.next()
}

/// One address that a VM needs from a pool.
pub struct Need<'a> {
    pub device: usize,
    pub key: Key,
    pub pool: &'a PoolRef,
}

pub fn needs(vm: &VSphereVM) -> impl Iterator<Item = Need<'_>> {
    let name = vm.metadata.name.as_deref().unwrap_or_default();
    vm.spec.clone.network.devices.iter().enumerate().flat_map(move |(device, spec)| {
        let need = move |(at, pool)| Need { device, key: vm.sibling(&format!("{name}-{device}-{at}")), pool };
        spec.addresses_from_pools.iter().enumerate().map(need)
    })
}

/// Whether a claim that is named after the VM is really its.
pub fn belongs_to(claim: &IPAddressClaim, vm: &VSphereVM) -> bool {
    let clusters = claim.label(label::CLUSTER_NAME).zip(vm.label(label::CLUSTER_NAME));
    clusters.is_none_or(|(its, ours)| its == ours)
        && (claim.has_finalizer(finalizer::IP_CLAIM)
            || references(&claim.metadata).iter().any(|reference| Owner::plain(vm).is_named_by(reference))
            || needs(vm).any(|need| need.key == claim.key() && *need.pool == claim.spec.pool_ref))
}

/// Where a VM's claims stand.
pub enum Claims {
    /// The addresses of each device.
    Bound(Vec<Vec<Lease>>),
    /// Holds what is waited for.
    Pending(String),
    Broken(String),
}

/// The claims of one VM, beside the needs that they meet.
pub struct Held<'a> {
    hub: &'a Hub,
    vm: &'a VSphereVM,
    claims: Vec<(Need<'a>, Option<Arc<IPAddressClaim>>)>,
    created: bool,
}

impl<'a> Held<'a> {
    pub fn by(hub: &'a Hub, vm: &'a VSphereVM) -> Self {
        let claims = needs(vm).map(|need| (hub.world.claims.get(&need.key), need)).map(|(claim, need)| (need, claim));
        Self { hub, vm, claims: claims.collect(), created: false }
    }

    pub fn is_complete(&self) -> bool {
        self.claims.iter().all(|(_, claim)| claim.is_some())
    }

    /// How long a restore may still bring the missing claims of a VM that already has its addresses.
    /// A claim made before then could be given another address.
    pub fn awaited_for(&self) -> Option<Duration> {
        self.vm.younger_than(RESTORE_WINDOW).filter(|_| !self.is_complete())
    }

    pub async fn create_missing(&mut self) -> Result<()> {
        for (need, claim) in self.claims.iter_mut().filter(|(_, claim)| claim.is_none()) {
            let spec = IPAddressClaimSpec { cluster_name: None, pool_ref: need.pool.clone() };
            let mut new = IPAddressClaim::new(&need.key.name, spec);
            let cluster =
                self.vm.label(label::CLUSTER_NAME).map(|name| (label::CLUSTER_NAME.to_owned(), name.to_owned()));
            new.metadata.namespace = Some(need.key.namespace.clone());
            new.metadata.labels = Some(cluster.into_iter().chain(self.hub.filter_label()).collect::<BTreeMap<_, _>>());
            new.metadata.owner_references = Some(vec![Owner::plain(self.vm).reference]);
            new.metadata.finalizers = Some(vec![finalizer::IP_CLAIM.to_owned()]);
            *claim = Some(self.hub.world.claims.create(&new).await?);
            self.created = true;
        }
        Ok(())
    }

    /// For a VM that has never been given an address: lets claims that are being deleted go, to be made anew.
    pub async fn drop_terminating(&mut self) -> Result<()> {
        for (_, claim) in &mut self.claims {
            if let Some(claim) = claim.take_if(|claim| claim.is_terminating() && belongs_to(claim, self.vm)) {
                release(self.hub, self.vm, &claim).await?;
            }
        }
        Ok(())
    }

    pub fn has_terminating(&self) -> bool {
        self.claims.iter().any(|(_, claim)| claim.as_ref().is_some_and(|claim| claim.is_terminating()))
    }

    /// Reads the addresses, and reports on them in `status`.
    pub fn resolve(&self, status: &mut VSphereVMStatus) -> Claims {
        let mut leases = vec![Vec::new(); self.vm.spec.clone.network.devices.len()];
        let mut pending = Vec::new();
        for (need, claim) in &self.claims {
            match self.lease(need, claim.as_deref()) {
                Ok(Some(lease)) => leases[need.device].push(lease),
                Ok(None) => pending.push(waiting_for(need, claim.as_deref())),
                Err(problem) => {
                    status.set(claims::NOT_FULFILLED, &problem);
                    return Claims::Broken(problem);
                }
            }
        }
        let message = pending.join("; ");
        self.report(status, &message);
        if pending.is_empty() { Claims::Bound(leases) } else { Claims::Pending(message) }
    }

    fn lease(&self, need: &Need<'_>, claim: Option<&IPAddressClaim>) -> Result<Option<Lease>, String> {
        let Some(claim) = claim else { return Ok(None) };
        let name = &need.key.name;
        if !belongs_to(claim, self.vm) {
            return Err(format!("IPAddressClaim {name} exists and belongs to something else"));
        }
        if claim.spec.pool_ref != *need.pool {
            let (device, wanted, actual) = (need.device, &need.pool.name, &claim.spec.pool_ref.name);
            return Err(format!(
                "spec.network.devices[{device}].addressesFromPools names pool {wanted}, but IPAddressClaim {name} is from \
                 pool {actual}; delete the claim to have it made anew"
            ));
        }
        let bound = claim.status.as_ref().and_then(|status| status.address_ref.as_ref());
        let address = bound.and_then(|address| self.hub.world.addresses.get(&claim.sibling(&address.name)));
        address.map(|address| Lease::of(&address)).transpose()
    }

    fn report(&self, status: &mut VSphereVMStatus, pending: &str) {
        let statuses = || self.claims.iter().map(|(_, claim)| claim.as_ref().and_then(|claim| claim.status.as_ref()));
        let ready: Option<Vec<_>> =
            statuses().map(|status| status?.conditions().iter().find(|it| it.type_ == "Ready")).collect();
        let any = |value: &str| ready.iter().flatten().any(|condition| condition.status == value);
        let reason = match (pending.is_empty(), ready.as_ref().is_some_and(|ready| !ready.is_empty())) {
            (_, true) if any("False") => claims::ISSUES,
            (_, true) if any("Unknown") => claims::UNKNOWN,
            (true, true) => claims::ALL_READY,
            (true, false) => claims::FULFILLED,
            (false, _) if self.created => claims::BEING_CREATED,
            (false, _) => claims::WAITING,
        };
        status.set(reason, pending);

        let legacy: Option<Vec<_>> = statuses().map(|status| status?.get_legacy("Ready")).collect();
        let worst = conditions::worst(legacy.iter().flatten().copied()).filter(|worst| worst.status != "True");
        if self.claims.is_empty() {
            status.remove_legacy(&claims::ASPECT);
        } else if let Some((worst, name)) = worst.zip(claims::ASPECT.legacy) {
            let at = legacy.iter().flatten().position(|condition| *condition == worst).unwrap_or_default();
            let mut reason = format!(
                "{} @ IPAddressClaim/{}",
                worst.reason.as_deref().unwrap_or_default(),
                self.claims[at].0.key.name
            );
            reason.truncate(reason.floor_char_boundary(256));
            status.put_legacy(name, LegacyCondition { reason: Some(reason), ..worst.clone() });
        }
    }
}

/// Names the pool, and gives its reason if it has one.
fn waiting_for(need: &Need<'_>, claim: Option<&IPAddressClaim>) -> String {
    let (name, PoolRef { kind, name: pool, .. }) = (&need.key.name, need.pool);
    let Some(claim) = claim else { return format!("IPAddressClaim {name} for {kind} {pool} does not exist yet") };
    let why = claim.status.as_ref().and_then(|status| {
        let ready = status.conditions().iter().find(|it| it.type_ == "Ready" && it.status != "True");
        let legacy = status.get_legacy("Ready").filter(|it| it.status != "True");
        let legacy = legacy.map(|it| (it.reason.clone().unwrap_or_default(), it.message.clone().unwrap_or_default()));
        let (reason, message) = ready.map(|it| (it.reason.clone(), it.message.clone())).or(legacy)?;
        Some(if message.is_empty() { format!(": {reason}") } else { format!(": {reason}: {message}") })
    });
    format!("IPAddressClaim {name} waits for an address from {kind} {pool}{}", why.unwrap_or_default())
}

/// Whether the VM has claims, or should have.
pub fn has_any(hub: &Hub, vm: &VSphereVM) -> bool {
    let key = vm.key();
    needs(vm).next().is_some() || !hub.world.claims.find(&CLAIMS_BY_VM, &[&key.namespace, &key.name]).is_empty()
}

/// Leaves the VM's claims to the garbage collector, which deletes them once the VSphereVM is gone.
pub async fn release_all(hub: &Hub, vm: &VSphereVM) -> Result<()> {
    // The cache may not have seen a claim that an earlier leader made.
    for need in needs(vm).filter(|need| hub.world.claims.get(&need.key).is_none()) {
        hub.world.claims.live(&need.key).await?;
    }
    let key = vm.key();
    for claim in hub.world.claims.find(&CLAIMS_BY_VM, &[&key.namespace, &key.name]) {
        if belongs_to(&claim, vm) {
            release(hub, vm, &claim).await?;
        }
    }
    Ok(())
}

async fn release(hub: &Hub, vm: &VSphereVM, claim: &Arc<IPAddressClaim>) -> Result<()> {
    let wanted = |_: &IPAddressClaim| Wanted {
        owners: vec![Owner::plain(vm)],
        former_finalizer: Some(finalizer::IP_CLAIM),
        ..Wanted::default()
    };
    hub.mender.mend(&hub.world.claims, claim, true, wanted).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claims_name_points_to_one_vm() {
        let names = ["web-0-0", "web-1-12-3", "web-0", "web-a-0", "web--0"].map(vm_name);
        assert_eq!(names, [Some("web"), Some("web-1"), None, None, None]);
    }
}
