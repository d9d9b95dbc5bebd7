//! The metrics that are about vSphere and machines. The runtime has its own.

use std::time::Duration;

use capv_runtime::Object;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone)]
pub struct Metrics {
    calls: Family<Labels<3>, Counter>,
    call_seconds: Family<Labels<1>, Histogram>,
    tasks: Family<Labels<1>, Gauge>,
    provisioning: Histogram,
    pub held_vms: Gauge,
}

/// A server's name comes from users, and the encoder does not escape label values.
fn server_label(server: &str) -> (&'static str, String) {
    ("server", server.replace(|it: char| !it.is_ascii_graphic() || it == '"' || it == '\\', "_"))
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let all = Self {
            calls: Family::default(),
            call_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 3.0, 9))),
            tasks: Family::default(),
            provisioning: Histogram::new(exponential_buckets(2.0, 2.0, 11)),
            held_vms: Gauge::default(),
        };
        registry.register("capv_vcenter_calls", "Calls to vCenter", all.calls.clone());
        registry.register(
            "capv_vcenter_call_seconds",
            "Length of calls to vCenter, waits aside",
            all.call_seconds.clone(),
        );
        registry.register("capv_vcenter_tasks", "Tasks of ours that run on vCenter", all.tasks.clone());
        registry.register(
            "capv_provisioning_seconds",
            "From a VSphereMachine's creation to its VM running",
            all.provisioning.clone(),
        );
        registry.register("capv_held_vms", "VMs whose deletion is held", all.held_vms.clone());
        all
    }

    pub fn vcenter_call(&self, server: &str, method: &str, ok: bool, took: Duration) {
        let result = if ok { "success" } else { "error" };
        self.calls
            .get_or_create(&[server_label(server), ("method", method.to_owned()), ("result", result.to_owned())])
            .inc();
        if method != "WaitForUpdatesEx" {
            self.call_seconds.get_or_create(&[server_label(server)]).observe(took.as_secs_f64());
        }
    }

    pub fn vcenter_tasks(&self, server: &str, running: usize) {
        self.tasks.get_or_create(&[server_label(server)]).set(running as i64);
    }

    pub fn provisioned(&self, machine: &impl Object, now: jiff::Timestamp) {
        if let Some(created) = &machine.meta().creation_timestamp {
            self.provisioning.observe(now.duration_since(created.0).as_secs_f64().max(0.0));
        }
    }
}
