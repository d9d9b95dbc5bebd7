//! Objects and empty caches for unit tests. Nothing here talks to a server.

use std::time::Duration;

use capv_api::capi::Machine;
use capv_api::names::{GROUP, label};
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::client::Kube;
use capv_runtime::metrics::Metrics;
use capv_runtime::signals::Signals;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cache::Caches;
use crate::{Concurrency, Settings};

pub const DELETED: &str = "2026-01-01T00:00:00Z";

pub struct Fixture {
    pub caches: Caches,
}

impl Fixture {
    pub fn new() -> Self {
        let concurrency =
            Concurrency { clusters: 1, machines: 1, vms: 1, identities: 1, zones: 1, workload_clusters: 1 };
        let settings = Settings {
            namespace: None,
            watch_filter: None,
            manager_namespace: "capv-system".into(),
            instance: "test".into(),
            credentials_file: "credentials.yaml".into(),
            sync_period: None,
            concurrency,
            anti_affinity: true,
            require_verified_tls: true,
            vcenter_task_limit: 1,
            vcenter_timeout: Duration::ZERO,
            missing_vm_grace: Duration::ZERO,
            takeover_delay: Duration::ZERO,
            api_rate: (1.0, 1),
        };
        let mut config = kube::Config::new("http://127.0.0.1:1".parse().unwrap());
        config.root_cert = Some(Vec::new());
        let kube = Kube::new(capv_runtime::connect(config).unwrap(), settings.api_rate, Metrics::default());
        Self { caches: Caches::new(&kube, &Signals::default(), &settings) }
    }
}

/// An object of cluster `c` in namespace `ns`, with `more` merged over it.
pub fn object<K: DeserializeOwned>(name: &str, more: Value) -> K {
    let mut object = json!({"metadata": {
        "namespace": "ns", "name": name, "uid": format!("uid-{name}"), "labels": {label::CLUSTER_NAME: "c"},
    }});
    json_patch::merge(&mut object, &more);
    serde_json::from_value(object).unwrap()
}

pub fn machine(name: &str, infra: &str) -> Machine {
    let infra = json!({"apiGroup": GROUP, "kind": "VSphereMachine", "name": infra});
    object(name, json!({"spec": {"clusterName": "c", "infrastructureRef": infra}}))
}

pub fn vsphere_machine(name: &str, more: Value) -> VSphereMachine {
    object(name, more)
}

pub fn vm(name: &str, more: Value) -> VSphereVM {
    object(name, more)
}
