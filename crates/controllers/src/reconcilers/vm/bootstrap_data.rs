//! Whether a VM keeps its bootstrap data, which holds the cluster's keys, after its Node has joined. No I/O.

use capv_api::names::annotation::{ERASE_BOOTSTRAP_DATA, STAMP};
use capv_api::{VSphereCluster, VSphereMachine, VSphereVM};
use capv_runtime::Object;
use capv_vsphere::Vm;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BootstrapData {
    Erase,
    /// An annotation says so.
    Keep,
    /// We did not clone the VM, and taking it over changes nothing in it.
    Inherited,
}

/// The VSphereVM's annotation counts first, then its machine's, then its VSphereCluster's.
pub fn policy(
    object: &VSphereVM,
    machine: Option<&VSphereMachine>,
    infra: Option<&VSphereCluster>,
    vm: &Vm,
) -> BootstrapData {
    let name = ERASE_BOOTSTRAP_DATA;
    let values =
        [object.annotation(name), machine.and_then(|it| it.annotation(name)), infra.and_then(|it| it.annotation(name))];
    let asked = values.into_iter().flatten().find_map(|value| value.trim().to_ascii_lowercase().parse::<bool>().ok());
    match asked {
        Some(true) => BootstrapData::Erase,
        Some(false) => BootstrapData::Keep,
        // A template that was once our VM passes its stamp on, so a stamp alone does not show our clone.
        None if vm.stamp.is_some() && vm.stamp.as_deref() == object.annotation(STAMP) => BootstrapData::Erase,
        None => BootstrapData::Inherited,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    #[test]
    fn our_own_clones_are_erased_unless_an_annotation_says_false() {
        use BootstrapData::{Erase, Inherited, Keep};
        for (stamp, on_machine, on_cluster, expected) in [
            (Some("ours"), None, None, Erase),
            (Some("ours"), None, Some(" False\n"), Keep),
            (Some("ours"), Some("true"), Some("false"), Erase),
            (Some("ours"), Some("flase"), None, Erase),
            (None, None, None, Inherited),
            (Some("the template's"), None, None, Inherited),
            (None, None, Some("true"), Erase),
        ] {
            let annotated = |name: &str, value: Option<&str>| json!({"metadata": {"annotations": {name: value}}});
            let machine = object("m", annotated(ERASE_BOOTSTRAP_DATA, on_machine));
            let infra = object("c", annotated(ERASE_BOOTSTRAP_DATA, on_cluster));
            let vm = Vm { stamp: stamp.map(Into::into), ..Vm::default() };
            let found = policy(&object("m", annotated(STAMP, Some("ours"))), Some(&machine), Some(&infra), &vm);
            assert_eq!(found, expected, "{stamp:?} {on_machine:?} {on_cluster:?}");
        }
    }
}
