//! Which IPAddressClaims a VSphereVM needs, and which of the existing ones are its.

use capv_api::capi::IPAddressClaim;
use capv_api::names::{annotation, finalizer, label};
use capv_api::{PoolRef, VSphereVM};
use capv_runtime::ownership::{Owner, is_to, references};
use capv_runtime::{Key, Object};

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

/// Whether a claim shows that it was made for a VSphereVM, which need not exist any more.
pub fn is_ours(claim: &IPAddressClaim) -> bool {
    claim.has_finalizer(finalizer::IP_CLAIM)
        || claim.annotation(annotation::RETAINED_FOR).is_some()
        || references(&claim.metadata).iter().any(is_to::<VSphereVM>)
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
