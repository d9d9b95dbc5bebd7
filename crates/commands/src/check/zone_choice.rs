//! Which zones the Machines and MachineDeployments have chosen for a VSphereMachine or a template.

use std::collections::{HashMap, HashSet};

use capv_api::capi::{Machine, MachineDeployment};
use capv_runtime::Result;
use serde_json::Value;

use super::sources::Sources;
use super::subject::{Subject, at, text};

/// Where `infrastructureRef` is in a Machine or Cluster, a MachineDeployment, and a control plane in v1beta2 and v1beta1.
pub const SPECS: [&str; 4] = ["spec", "spec.template.spec", "spec.machineTemplate.spec", "spec.machineTemplate"];

/// The `failureDomain` of each user in one namespace, by the kind and name that it refers to. An empty one is unset.
#[derive(Default)]
pub struct ZoneChoices(HashMap<(String, String), HashSet<String>>);

impl ZoneChoices {
    pub async fn read(sources: &Sources<'_>, namespace: &str) -> Result<Self> {
        let mut choices = Self::default();
        let given =
            ["MachineSet", "KubeadmControlPlane"].into_iter().flat_map(|kind| sources.given_in(kind, namespace));
        given.for_each(|subject| choices.add(&subject.value));
        for all in [sources.values::<Machine>(namespace).await?, sources.values::<MachineDeployment>(namespace).await?]
        {
            all.iter().for_each(|object| choices.add(object));
        }
        Ok(choices)
    }

    fn add(&mut self, object: &Value) {
        for spec in SPECS.map(|path| at(object, path)) {
            let named = |field: &str| text(&spec["infrastructureRef"][field]).to_owned();
            self.0.entry((named("kind"), named("name"))).or_default().insert(text(&spec["failureDomain"]).to_owned());
        }
    }

    /// False only if the subject has users, and each of them has chosen another zone.
    pub fn may_go_to(&self, subject: &Subject, zone: &str) -> bool {
        if let Some(origin) = &subject.origin {
            return origin.zone.as_ref().is_none_or(|chosen| chosen == zone);
        }
        let chosen = self.0.get(&(subject.kind.clone(), subject.key.name.clone()));
        chosen.is_none_or(|zones| zones.contains(zone) || zones.contains(""))
    }
}
