//! Decides which VM, if any, is an object's. A name alone never does. No I/O.

use std::sync::Arc;

use capv_vsphere::{MoRef, Vm};

/// What an object knows of its VM.
#[derive(Clone, Debug, Default)]
pub struct VmIdentity {
    pub bios_uuid: Option<String>,
    /// The object's UID, which a VM cloned for it has as its instance UUID.
    pub uid: String,
    /// The instance UUID of the VM that it, or the object that it was restored from, was last bound to.
    pub instance_uuid: Option<String>,
    pub moref: Option<MoRef>,
    pub stamp: Option<String>,
    /// Another object has the same stamp, as when a manifest was copied with its annotations.
    pub stamp_is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proven,
    /// Ours unless another VM looks as much so.
    Likely,
    /// Ours if it also has the object's name and folder. Elsewhere it is a copy.
    IfInPlace,
    Foreign,
}

#[derive(Debug, PartialEq)]
pub enum Choice {
    One(Arc<Vm>),
    Nothing,
    Several(Vec<Arc<Vm>>),
}

impl VmIdentity {
    pub fn judge(&self, vm: &Vm) -> Verdict {
        let is = |ours: Option<&String>, its: &str| ours.map(|ours| ours.eq_ignore_ascii_case(its));
        let bios = is(self.bios_uuid.as_ref(), &vm.bios_uuid);
        let stamp = vm.stamp.as_ref().and_then(|its| is(self.stamp.as_ref(), its));
        if vm.is_template || bios == Some(false) {
            return Verdict::Foreign;
        }
        if !self.uid.is_empty() && self.uid.eq_ignore_ascii_case(&vm.instance_uuid) {
            return Verdict::Proven;
        }
        match (bios, stamp) {
            (Some(true), _) if is(self.instance_uuid.as_ref(), &vm.instance_uuid) == Some(true) => Verdict::Proven,
            // We have never had a VM, so it was a user who gave this one's BIOS UUID, to adopt it.
            (Some(true), Some(false)) if self.instance_uuid.is_none() && self.moref.is_none() => Verdict::IfInPlace,
            (_, Some(false)) | (None, None) => Verdict::Foreign,
            (None, _) if self.stamp_is_shared => Verdict::IfInPlace,
            (None, _) => Verdict::Likely,
            _ if self.moref.as_ref() == Some(&vm.moref) => Verdict::Proven,
            // We knew our VM, and this is another with its BIOS UUID: a copy, or ours registered anew.
            _ if self.instance_uuid.is_some() || self.moref.is_some() => Verdict::IfInPlace,
            _ => Verdict::Likely,
        }
    }

    /// Whether [`choose`](Self::choose) needs to be told which VM is in place.
    pub fn needs_place(&self, vms: &[Arc<Vm>]) -> bool {
        let verdicts: Vec<_> = vms.iter().map(|vm| self.judge(vm)).filter(|it| *it != Verdict::Foreign).collect();
        verdicts.len() > 1 || verdicts.contains(&Verdict::IfInPlace)
    }

