//! Keeps each pool address with the VM that uses it. No I/O.

use std::collections::BTreeMap;

use capv_controllers::cache::claims::vm_name;

use super::state::{Live, Saved};
use crate::archive::{Id, Item, kind};

fn address(item: &Item) -> &str {
    item.text("/spec/address").unwrap_or_default()
}

/// Whether IPAM gave the claim another address than its VM has, as it does when a claim arrives before its IPAddress.
pub fn is_reallocated(wanted: &Item, present: &Item, saved: &Saved, live: &Live) -> bool {
    let vm = wanted.text("/spec/claimRef/name").and_then(vm_name).map(|it| wanted.id.sibling(kind::VSPHERE_VM, it));
    let Some(vm) = vm.filter(|_| wanted.id.is(kind::ADDRESS) && address(wanted) != address(present)) else {
        return false;
    };
    let saved_uuid = saved.items.get(&vm).and_then(|vm| vm.text("/spec/biosUUID"));
    let Some(vm) = live.staying(&vm) else { return true };
    let is_another_vm = vm.text("/spec/biosUUID").zip(saved_uuid).is_some_and(|(now, then)| now != then);
    let uses_it = vm.json["status"]["addresses"].as_array().into_iter().flatten().any(|it| it == address(present));
    !is_another_vm && !uses_it
}

/// One sentence for each address that would be created while another claim has it.
pub fn conflicts(saved: &Saved, live: &Live, is_created: impl Fn(&Id) -> bool) -> Vec<String> {
    let key = |item: &Item| {
        let pool = item.pool()?;
        let pool = saved.items.find(&pool).or(live.items.find(&pool)).map_or(pool.clone(), |found| found.id.clone());
        Some((pool, address(item).to_owned()))
    };
    let staying = live.items.of(kind::ADDRESS).filter(|item| !is_created(&item.id));
    let holders: BTreeMap<_, _> = staying.filter_map(|item| Some((key(item)?, &item.id))).collect();
    let conflict = |item: &Item| {
        let (id, address, holder) = (&item.id, address(item), holders.get(&key(item)?)?);
        Some(format!(
            "{id} had {address}, which the pool has since given to {holder}: delete the machine that has it now, or \
             take the machine that had it out of the file"
        ))
    };
    saved.items.of(kind::ADDRESS).filter(|item| is_created(&item.id)).filter_map(conflict).collect()
}
