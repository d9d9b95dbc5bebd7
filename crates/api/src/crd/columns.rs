//! The columns of `kubectl get`. CAPV's keep their names and their order among themselves.

use serde_json::{Value, json};

pub(super) fn of(kind: &str, version: &str) -> Vec<Value> {
    let legacy = version == "v1beta1";
    let conditions = if legacy { ".status.v1beta2.conditions" } else { ".status.conditions" };
    let condition = |type_: &str, field: &str| format!("{conditions}[?(@.type==\"{type_}\")].{field}");
    let owner = |kind: &str| text(kind, &format!(".metadata.ownerReferences[?(@.kind==\"{kind}\")].name"));
    let cluster = text("Cluster", r".metadata.labels['cluster\.x-k8s\.io/cluster-name']");
    let ready = text("Ready", &condition("Ready", "status"));
    let paused = wide(10, text("Paused", &condition("Paused", "status")));
    let provisioned = text("Provisioned", ".status.initialization.provisioned");
    let reason = text("Reason", &condition("VirtualMachineProvisioned", "reason"));

    let mut columns = match kind {
        "VSphereCluster" if legacy => vec![
            text("Ready", ".status.ready"),
            text("Server", ".spec.server"),
            wide(1, text("ControlPlaneEndpoint", ".spec.controlPlaneEndpoint.host")),
        ],
        "VSphereCluster" => vec![
            cluster,
            text("Server", ".spec.server"),
            text("ControlPlane Endpoint", ".spec.controlPlaneEndpoint.host"),
            paused,
            provisioned,
            ready,
        ],
        "VSphereMachine" if legacy => vec![
            cluster,
            text("Ready", ".status.ready"),
            text("ProviderID", ".spec.providerID"),
            wide(1, owner("Machine")),
        ],
        "VSphereMachine" => vec![
            cluster,
            wide(10, text("Provider ID", ".spec.providerID")),
            wide(10, text("Template", ".spec.template")),
            paused,
            provisioned,
            ready,
            reason,
            text("Address", ".status.addresses[?(@.type==\"ExternalIP\")].address"),
        ],
        "VSphereVM" => vec![
            cluster,
            ready,
            reason,
            text("Address", ".status.addresses[0]"),
            text("Host", ".status.host"),
            wide(10, text("Server", ".spec.server")),
            wide(10, text("BIOS UUID", ".spec.biosUUID")),
            paused,
        ],
        "VSphereClusterTemplate" => vec![owner("ClusterClass"), text("Server", ".spec.template.spec.server")],
        "VSphereMachineTemplate" => vec![
            owner("ClusterClass"),
            owner("Cluster"),
            text("Template", ".spec.template.spec.template"),
            text("CPUs", ".spec.template.spec.numCPUs"),
            text("Memory MiB", ".spec.template.spec.memoryMiB"),
            wide(10, text("Disk GiB", ".spec.template.spec.diskGiB")),
        ],
        "VSphereClusterIdentity" => vec![
            text("Secret", ".spec.secretName"),
            // An identity has no Ready condition; Available is its summary.
            text("Ready", &condition("Available", "status")),
            text("Reason", &condition("Available", "reason")),
            paused,
        ],
        "VSphereDeploymentZone" => vec![
            text("Server", ".spec.server"),
            text("Failure Domain", ".spec.failureDomain"),
            text("Control Plane", ".spec.controlPlane"),
            ready,
            wide(10, text("Resource Pool", ".spec.placementConstraint.resourcePool")),
            wide(10, text("Folder", ".spec.placementConstraint.folder")),
            paused,
        ],
        _ => vec![
            text("Region", ".spec.region.name"),
            text("Zone", ".spec.zone.name"),
            text("Datacenter", ".spec.topology.datacenter"),
            text("Compute Cluster", ".spec.topology.computeCluster"),
            wide(10, text("Host Group", ".spec.topology.hosts.hostGroupName")),
            wide(10, text("Datastore", ".spec.topology.datastore")),
        ],
    };
    columns.push(json!({ "name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp" }));
    columns
}

fn text(name: &str, path: &str) -> Value {
    json!({ "name": name, "type": "string", "jsonPath": path })
}

/// A column that only `-o wide` shows.
fn wide(priority: u8, mut column: Value) -> Value {
    column["priority"] = priority.into();
    column
}
