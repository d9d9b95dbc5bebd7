//! The metrics that are about vSphere and machines. The runtime has its own, and [`fleet`](crate::fleet) counts objects.

use std::time::Duration;

use capv_runtime::Object;
use capv_vsphere::{Error, Session};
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
    tasks_waiting: Family<Labels<1>, Gauge>,
    task_wait: Family<Labels<1>, Histogram>,
    certificate_expiry: Family<Labels<1>, Gauge>,
    provisioning: Histogram,
    phases: Family<Labels<2>, Histogram>,
    pub held_vms: Gauge,
    pub unknown_vms: Gauge,
}

/// Values come from users, and the encoder does not escape them.
pub fn label(name: &'static str, value: &str) -> (&'static str, String) {
    (name, value.replace(|it: char| !it.is_ascii_graphic() || it == '"' || it == '\\', "_"))
}

/// From half a second to over an hour.
fn long_histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.5, 2.0, 14))
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let all = Self {
            calls: Family::default(),
            call_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 3.0, 9))),
            tasks: Family::default(),
            tasks_waiting: Family::default(),
            task_wait: Family::new_with_constructor(long_histogram),
            certificate_expiry: Family::default(),
            provisioning: Histogram::new(exponential_buckets(2.0, 2.0, 11)),
            phases: Family::new_with_constructor(long_histogram),
            held_vms: Gauge::default(),
            unknown_vms: Gauge::default(),
        };
        registry.register("capv_vcenter_calls", "Calls to vCenter", all.calls.clone());
        registry.register(
            "capv_vcenter_call_seconds",
            "Length of calls to vCenter, waits aside",
            all.call_seconds.clone(),
        );
        registry.register("capv_vcenter_tasks", "Tasks of ours that run on vCenter", all.tasks.clone());
        registry.register("capv_vcenter_tasks_waiting", "Tasks that wait for a slot", all.tasks_waiting.clone());
        registry.register(
            "capv_vcenter_task_wait_seconds",
            "How long a task waited for its slot",
            all.task_wait.clone(),
        );
        registry.register(
            "capv_vcenter_certificate_expiry_timestamp_seconds",
            "When vCenter's certificate expires",
            all.certificate_expiry.clone(),
        );
        registry.register(
            "capv_provisioning_seconds",
            "From a VSphereMachine's creation to its VM running",
            all.provisioning.clone(),
        );
        registry.register(
            "capv_provisioning_phase_seconds",
            "Length of each phase of making a machine",
            all.phases.clone(),
        );
        registry.register("capv_held_vms", "VMs whose deletion is held", all.held_vms.clone());
        registry.register("capv_unknown_vms", "VMs of a cluster that have no object", all.unknown_vms.clone());
        all
    }

    pub fn vcenter_call(&self, server: &str, method: &str, failure: Option<&Error>, took: Duration) {
        let result = failure.map_or("success", Error::label);
        self.calls.get_or_create(&[label("server", server), label("method", method), label("result", result)]).inc();
        if method != "WaitForUpdatesEx" {
            self.call_seconds.get_or_create(&[label("server", server)]).observe(took.as_secs_f64());
        }
    }

    pub fn vcenter_tasks(&self, server: &str, running: usize, waiting: usize) {
        let labels = [label("server", server)];
        self.tasks.get_or_create(&labels).set(running as i64);
        self.tasks_waiting.get_or_create(&labels).set(waiting as i64);
    }

    pub fn task_started(&self, server: &str, waited: Duration) {
        self.task_wait.get_or_create(&[label("server", server)]).observe(waited.as_secs_f64());
    }

    pub fn certificate(&self, session: &Session) {
        if let Some(expiry) = session.certificate_expiry() {
            self.certificate_expiry.get_or_create(&[label("server", session.server())]).set(expiry);
        }
    }

    pub fn provisioned(&self, machine: &impl Object, now: jiff::Timestamp) {
        if let Some(created) = &machine.meta().creation_timestamp {
            self.provisioning.observe(now.duration_since(created.0).as_secs_f64().max(0.0));
        }
    }

    pub fn phase(&self, server: &str, phase: &str, seconds: f64) {
        self.phases.get_or_create(&[label("server", server), label("phase", phase)]).observe(seconds);
    }
}

/// Adds one to a gauge for as long as it exists.
pub struct Counted(Gauge);

impl Counted {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
