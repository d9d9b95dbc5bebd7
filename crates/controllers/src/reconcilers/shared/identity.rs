//! Whose VM is it? No I/O.
//!
//! A UUID or a stamp only finds a VM, since manifests get copied and backups are restored beside a live original.
//! The answer is in vCenter, which all contenders share: the owner record in the VM's `extraConfig`.

use std::sync::Arc;

use capv_api::names::annotation;
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::{Key, Object};
use capv_vsphere::{MoRef, OwnerRecord, Vm};

use crate::cache::relatives;

/// Who asks for a VM, and what they know of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VmIdentity {
    /// Of the VSphereVM.
    pub key: Key,
    pub cluster: String,
    pub uid: String,
    /// `uid` is that of a live object. A tombstone's is only text, which a tenant can write.
    pub uid_is_live: bool,
    /// From the status: the VM that this very object has been in charge of.
    pub vm_ref: Option<MoRef>,
    pub stamp: Option<String>,
    pub bios_uuid: Option<String>,
    /// Of the VM that the object, or the one that it was restored from, last had.
    pub instance_uuid: Option<String>,
    /// The instance UUID of a VM that the user says is this object's.
    pub take_over: Option<String>,
}

/// From the strongest tie to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    InCharge,
    /// It is this machine's, and another object may be in charge: after a restore or a move, or beside a copy.
    Contested,
    /// Made in vSphere from this machine's VM, or that VM restored there.
    Copy,
    /// The object points to it, but it is another machine's, or nobody's.
    Foreign,
    Unrelated,
}

fn same(ours: Option<&String>, its: &str) -> Option<bool> {
    ours.filter(|_| !its.is_empty()).map(|ours| ours.eq_ignore_ascii_case(its))
}

impl VmIdentity {
    pub fn of(object: &VSphereVM, machine: Option<&VSphereMachine>, cluster: Option<&Key>) -> Self {
        let noted = |name| object.annotation(name).or(machine.and_then(|it| it.annotation(name))).map(str::to_owned);
        Self {
            key: object.key(),
            cluster: cluster.map(|key| key.name.clone()).unwrap_or_default(),
            uid: object.metadata.uid.clone().unwrap_or_default(),
            uid_is_live: true,
            vm_ref: object.status.as_ref().and_then(|status| status.vm_ref.as_ref()?.parse().ok()),
            stamp: noted(annotation::STAMP),
            bios_uuid: object.spec.bios_uuid.as_deref().or(machine.and_then(relatives::bios_uuid)).map(str::to_owned),
            instance_uuid: noted(annotation::INSTANCE_UUID),
            take_over: object.annotation(annotation::TAKE_OVER).map(|uuid| uuid.trim().to_owned()),
        }
    }

    /// The record that puts this object in charge of the VM with this instance UUID.
    pub fn record(&self, instance_uuid: &str) -> OwnerRecord {
        let Self { key, cluster, uid, .. } = self.clone();
        OwnerRecord { namespace: key.namespace, cluster, name: key.name, uid, instance_uuid: instance_uuid.to_owned() }
    }

    /// What replaces the stamp if that was copied. The VM of an object that is restored from before then has it.
    pub fn next_stamp(&self) -> Option<String> {
        self.stamp.as_ref().map(|stamp| relatives::own_stamp(&self.key, stamp))
    }

    pub fn has_next_stamp(&self, vm: &Vm) -> bool {
        vm.stamp.is_some() && vm.stamp == self.next_stamp()
    }

    pub fn is_told_to_take(&self, vm: &Vm) -> bool {
        same(self.take_over.as_ref(), &vm.instance_uuid) == Some(true)
    }

