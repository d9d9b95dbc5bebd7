//! The manager's flags: CAPV's, and a few of our own.

pub mod gates;
pub mod unused;

use std::path::PathBuf;
use std::time::Duration;

use capv_controllers::{Concurrency, Settings};
use capv_runtime::leader::Election;
use clap::ArgAction;

use crate::environment::Pod;
use crate::logging::Format;
use crate::migration::{self, Phase};
use crate::server::tls;
use crate::values::{self, Address, address, boolean, duration, positive_duration, workers};

#[derive(Debug, clap::Args)]
pub struct Flags {
    /// The management cluster. Without it: $KUBECONFIG, the Pod's service account, ~/.kube/config
    #[arg(long, value_name = "FILE", help_heading = "Scope")]
    pub kubeconfig: Option<String>,
    /// Manage this namespace only
    #[arg(long, value_name = "NAME", value_parser = values::namespace, help_heading = "Scope")]
    pub namespace: Option<String>,
    /// Manage only objects whose cluster.x-k8s.io/watch-filter label has this value
    #[arg(long, value_name = "VALUE", value_parser = values::label_value, help_heading = "Scope")]
    pub watch_filter: Option<String>,
    /// Name=true|false pairs, comma-separated. NodeAntiAffinity spreads a cluster's VMs over hosts
    #[arg(long, value_name = "GATES", value_parser = gates::parse, help_heading = "Scope")]
    pub feature_gates: Vec<gates::Choices>,
    /// Phases of the CRD migration to leave out: StorageVersionMigration, CleanupManagedFields
    #[arg(long, value_name = "PHASES", value_parser = migration::phases, help_heading = "Scope")]
    pub skip_crd_migration_phases: Vec<std::vec::Vec<Phase>>,

    /// YAML with the username and password for clusters without an identityRef
    #[arg(long, value_name = "FILE", default_value = "/etc/capv/credentials.yaml", help_heading = "vCenter")]
    pub credentials_file: String,
    /// Refuse a vCenter that neither a thumbprint nor a trusted CA vouches for
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "vCenter")]
    pub require_verified_tls: bool,
    /// The most tasks of this manager that run on one vCenter at once
    #[arg(long, value_name = "N", default_value = "20", help_heading = "vCenter")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub vcenter_task_limit: u16,
    /// The deadline of one vCenter call
    #[arg(long, value_name = "DURATION", default_value = "30s", help_heading = "vCenter")]
    #[arg(value_parser = positive_duration)]
    pub vcenter_timeout: Duration,
    /// How long a VM that this manager did not destroy must stay missing to count as gone
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration, help_heading = "vCenter")]
    pub missing_vm_grace_period: Duration,
    /// How long a restored or moved machine waits for its VM's earlier owner to object, before it takes the VM over
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = duration, help_heading = "vCenter")]
    pub vm_takeover_delay: Duration,

    /// The interval of the safety resync; 0 turns it off
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration, help_heading = "Load")]
    pub sync_period: Duration,
    /// VSphereClusters reconciled at once
    #[arg(long, value_name = "N", default_value = "50", value_parser = workers, help_heading = "Load")]
    pub vspherecluster_concurrency: usize,
    /// VSphereMachines reconciled at once
    #[arg(long, value_name = "N", default_value = "100", value_parser = workers, help_heading = "Load")]
    pub vspheremachine_concurrency: usize,
    /// VSphereVMs reconciled at once, for each vCenter
    #[arg(long, value_name = "N", default_value = "100", value_parser = workers, help_heading = "Load")]
    pub vspherevm_concurrency: usize,
    /// VSphereClusterIdentities reconciled at once
    #[arg(long, value_name = "N", default_value = "10", value_parser = workers, help_heading = "Load")]
    pub vsphereclusteridentity_concurrency: usize,
    /// VSphereDeploymentZones reconciled at once
    #[arg(long, value_name = "N", default_value = "10", value_parser = workers, help_heading = "Load")]
    pub vspheredeploymentzone_concurrency: usize,
    /// Workload clusters connected to at once
    #[arg(long, value_name = "N", default_value = "100", value_parser = workers, help_heading = "Load")]
    pub clustercache_concurrency: usize,
    /// Requests a second to the management cluster; below 0 there is no limit
    #[arg(long, value_name = "RATE", default_value = "100", value_parser = values::rate, help_heading = "Load")]
    pub kube_api_qps: f64,
    /// Requests to the management cluster that may go out in one burst
    #[arg(long, value_name = "N", default_value = "200", value_parser = values::burst, help_heading = "Load")]
    pub kube_api_burst: u32,

    /// Reconcile only while holding the Lease
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Leader election")]
    pub leader_elect: bool,
    /// The name of the Lease, in the manager's namespace
    #[arg(long, value_name = "NAME", default_value = values::LEASE, help_heading = "Leader election")]
    #[arg(value_parser = values::lease_name)]
    pub leader_election_id: String,
    /// How long a standby waits for a silent leader
    #[arg(long, value_name = "DURATION", default_value = "15s", help_heading = "Leader election")]
    #[arg(value_parser = positive_duration)]
    pub leader_elect_lease_duration: Duration,
    /// How long a leader goes on without a renewal before it exits
    #[arg(long, value_name = "DURATION", default_value = "10s", help_heading = "Leader election")]
    #[arg(value_parser = positive_duration)]
    pub leader_elect_renew_deadline: Duration,
    /// The pause between attempts to take or renew the Lease
    #[arg(long, value_name = "DURATION", default_value = "2s", help_heading = "Leader election")]
    #[arg(value_parser = positive_duration)]
    pub leader_elect_retry_period: Duration,

    /// The port of the conversion and admission webhooks; 0 turns them off
    #[arg(long, value_name = "PORT", default_value = "9443", value_parser = values::port, help_heading = "Servers")]
    pub webhook_port: u16,
    /// The folder of the webhooks' certificate and key
    #[arg(long, value_name = "DIR", default_value = "/tmp/k8s-webhook-server/serving-certs/")]
    #[arg(help_heading = "Servers")]
    pub webhook_cert_dir: PathBuf,
    /// The PEM certificate in that folder
    #[arg(long, value_name = "FILE", default_value = "tls.crt", help_heading = "Servers")]
    pub webhook_cert_name: PathBuf,
    /// The PEM key in that folder
    #[arg(long, value_name = "FILE", default_value = "tls.key", help_heading = "Servers")]
    pub webhook_key_name: PathBuf,
    /// Where /healthz and /readyz are served; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":9440", value_parser = address, help_heading = "Servers")]
    pub health_addr: Address,
    /// Where /metrics is served; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = ":8443", value_parser = address, help_heading = "Servers")]
    pub diagnostics_address: Address,
    /// Serve /metrics over plain HTTP, to anyone
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Servers")]
    pub insecure_diagnostics: bool,
    /// The oldest TLS version served: VersionTLS12 or VersionTLS13
    #[arg(long, value_name = "VERSION", default_value = "VersionTLS12", help_heading = "Servers")]
    #[arg(value_parser = tls::version)]
    pub tls_min_version: tls::Version,
    /// The TLS 1.2 cipher suites served, by their IANA names, comma-separated
    #[arg(long, value_name = "SUITES", value_parser = tls::suites, help_heading = "Servers")]
    pub tls_cipher_suites: Vec<std::vec::Vec<String>>,
    /// The key exchange groups served, by their IANA numbers, comma-separated
    #[arg(long, value_name = "IDS", value_parser = tls::curves, help_heading = "Servers")]
    pub tls_curve_preferences: Vec<std::vec::Vec<u16>>,

    /// Detail of the log: up to 3 what changes, 4 adds debugging, 5 and above tracing
    #[arg(long, short, value_name = "LEVEL", default_value = "2", help_heading = "Log")]
    pub v: u32,
    /// The form of the log
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true, help_heading = "Log")]
    pub logging_format: Format,
}

