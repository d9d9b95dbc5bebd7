//! The runtime's metrics, under controller-runtime's names where the meaning is the same.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone)]
pub struct Metrics {
    passes: Family<Labels<2>, Counter>,
    errors: Family<Labels<1>, Counter>,
    panics: Family<Labels<1>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
    active: Family<Labels<1>, Gauge>,
    depth: Family<Labels<1>, Gauge>,
    api_calls: Family<Labels<2>, Counter>,
    synced: Family<Labels<1>, Gauge>,
    objects: Family<Labels<1>, Gauge>,
    repairs: Family<Labels<2>, Counter>,
}

pub(crate) struct CacheGauges {
    pub synced: Gauge,
    pub objects: Gauge,
}

pub(crate) struct QueueMetrics {
    name: &'static str,
    passes: Family<Labels<2>, Counter>,
    seconds: Histogram,
    pub errors: Counter,
    pub panics: Counter,
    pub active: Gauge,
    pub depth: Gauge,
}

impl Default for Metrics {
    /// Metrics that no registry reports.
    fn default() -> Self {
        Self {
            passes: Family::default(),
            errors: Family::default(),
            panics: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 11))),
            active: Family::default(),
            depth: Family::default(),
            api_calls: Family::default(),
            synced: Family::default(),
            objects: Family::default(),
            repairs: Family::default(),
        }
    }
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let all = Self::default();
        registry.register("controller_runtime_reconcile", "Passes, by result", all.passes.clone());
        registry.register("controller_runtime_reconcile_errors", "Passes that failed", all.errors.clone());
        registry.register("controller_runtime_reconcile_panics", "Passes that panicked", all.panics.clone());
        registry.register("controller_runtime_reconcile_time_seconds", "Length of a pass", all.seconds.clone());
        registry.register("controller_runtime_active_workers", "Passes under way", all.active.clone());
        registry.register("workqueue_depth", "Objects that wait for a worker", all.depth.clone());
        registry.register("rest_client_requests", "Kubernetes calls other than watches", all.api_calls.clone());
        registry.register("capv_cache_synced", "1 while the watch is in step", all.synced.clone());
        registry.register("capv_cache_objects", "Objects held by the watch", all.objects.clone());
        registry.register("capv_repairs", "Owner references, finalizers and labels put right", all.repairs.clone());
        all
    }

    pub(crate) fn api_call(&self, method: &str, code: Option<u16>) {
        let code = code.map_or_else(|| "<error>".to_owned(), |code| code.to_string());
        self.api_calls.get_or_create(&[("method", method.to_owned()), ("code", code)]).inc();
    }

    pub(crate) fn repair(&self, kind: &str, what: &str) {
        self.repairs.get_or_create(&[("kind", kind.to_owned()), ("what", what.to_owned())]).inc();
    }

    pub(crate) fn cache(&self, name: &str) -> CacheGauges {
        let labels = [("watch", name.to_owned())];
        CacheGauges {
            synced: self.synced.get_or_create_owned(&labels),
            objects: self.objects.get_or_create_owned(&labels),
        }
    }

    pub(crate) fn queue(&self, name: &'static str) -> QueueMetrics {
        let labels = [("controller", name.to_owned())];
        QueueMetrics {
            name,
            passes: self.passes.clone(),
            seconds: self.seconds.get_or_create_owned(&labels),
            errors: self.errors.get_or_create_owned(&labels),
            panics: self.panics.get_or_create_owned(&labels),
            active: self.active.get_or_create_owned(&labels),
            depth: self.depth.get_or_create_owned(&[("name", name.to_owned())]),
        }
    }
}

impl QueueMetrics {
    pub fn pass(&self, result: &str, took: Duration) {
        self.passes.get_or_create(&[("controller", self.name.to_owned()), ("result", result.to_owned())]).inc();
        self.seconds.observe(took.as_secs_f64());
    }
}
