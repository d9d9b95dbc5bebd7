//! The IPAddressClaims of a VSphereVM: made before its VM boots, and kept until that is destroyed.

mod addresses;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use addresses::{PoolAddress, assign};
use capv_api::capi::{IPAddressClaim, IPAddressClaimSpec};
use capv_api::names::annotation::RETAINED_FOR;
use capv_api::names::{finalizer, label};
use capv_api::{HasConditions, LegacyCondition, PoolRef, VSphereVM, VSphereVMStatus};
use capv_runtime::ownership::{Owner, Wanted};
use capv_runtime::{Object, Result, clock};

use crate::cache::Caches;
use crate::cache::claims::{Need, belongs_to, needs};
use crate::cache::indexes::CLAIMS_BY_VM;
use crate::cache::relatives::RESTORE_WINDOW;
use crate::ownership::{Ownership, table};
use crate::status::conditions::{self, Conditions};
use crate::status::reasons::claims;

/// Where a VM's claims stand.
pub enum Claims {
    /// The addresses of each device.
    Bound(Vec<Vec<PoolAddress>>),
    /// Holds what is waited for.
    Pending(String),
    Broken(String),
}

/// The claims of one VM, beside the needs that they meet.
pub struct VmClaims<'a> {
    ownership: &'a Ownership,
    vm: &'a VSphereVM,
    claims: Vec<(Need<'a>, Option<Arc<IPAddressClaim>>)>,
    created: bool,
}

impl<'a> VmClaims<'a> {
    pub fn of(ownership: &'a Ownership, vm: &'a VSphereVM) -> Self {
        let claims =
            needs(vm).map(|need| (ownership.caches.claims.get(&need.key), need)).map(|(claim, need)| (need, claim));
        Self { ownership, vm, claims: claims.collect(), created: false }
    }

    pub fn is_complete(&self) -> bool {
        self.claims.iter().all(|(_, claim)| claim.is_some())
    }

    /// How long a restore may still bring the missing claims of a VM that already has its addresses.
    /// A claim made before then could be given another address.
    pub fn awaited_for(&self) -> Option<Duration> {
        self.vm.younger_than(RESTORE_WINDOW, clock::now()).filter(|_| !self.is_complete())
    }

    pub async fn create_missing(&mut self) -> Result<()> {
        for (need, claim) in self.claims.iter_mut().filter(|(_, claim)| claim.is_none()) {
            let spec = IPAddressClaimSpec { cluster_name: None, pool_ref: need.pool.clone() };
            let mut new = IPAddressClaim::new(&need.key.name, spec);
            let cluster =
                self.vm.label(label::CLUSTER_NAME).map(|name| (label::CLUSTER_NAME.to_owned(), name.to_owned()));
            new.metadata.namespace = Some(need.key.namespace.clone());
            new.metadata.labels =
                Some(cluster.into_iter().chain(self.ownership.caches.filter_label()).collect::<BTreeMap<_, _>>());
            new.metadata.owner_references = Some(vec![Owner::plain(self.vm).reference]);
            new.metadata.finalizers = Some(vec![finalizer::IP_CLAIM.to_owned()]);
            *claim = Some(self.ownership.caches.claims.create(&new).await?);
            self.created = true;
        }
        Ok(())
    }

    /// Lets claims that are being deleted go, to be made anew.
    pub async fn drop_terminating(&mut self) -> Result<()> {
        for (_, claim) in &mut self.claims {
            if let Some(claim) = claim.take_if(|claim| claim.is_terminating() && belongs_to(claim, self.vm)) {
                release(self.ownership, self.vm, &claim).await?;
            }
        }
        Ok(())
    }

    pub fn has_terminating(&self) -> bool {
        self.claims
            .iter()
            .any(|(_, claim)| claim.as_ref().is_some_and(|claim| claim.is_terminating() && belongs_to(claim, self.vm)))
    }

    /// Reads the addresses, and reports on them in `status`.
    pub fn resolve(&self, status: &mut VSphereVMStatus) -> Claims {
        let mut addresses = vec![Vec::new(); self.vm.spec.clone.network.devices.len()];
        let mut pending = Vec::new();
        for (need, claim) in &self.claims {
            match self.address(need, claim.as_deref()) {
                Ok(Some(address)) => addresses[need.device].push(address),
                Ok(None) => pending.push(waiting_for(need, claim.as_deref())),
                Err(problem) => {
                    status.set(claims::NOT_FULFILLED, &problem);
                    return Claims::Broken(problem);
                }
            }
        }
        let message = pending.join("; ");
        self.report(status, &message);
        if pending.is_empty() { Claims::Bound(addresses) } else { Claims::Pending(message) }
    }

    fn address(&self, need: &Need<'_>, claim: Option<&IPAddressClaim>) -> Result<Option<PoolAddress>, String> {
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
        let address = bound.and_then(|address| self.ownership.caches.addresses.get(&claim.sibling(&address.name)));
        address.map(|address| PoolAddress::of(&address)).transpose()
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
            status.remove_legacy(&claims::TYPE);
        } else if let Some((worst, name)) = worst.zip(claims::TYPE.legacy) {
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
pub fn has_any(caches: &Caches, vm: &VSphereVM) -> bool {
    let key = vm.key();
    needs(vm).next().is_some() || !caches.claims.find(&CLAIMS_BY_VM, &[&key.namespace, &key.name]).is_empty()
}

/// Leaves the VM's claims to the garbage collector, which deletes them once the VSphereVM is gone.
pub async fn release_all(ownership: &Ownership, vm: &VSphereVM) -> Result<()> {
    for claim in all_of(&ownership.caches, vm).await? {
        release(ownership, vm, &claim).await?;
    }
    Ok(())
}

/// Keeps the claims of a VM that outlives its object, so that its addresses stay taken.
pub async fn retain_all(ownership: &Ownership, vm: &VSphereVM) -> Result<()> {
    let caches = &ownership.caches;
    let wanted = |claim: &IPAddressClaim| {
        let annotations = vec![(RETAINED_FOR, vm.metadata.uid.clone().unwrap_or_default())];
        Wanted { annotations, ..table::retained(claim) }
    };
    for claim in all_of(caches, vm).await? {
        // The owner reference comes off in one write, and the finalizer in the next.
        let unowned = ownership.repair.apply(&caches.claims, &claim, false, wanted).await?;
        ownership.repair.apply(&caches.claims, &unowned, false, wanted).await?;
    }
    Ok(())
}

async fn all_of(caches: &Caches, vm: &VSphereVM) -> Result<Vec<Arc<IPAddressClaim>>> {
    // The cache may not have seen a claim that an earlier leader made.
    for need in needs(vm).filter(|need| caches.claims.get(&need.key).is_none()) {
        caches.claims.live(&need.key).await?;
    }
    let key = vm.key();
    let mut claims = caches.claims.find(&CLAIMS_BY_VM, &[&key.namespace, &key.name]);
    claims.retain(|claim| belongs_to(claim, vm));
    Ok(claims)
}

async fn release(ownership: &Ownership, vm: &VSphereVM, claim: &Arc<IPAddressClaim>) -> Result<()> {
    let wanted = |_: &IPAddressClaim| Wanted {
        owners: vec![Owner::plain(vm)],
        former_finalizer: Some(finalizer::IP_CLAIM),
        ..Wanted::default()
    };
    ownership.repair.apply(&ownership.caches.claims, claim, true, wanted).await.map(drop)
}
