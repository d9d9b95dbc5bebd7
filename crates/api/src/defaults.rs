//! The defaults that admission applies. The reconcilers apply them too, so as not to depend on the webhooks.

use crate::{PowerOffMode, VSphereDeploymentZoneSpec, VSphereMachineSpec, VSphereMachineTemplateSpec, VSphereVMSpec};

pub(crate) const DATACENTER: &str = "*";
pub(crate) const OS: &str = "Linux";

pub fn machine(spec: &mut VSphereMachineSpec) {
    fill(&mut spec.clone.datacenter, DATACENTER);
}

pub fn vm(spec: &mut VSphereVMSpec) {
    fill(&mut spec.clone.os, OS);
}

pub fn zone(spec: &mut VSphereDeploymentZoneSpec) {
    spec.control_plane.get_or_insert(true);
}

/// Only for a topology dry run. A template made through v1beta1 carries this default, and would otherwise look
/// changed and roll every machine.
pub fn machine_template_dry_run(spec: &mut VSphereMachineTemplateSpec) {
    spec.template.spec.power.power_off_mode.get_or_insert(PowerOffMode::Hard);
}

fn fill(field: &mut Option<String>, default: &str) {
    if field.as_deref().is_none_or(str::is_empty) {
        *field = Some(default.to_owned());
    }
}
