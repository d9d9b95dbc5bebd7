//! What an audit reports.

use capv_vsphere::Power;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub clusters: Vec<ClusterAudit>,
    /// Objects and VMs that no cluster leads to.
    pub unattached: Vec<Entry>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterAudit {
    pub graph: Entry,
    /// What `clusterctl move` would refuse, or leave behind. Empty if it is safe.
    pub move_obstacles: Vec<Finding>,
    /// Empty if a backup taken now could be restored.
    pub backup_obstacles: Vec<Finding>,
}

/// An object, a VM or a Node.
#[derive(Debug, Default, Serialize)]
pub struct Entry {
    pub kind: String,
    pub name: String,
    #[serde(flatten)]
    pub facts: Option<Facts>,
    pub findings: Vec<Finding>,
    pub children: Vec<Entry>,
}

/// What is known of an entry, by its kind.
#[derive(Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Facts {
    Cluster { server: String },
    Machine { reason: Option<String>, phase_seconds: Option<PhaseSeconds> },
    Vm(VmFacts),
    Address { address: String },
}

#[derive(Debug, Serialize)]
pub struct PhaseSeconds {
    pub queue: f64,
    pub clone: f64,
    pub address: f64,
    pub boot: f64,
    pub join: Option<f64>,
}

/// As vCenter has them now, whatever the spec says.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VmFacts {
    pub id: String,
    pub power: &'static str,
    pub addresses: Vec<String>,
    pub host: Option<String>,
    pub folder: Option<String>,
    pub resource_pool: Option<String>,
    pub datastores: Vec<String>,
    pub cpus: Option<u32>,
    #[serde(rename = "memoryMiB")]
    pub memory_mib: Option<u64>,
    #[serde(rename = "disksGiB")]
    pub disks_gib: Vec<u64>,
}

pub fn power_word(power: Power) -> &'static str {
    match power {
        Power::On => "on",
        Power::Off => "off",
        Power::Suspended => "suspended",
    }
}

/// The kind of a finding. Programs depend on these names, so none may change. docs/commands.md describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    MissingObject,
    MissingOwner,
    WrongOwner,
    MissingFinalizer,
    Failing,
    DeletionWaits,
    ClaimNotBound,
    NoNode,
    Unreachable,
    LoginFailed,
    VmMissing,
    VmUnreadable,
    VmNotRunning,
    VmNotOwned,
    BootstrapDataReadable,
    InNoCluster,
    NotReady,
    LeftBehind,
    BeingDeleted,
    NoStamp,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub code: Code,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl ToString) -> Finding {
        Finding { code: self, message: message.to_string() }
    }
}

impl Entry {
    pub(super) fn new(kind: &str, name: impl ToString) -> Self {
        Self { kind: kind.to_owned(), name: name.to_string(), ..Self::default() }
    }

    pub(super) fn with(mut self, finding: Finding) -> Self {
        self.findings.push(finding);
        self
    }

    fn all_findings(&self) -> Vec<&Finding> {
        self.findings.iter().chain(self.children.iter().flat_map(Self::all_findings)).collect()
    }
}

impl Audit {
    pub fn findings(&self) -> Vec<&Finding> {
        let entries = self.clusters.iter().map(|it| &it.graph).chain(&self.unattached);
        let obstacles = self.clusters.iter().flat_map(|it| it.move_obstacles.iter().chain(&it.backup_obstacles));
        entries.flat_map(Entry::all_findings).chain(obstacles).collect()
    }
}
