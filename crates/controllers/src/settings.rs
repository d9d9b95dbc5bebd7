//! What the manager's flags decide about the reconcilers.

use std::path::PathBuf;
use std::time::Duration;

/// The settings of one manager.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The only namespace to manage, if any.
    pub namespace: Option<String>,
    /// The value that an object's `cluster.x-k8s.io/watch-filter` label must have, if any.
    pub watch_filter: Option<String>,
    /// Where the manager runs: the home of identity Secrets and of CA bundles that apply to everyone.
    pub manager_namespace: String,
    /// Names this process in Events.
    pub instance: String,
    /// The credentials of clusters without an `identityRef`.
    pub credentials_file: PathBuf,
    /// The interval of the safety resync; `None` turns it off.
    pub sync_period: Option<Duration>,
    pub concurrency: Concurrency,
    /// The `NodeAntiAffinity` feature gate.
    pub anti_affinity: bool,
    /// Refuse a vCenter that neither a pin nor a trusted CA vouches for.
    pub require_verified_tls: bool,
    /// The most tasks of ours that run on one vCenter at once.
    pub vcenter_task_limit: usize,
    /// The deadline of one vCenter call.
    pub vcenter_timeout: Duration,
    /// How long a VM that we did not destroy must stay missing to count as gone.
    pub missing_vm_grace: Duration,
    /// How long a request for a VM must stand unrefused before the VM is taken over.
    pub takeover_delay: Duration,
    /// Requests a second to the management cluster, and the burst allowed above that.
    pub api_rate: (f64, u32),
}

/// The most objects of each kind that are reconciled at once.
#[derive(Clone, Copy, Debug)]
pub struct Concurrency {
    pub clusters: usize,
    pub machines: usize,
    /// Counted for each vCenter, so that a silent one cannot occupy every worker.
    pub vms: usize,
    pub identities: usize,
    pub zones: usize,
    pub workload_clusters: usize,
}
