//! Which zones the Machines and MachineDeployments have chosen for a VSphereMachine or a template.

use std::collections::{HashMap, HashSet};

use capv_api::capi::{Machine, MachineDeployment};
use capv_runtime::Result;
use kube::Resource;
use serde_json::Value;

use super::sources::Sources;
use super::subject::Subject;

const USERS: [&str; 4] = ["Machine", "MachineSet", "MachineDeployment", "KubeadmControlPlane"];

/// The `failureDomain` of each user in one namespace, by the kind and name that it refers to. An empty one is unset.
#[derive(Default)]
pub struct ZoneChoices(HashMap<(String, String), HashSet<String>>);

impl ZoneChoices {
    pub async fn read(sources: &Sources<'_>, namespace: &str) -> Result<Self> {
        let (mut choices, mut given) = (Self::default(), HashSet::new());
        for subject in USERS.iter().flat_map(|kind| sources.given_in(kind, namespace)) {
            given.insert((subject.kind.as_str(), subject.key.name.as_str()));
            choices.add(&subject.value);
        }
        let Some(kube) = sources.kube else { return Ok(choices) };
        for (kind, path) in [
            (Machine::kind(&()), Machine::url_path(&(), Some(namespace))),
            (MachineDeployment::kind(&()), MachineDeployment::url_path(&(), Some(namespace))),
        ] {
            let live = match kube.list_path(&path, None).await {
                Err(error) if error.is_denied() => continue,
                live => live?,
            };
            for object in live.iter().filter(|it| !given.contains(&(&*kind, text(&it["metadata"]["name"])))) {
                choices.add(object);
            }
        }
        Ok(choices)
    }

    /// The places are those of a Machine, a MachineDeployment, and a control plane in v1beta2 and v1beta1.
    fn add(&mut self, object: &Value) {
        let places = ["/spec", "/spec/template/spec", "/spec/machineTemplate/spec", "/spec/machineTemplate"];
        for spec in places.iter().filter_map(|place| object.pointer(place)) {
            let named = |field: &str| text(&spec["infrastructureRef"][field]).to_owned();
            self.0.entry((named("kind"), named("name"))).or_default().insert(text(&spec["failureDomain"]).to_owned());
        }
    }

    /// False only if the subject has users, and each of them has chosen another zone.
    pub fn may_go_to(&self, subject: &Subject, zone: &str) -> bool {
        let chosen = self.0.get(&(subject.kind.clone(), subject.key.name.clone()));
        chosen.is_none_or(|zones| zones.contains(zone) || zones.contains(""))
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
