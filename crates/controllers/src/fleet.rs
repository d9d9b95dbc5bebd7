//! Counts the machines and clusters by their state. It reads the caches at each scrape, so no count can go stale.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use capv_api::VSphereClusterStatus;
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

use crate::cache::Caches;
use crate::metrics::label;
use crate::reconcilers::cluster;
use crate::status::conditions::Conditions;
use crate::status::reasons::{node, provisioned, vcenter};

pub struct Fleet(pub Arc<Caches>);

/// By namespace, cluster and reason.
#[derive(Default)]
struct Counts(BTreeMap<[(&'static str, String); 3], i64>);

impl Counts {
    fn add(&mut self, object: &impl Object, cluster: Option<Key>, reason: &str) {
        let (namespace, cluster) = (object.key().namespace, cluster.map(|key| key.name).unwrap_or_default());
        let labels = [label("namespace", &namespace), label("cluster", &cluster), label("reason", reason)];
        *self.0.entry(labels).or_default() += 1;
    }

    fn encode(&self, encoder: &mut DescriptorEncoder<'_>, name: &str, help: &str) -> fmt::Result {
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
        self.0.iter().try_for_each(|(labels, count)| family.encode_family(labels)?.encode_gauge(count))
    }
}

impl Collector for Fleet {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let caches = &self.0;
        let [mut machines, mut without_node, mut clusters] = <[Counts; 3]>::default();
        for machine in caches.vsphere_machines.all().iter().filter(|it| caches.machine_gate(it) != Gate::Ignored) {
            let cluster = caches.cluster_key_of_machine(machine);
            let [vm, node] = [&provisioned::TYPE, &node::TYPE].map(|it| machine.status.as_ref()?.get(it));
            machines.add(&**machine, cluster.clone(), vm.map_or(provisioned::NOT_YET_REPORTED.name, |it| &it.reason));
            if let Some(node) = node.filter(|it| it.status != "True" && vm.is_some_and(|vm| vm.status == "True")) {
                without_node.add(&**machine, cluster, &node.reason);
            }
        }
        for infra in caches.vsphere_clusters.all().iter().filter(|it| caches.cluster_gate(it) != Gate::Ignored) {
            let reason = infra.status.as_ref().and_then(cluster_reason).unwrap_or(provisioned::NOT_YET_REPORTED.name);
            clusters.add(&**infra, caches.cluster_key_of_infra(infra), reason);
        }
        machines.encode(
            &mut encoder,
            "capv_machines",
            "VSphereMachines, by the reason of VirtualMachineProvisioned",
        )?;
        without_node.encode(&mut encoder, "capv_machines_without_node", "Machines whose VM runs and has no Node")?;
        clusters.encode(&mut encoder, "capv_clusters", "VSphereClusters, by what keeps them from being Ready")
    }
}

fn cluster_reason(status: &VSphereClusterStatus) -> Option<&str> {
    status.get(&vcenter::TYPE)?;
    let mut inputs = cluster::SUMMARY.inputs.iter().filter_map(|(input, _)| status.get(input));
    Some(inputs.find(|it| cluster::SUMMARY.counts(it)).map_or("Ready", |it| &it.reason))
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Fleet")
    }
}
