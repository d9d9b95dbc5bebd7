//! VSphereMachineTemplate: says how large its machines are, so that an autoscaler can scale up from none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use capv_api::{Architecture, CloneSpec, NodeInfo, Quantity, VSphereMachineTemplate, VSphereMachineTemplateStatus};
use capv_runtime::client::Part;
use capv_runtime::queue::{Next, Queue, Work};
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object, Result, patch};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Context;
use crate::cache::Caches;

const NVIDIA: i32 = 0x10de;
/// After a refusal no template is written for this long, since all would be refused alike.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(300);

pub fn queue(Context { caches, .. }: &Context) -> Queue {
    let queue =
        Queue::new("vspheremachinetemplate", 1, Templates { caches: caches.clone(), refused: Mutex::new(None) });
    let waker = queue.waker();
    caches.templates.listen(move |template| waker.wake(template.key()));
    queue
}

struct Templates {
    caches: Arc<Caches>,
    /// CAPV's CRD has no status, and its role no right to write one.
    refused: Mutex<Option<Instant>>,
}

impl Work for Templates {
    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(async {
            let templates = &self.caches.templates;
            let Some(template) = templates.get(key) else { return Ok(Next::Forget) };
            if self.refused.lock().is_some_and(|at| at.elapsed() < PAUSE_AFTER_REFUSAL)
                || self.caches.template_gate(&template) != Gate::Open
            {
                return Ok(Next::OnChange);
            }
            let change = |current: &VSphereMachineTemplate| {
                let status = described(&current.spec.template.spec.clone, current.status.as_ref());
                Ok(patch::field("status", &current.status, &Some(status)))
            };
            match templates.edit(&template, Part::Status, change).await {
                Err(refusal) if refusal.is_denied() || refusal.code() == Some(404) => {
                    if self.refused.lock().replace(Instant::now()).is_none() {
                        tracing::warn!("scaling from zero needs the CRDs and role of capv-rs: {refusal}");
                    }
                }
                written => drop(written?),
            }
            Ok(Next::OnChange)
        })
    }
}

/// Resources of other names, which someone else has added, are kept.
fn described(spec: &CloneSpec, before: Option<&VSphereMachineTemplateStatus>) -> VSphereMachineTemplateStatus {
    let mut capacity: BTreeMap<_, _> = before.map(|status| status.capacity.clone()).unwrap_or_default();
    let gpus = spec.pci_devices.iter().filter(|it| it.vgpu_profile.is_some() || it.vendor_id == Some(NVIDIA)).count();
    let mut put = |name: &str, amount: String| capacity.insert(name.to_owned(), Quantity::String(amount));
    put("cpu", spec.num_cpus.unwrap_or_default().max(capv_vsphere::LEAST_CPUS).to_string());
    put("memory", format!("{}Mi", spec.memory_mib.filter(|mib| *mib > 0).unwrap_or(capv_vsphere::DEFAULT_MEMORY_MIB)));
    if gpus > 0 {
        put("nvidia.com/gpu", gpus.to_string());
    }
    let node_info = NodeInfo {
        architecture: before.and_then(|status| status.node_info.architecture).or(Some(Architecture::Amd64)),
        operating_system: Some(if spec.is_windows() { "windows" } else { "linux" }.to_owned()),
    };
    VSphereMachineTemplateStatus { capacity, node_info }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn status(spec: Value, before: Value) -> Value {
        json!(described(&serde_json::from_value(spec).unwrap(), Some(&serde_json::from_value(before).unwrap())))
    }

    #[test]
    fn an_empty_spec_has_the_size_of_its_clones() {
        let expected = json!({
            "capacity": {"cpu": "2", "memory": "2048Mi"}, "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux"},
        });
        assert_eq!(status(json!({}), json!({})), expected);
    }

    #[test]
    fn gpus_are_counted_and_what_only_the_user_knows_is_kept() {
        let devices =
            json!([{"vGPUProfile": "grid"}, {"vendorId": 4318, "deviceId": 1}, {"vendorId": 1, "deviceId": 1}]);
        let spec = json!({"numCPUs": 8, "memoryMiB": 16384, "os": "Windows", "pciDevices": devices});
        let before = json!({"capacity": {"cpu": "1", "pods": "50"}, "nodeInfo": {"architecture": "arm64"}});
        let expected = json!({
            "capacity": {"cpu": "8", "memory": "16384Mi", "nvidia.com/gpu": "2", "pods": "50"},
            "nodeInfo": {"architecture": "arm64", "operatingSystem": "windows"},
        });
        assert_eq!(status(spec, before), expected);
    }
}