    pub fn judge(&self, vm: &Vm) -> Verdict {
        let bios = same(self.bios_uuid.as_ref(), &vm.bios_uuid);
        let instance = same(self.instance_uuid.as_ref(), &vm.instance_uuid);
        let its_stamp = vm.stamp.as_deref().unwrap_or_default();
        let stamp = same(self.stamp.as_ref(), its_stamp).map(|is_same| is_same || self.has_next_stamp(vm));
        let was_cloned_for_us = self.uid_is_live && same(Some(&self.uid), &vm.instance_uuid) == Some(true);
        let is_pointed_to =
            was_cloned_for_us || self.is_told_to_take(vm) || [bios, instance, stamp].contains(&Some(true));
        // A BIOS UUID can come again with a VM's name.
        let is_successor = instance == Some(false) && stamp == Some(false) && !self.is_told_to_take(vm);
        // A copied machine keeps its stamp if the original has no VM to show that it is a copy.
        let shares_only_a_stamp = bios == Some(false) && instance != Some(true) && !self.is_told_to_take(vm);
        let anothers = if shares_only_a_stamp { Verdict::Unrelated } else { Verdict::Foreign };
        let names_us = |record: &OwnerRecord| Key::new(&record.namespace, &record.name) == self.key;
        let is_own = |record: &OwnerRecord| record.instance_uuid.eq_ignore_ascii_case(&vm.instance_uuid);

        // A clone inherits its template's record, which says nothing about the clone.
        let record = vm.owner.as_ref().filter(|record| is_own(record) || (names_us(record) && !was_cloned_for_us));
        match record {
            _ if vm.is_template => Verdict::Unrelated,
            Some(record) if names_us(record) && record.uid == self.uid => match is_own(record) {
                // Its take-over has crossed the owner's refusal.
                true if vm.refused.contains(&self.uid) => Verdict::Contested,
                true => Verdict::InCharge,
                false => Verdict::Copy,
            },
            None if was_cloned_for_us || self.has_been_in_charge_of(vm, bios, instance) => Verdict::InCharge,
            _ if !is_pointed_to || is_successor => Verdict::Unrelated,
            Some(record) if !is_own(record) => Verdict::Copy,
            Some(record) if names_us(record) => Verdict::Contested,
            Some(_) => anothers,
            None if !self.is_named_by(vm, stamp) => anothers,
            None if instance.unwrap_or(self.vm_ref.is_none() && bios != Some(false)) => Verdict::Contested,
            None => Verdict::Copy,
        }
    }

    /// Another vCenter, or one restored from its backup, can give the same reference to another VM.
    fn has_been_in_charge_of(&self, vm: &Vm, bios: Option<bool>, instance: Option<bool>) -> bool {
        self.vm_ref.as_ref() == Some(&vm.moref) && instance.or(bios).unwrap_or(vm.name == self.key.name)
    }

    /// For a VM without a record. One that is half built has no guest metadata yet.
    fn is_named_by(&self, vm: &Vm, stamp: Option<bool>) -> bool {
        match vm.metadata_hostname() {
            Some(hostname) => hostname == self.key.name,
            None => stamp == Some(true) && vm.name == self.key.name,
        }
    }

    /// The VMs with the strongest tie to the object: one, unless nothing tells them apart.
    pub fn choose(&self, vms: &[Arc<Vm>]) -> Vec<Arc<Vm>> {
        let rank = |vm: &Vm| {
            let verdict = self.judge(vm);
            let was_ours = same(self.instance_uuid.as_ref(), &vm.instance_uuid) == Some(true);
            let is_ref = self.vm_ref.as_ref() == Some(&vm.moref);
            (
                verdict != Verdict::InCharge,
                !self.is_told_to_take(vm),
                verdict,
                !is_ref,
                !was_ours,
                vm.name != self.key.name,
            )
        };
        let related = || vms.iter().filter(|vm| self.judge(vm) != Verdict::Unrelated);
        let best = related().map(|vm| rank(vm)).min();
        related().filter(|vm| Some(rank(vm)) == best).cloned().collect()
    }
}

#[cfg(test)]
pub mod samples {
    use super::*;

    /// The object that `ours` was cloned for.
    pub fn original() -> VmIdentity {
        VmIdentity {
            key: Key::new("ns", "web"),
            cluster: "c".into(),
            uid: "first".into(),
            uid_is_live: true,
            vm_ref: Some(MoRef::vm("vm-1")),
            stamp: Some("stamp".into()),
            bios_uuid: Some("bios".into()),
            instance_uuid: Some("first".into()),
            take_over: None,
        }
    }

    pub fn restored() -> VmIdentity {
        VmIdentity { uid: "second".into(), vm_ref: None, ..original() }
    }

    pub fn ours() -> Vm {
        Vm {
            moref: MoRef::vm("vm-1"),
            name: "web".into(),
            bios_uuid: "bios".into(),
            instance_uuid: "first".into(),
            stamp: Some("stamp".into()),
            owner: Some(original().record("first")),
            metadata: Some("instance-id: \"web\"\nlocal-hostname: \"web\"\n".into()),
            accessible: true,
            ..Vm::default()
        }
    }

    pub fn copy() -> Vm {
        Vm { moref: MoRef::vm("vm-2"), instance_uuid: "copy".into(), ..ours() }
    }
}

