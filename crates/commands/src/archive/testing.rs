//! Objects for tests, each written as `Kind/name` or `Kind/namespace/name`. The UID is `uid-` and that text.

use serde_json::{Value, json};

use super::{Id, Item};

pub fn id(text: &str) -> Id {
    let (kind, rest) = text.split_once('/').unwrap();
    let group = match kind {
        "Namespace" | "Secret" | "ConfigMap" => "",
        "Pool" | "GlobalPool" => "ipam.example.com",
        "Rancher" => "provisioning.example.com",
        _ if kind.starts_with("VSphere") => "infrastructure.cluster.x-k8s.io",
        _ if kind.starts_with("IPAddress") => "ipam.cluster.x-k8s.io",
        _ if kind.starts_with("KubeadmControlPlane") => "controlplane.cluster.x-k8s.io",
        _ if kind.starts_with("KubeadmConfig") => "bootstrap.cluster.x-k8s.io",
        _ if kind.starts_with("ClusterResourceSet") => "addons.cluster.x-k8s.io",
        _ => "cluster.x-k8s.io",
    };
    let global = ["Namespace", "GlobalPool", "VSphereClusterIdentity", "VSphereDeploymentZone", "VSphereFailureDomain"];
    let (namespace, name) = rest.split_once('/').unwrap_or((if global.contains(&kind) { "" } else { "ns" }, rest));
    Id::new((group, kind), namespace, name)
}

pub fn short(id: &Id) -> String {
    match id.namespace.as_str() {
        "" | "ns" => format!("{}/{}", id.kind, id.name),
        namespace => format!("{}/{namespace}/{}", id.kind, id.name),
    }
}

/// A reference as Cluster API writes them in a spec.
pub fn reference(text: &str) -> Value {
    let id = id(text);
    json!({"apiGroup": id.group, "kind": id.kind, "name": id.name})
}

pub fn object(text: &str) -> Item {
    let Id { group, kind, namespace, name } = id(text);
    let version = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
    let metadata = json!({"name": name, "namespace": namespace, "uid": format!("uid-{text}"), "resourceVersion": "1"});
    Item::new(json!({"apiVersion": version, "kind": kind, "metadata": metadata})).unwrap()
}

impl Item {
    pub fn with(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self.json, &patch);
        self
    }

    pub fn spec(self, spec: Value) -> Self {
        self.with(json!({"spec": spec}))
    }

    pub fn annotated(self, name: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {name: value}}}))
    }

    pub fn labelled(self, name: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {name: value}}}))
    }

    pub fn in_cluster(self, name: &str) -> Self {
        self.labelled(capv_api::names::label::CLUSTER_NAME, name)
    }

    pub fn terminating(self) -> Self {
        self.with(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["some"]}}))
    }

    pub fn owned_by(self, owner: &str) -> Self {
        self.add_owner(owner, None)
    }

    pub fn controlled_by(self, owner: &str) -> Self {
        self.add_owner(owner, Some(true))
    }

    fn add_owner(self, owner: &str, controller: Option<bool>) -> Self {
        let (owner, mut references) = (object(owner), self.references());
        references.push(super::Owner {
            api_version: owner.api_version().to_owned(),
            uid: owner.uid().to_owned(),
            kind: owner.id.kind,
            name: owner.id.name,
            controller,
            block_owner_deletion: None,
        });
        self.with(json!({"metadata": {"ownerReferences": references}}))
    }
}