    /// `in_place` is the VM that has the object's name and folder.
    pub fn choose(&self, vms: &[Arc<Vm>], in_place: Option<&MoRef>) -> Choice {
        let is_in_place = |vm: &Vm| Some(&vm.moref) == in_place;
        let plausible = |vm: &&Arc<Vm>| match self.judge(vm) {
            Verdict::Proven | Verdict::Likely => true,
            Verdict::IfInPlace => is_in_place(vm),
            Verdict::Foreign => false,
        };
        let mut left: Vec<Arc<Vm>> = vms.iter().filter(plausible).cloned().collect();
        let tie_breakers: [&dyn Fn(&Vm) -> bool; 4] = [
            &|vm| self.judge(vm) == Verdict::Proven,
            &|vm| self.moref.as_ref() == Some(&vm.moref),
            &|vm| vm.stamp.is_some() && vm.stamp == self.stamp,
            &is_in_place,
        ];
        for tells in tie_breakers {
            if left.iter().any(|vm| tells(vm)) {
                left.retain(|vm| tells(vm));
            }
        }
        match &left[..] {
            [] => Choice::Nothing,
            [only] => Choice::One(only.clone()),
            _ => Choice::Several(left),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vm(id: &str, bios: &str, instance: &str, stamp: Option<&str>) -> Arc<Vm> {
        let (bios_uuid, instance_uuid, stamp) = (bios.into(), instance.into(), stamp.map(Into::into));
        Arc::new(Vm { moref: MoRef::vm(id), bios_uuid, instance_uuid, stamp, ..Vm::default() })
    }

    fn chosen(identity: &VmIdentity, vms: &[&Arc<Vm>], in_place: Option<&str>) -> String {
        let vms: Vec<_> = vms.iter().copied().cloned().collect();
        let in_place = in_place.map(MoRef::vm).filter(|_| identity.needs_place(&vms));
        match identity.choose(&vms, in_place.as_ref()) {
            Choice::One(vm) => vm.moref.id.clone(),
            Choice::Nothing => "nothing".into(),
            Choice::Several(_) => "several".into(),
        }
    }

    #[test]
    fn tells_our_vm_from_namesakes_and_copies() {
        let ours = vm("ours", "bios", "first-uid", Some("stamp"));
        let copy = vm("copy", "bios", "other", Some("stamp"));
        let capvs = vm("capvs", "bios", "first-uid", None);
        let namesake = vm("namesake", "unrelated", "other", None);
        let successor = vm("successor", "bios", "other", Some("another stamp"));
        let template = Arc::new(Vm { is_template: true, ..(*ours).clone() });

        let cloning = VmIdentity { uid: "first-uid".into(), stamp: Some("stamp".into()), ..VmIdentity::default() };
        let restored_early = VmIdentity { uid: "new-uid".into(), ..cloning.clone() };
        let copied_manifest = VmIdentity { stamp_is_shared: true, ..restored_early.clone() };
        let restored_capv =
            VmIdentity { uid: "new-uid".into(), bios_uuid: Some("BIOS".into()), ..VmIdentity::default() };
        let restored = VmIdentity {
            instance_uuid: Some("first-uid".into()),
            stamp: Some("stamp".into()),
            ..restored_capv.clone()
        };
        let bound_capv = VmIdentity { moref: Some(MoRef::vm("capvs")), ..restored_capv.clone() };

        let adopting = VmIdentity { instance_uuid: None, ..restored.clone() };
        let adopted = VmIdentity { instance_uuid: Some("other".into()), ..restored.clone() };

        for (case, identity, vms, in_place, expected) in [
            ("our clone", &cloning, vec![&ours], None, "ours"),
            ("CAPV's clone for this object", &cloning, vec![&capvs], None, "capvs"),
            ("a namesake", &cloning, vec![&namesake], Some("namesake"), "nothing"),
            ("turned into a template", &cloning, vec![&template], None, "nothing"),
            ("renamed, by its stamp", &restored_early, vec![&ours], None, "ours"),
            ("unstamped, by name", &restored_early, vec![&capvs], Some("capvs"), "nothing"),
            ("a stamped copy, ours in place", &restored_early, vec![&copy, &ours], Some("ours"), "ours"),
            ("a stamped copy, neither in place", &restored_early, vec![&copy, &ours], None, "several"),
            ("the VM of the manifest that was copied", &copied_manifest, vec![&ours], None, "nothing"),
            ("by BIOS UUID", &restored_capv, vec![&capvs], None, "capvs"),
            ("twins", &restored_capv, vec![&capvs, &copy], None, "several"),
            ("renamed, a copy in its place", &restored, vec![&copy, &ours], Some("copy"), "ours"),
            ("destroyed, a copy left", &restored, vec![&copy], None, "nothing"),
            ("CAPV's destroyed, a copy left", &bound_capv, vec![&copy], None, "nothing"),
            ("registered anew", &restored, vec![&copy], Some("copy"), "copy"),
            ("adopted by its BIOS UUID", &adopting, vec![&successor], Some("successor"), "successor"),
            ("adopted, then renamed", &adopted, vec![&successor], None, "successor"),
            ("the BIOS UUID reused", &restored, vec![&successor], Some("successor"), "nothing"),
        ] {
            assert_eq!(chosen(identity, &vms, in_place), expected, "{case}");
        }
    }
}