#[cfg(test)]
mod tests {
    use super::samples::*;
    use super::*;

    #[test]
    fn the_record_decides_and_marks_only_find() {
        use Verdict::*;
        let capvs = Vm { owner: None, stamp: None, ..ours() };
        let capvs_copy = Vm { owner: None, stamp: None, ..copy() };
        let from_capv = VmIdentity { stamp: None, instance_uuid: None, ..restored() };
        let moved_by_capv = VmIdentity { vm_ref: Some(MoRef::vm("vm-1")), ..from_capv.clone() };
        let named = |namespace, name| VmIdentity { key: Key::new(namespace, name), ..restored() };
        let forged_tombstone = VmIdentity { uid: "first".into(), uid_is_live: false, ..named("other", "web") };
        let other = Vm { bios_uuid: "b".into(), instance_uuid: "i".into(), ..capvs.clone() };
        let successor = Vm { stamp: Some("new".into()), owner: Some(restored().record("copy")), ..copy() };
        for (case, identity, vm, expected) in [
            ("our clone", original(), ours(), InCharge),
            (
                "renamed, with a new BIOS UUID",
                original(),
                Vm { name: "x".into(), bios_uuid: "x".into(), ..ours() },
                InCharge,
            ),
            ("made a template", original(), Vm { is_template: true, ..ours() }, Unrelated),
            ("a copy of it", original(), copy(), Copy),
            ("taken over meanwhile", original(), Vm { owner: Some(restored().record("first")), ..ours() }, Contested),
            ("refused while taking over", original(), Vm { refused: vec!["first".into()], ..ours() }, Contested),
            ("its BIOS UUID used again", original(), successor, Unrelated),
            ("restored", restored(), ours(), Contested),
            ("restored, and only a copy left", restored(), copy(), Copy),
            (
                "restored from before the clone ended",
                VmIdentity { bios_uuid: None, instance_uuid: None, ..restored() },
                ours(),
                Contested,
            ),
            (
                "a namesake's",
                VmIdentity { stamp: Some("s".into()), bios_uuid: None, instance_uuid: None, ..restored() },
                ours(),
                Unrelated,
            ),
            ("copied under another name", named("ns", "lab"), ours(), Foreign),
            ("copied to another namespace", named("other", "web"), ours(), Foreign),
            (
                "a copy that has a VM of its own",
                VmIdentity { bios_uuid: Some("b".into()), instance_uuid: Some("i".into()), ..named("ns", "lab") },
                ours(),
                Unrelated,
            ),
            ("cloned by CAPV", original(), capvs.clone(), InCharge),
            ("cloned by CAPV from our VM", original(), Vm { owner: Some(restored().record("x")), ..ours() }, InCharge),
            ("moved by CAPV", moved_by_capv.clone(), capvs.clone(), InCharge),
            ("its reference used again", moved_by_capv.clone(), other, Unrelated),
            ("a copy of CAPV's", moved_by_capv, capvs_copy, Copy),
            ("CAPV's, restored", from_capv.clone(), capvs.clone(), Contested),
            ("nobody's, by its BIOS UUID", from_capv, Vm { metadata: None, ..capvs.clone() }, Foreign),
            ("half built by 2.0, restored", restored(), Vm { owner: None, metadata: None, ..ours() }, Contested),
            ("a forged tombstone", forged_tombstone.clone(), ours(), Foreign),
            ("a forged tombstone, no record", forged_tombstone, Vm { metadata: None, ..capvs }, Foreign),
        ] {
            assert_eq!(identity.judge(&vm), expected, "{case}");
        }
    }

    #[test]
    fn a_copy_is_ignored_beside_the_original() {
        let twin = Vm { moref: MoRef::vm("vm-3"), ..ours() };
        let told = VmIdentity { take_over: Some("COPY".into()), ..restored() };
        for (identity, vms, expected) in [
            (original(), vec![copy(), ours()], vec!["vm-1"]),
            (restored(), vec![copy(), ours()], vec!["vm-1"]),
            (told, vec![copy(), ours()], vec!["vm-2"]),
            (original(), vec![twin.clone(), ours()], vec!["vm-1"]),
            (restored(), vec![twin, ours()], vec!["vm-3", "vm-1"]),
        ] {
            let chosen = identity.choose(&vms.into_iter().map(Arc::new).collect::<Vec<_>>());
            assert_eq!(chosen.iter().map(|vm| vm.moref.id.as_str()).collect::<Vec<_>>(), expected);
        }
    }
}