impl Flags {
    /// The rules that span several flags.
    pub fn check(&self) -> Result<(), String> {
        if self.leader_elect && self.leader_elect_lease_duration <= self.leader_elect_renew_deadline {
            return Err("--leader-elect-lease-duration must be longer than --leader-elect-renew-deadline".into());
        }
        if self.leader_elect && self.leader_elect_renew_deadline <= self.leader_elect_retry_period.mul_f64(1.2) {
            return Err("--leader-elect-renew-deadline must be more than 1.2 times --leader-elect-retry-period".into());
        }
        self.tls().check()
    }

    pub fn tls(&self) -> tls::Policy {
        tls::Policy {
            min_version: self.tls_min_version,
            suites: self.tls_cipher_suites.concat(),
            curves: self.tls_curve_preferences.concat(),
        }
    }

    pub fn election(&self, pod: &Pod) -> Option<Election> {
        self.leader_elect.then(|| Election {
            namespace: pod.namespace.clone(),
            name: self.leader_election_id.clone(),
            identity: format!("{}_{}", pod.name, uuid::Uuid::new_v4()),
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        })
    }

    pub fn settings(&self, pod: &Pod) -> Settings {
        Settings {
            namespace: self.namespace.clone().filter(|name| !name.is_empty()),
            watch_filter: self.watch_filter.clone().filter(|value| !value.is_empty()),
            manager_namespace: pod.namespace.clone(),
            instance: pod.name.clone(),
            credentials_file: PathBuf::from(&self.credentials_file),
            sync_period: Some(self.sync_period).filter(|period| !period.is_zero()),
            concurrency: Concurrency {
                clusters: self.vspherecluster_concurrency,
                machines: self.vspheremachine_concurrency,
                vms: self.vspherevm_concurrency,
                identities: self.vsphereclusteridentity_concurrency,
                zones: self.vspheredeploymentzone_concurrency,
                workload_clusters: self.clustercache_concurrency,
            },
            anti_affinity: gates::anti_affinity(&self.feature_gates),
            require_verified_tls: self.require_verified_tls,
            vcenter_task_limit: self.vcenter_task_limit.into(),
            vcenter_timeout: self.vcenter_timeout,
            missing_vm_grace: self.missing_vm_grace_period,
            takeover_delay: self.vm_takeover_delay,
            api_rate: (self.kube_api_qps, self.kube_api_burst),
        }
    }
}
