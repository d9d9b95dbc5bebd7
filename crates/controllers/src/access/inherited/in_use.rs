//! Which servers the borrowed accounts are used on, as the objects' status shows. No I/O.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use capv_api::capi::Cluster;
use capv_api::names::{annotation, label};
use capv_api::{IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereVM};
use capv_runtime::ownership::{is_to, references};
use capv_runtime::{Key, Object};

use crate::access::policy::admits;
use crate::access::servers::Servers;
use crate::cache::indexes::identity_name;
use crate::cache::relatives::is_provisioned;
use crate::status::conditions::Conditions;
use crate::status::reasons::vcenter;

/// The VSphereClusters, each with the servers that its account has been at work on.
pub struct InUse(Vec<(Arc<VSphereCluster>, Vec<String>)>);

/// A spec is only what a tenant asks for. It counts once a provider has acted on it.
fn server_of_cluster(infra: &VSphereCluster) -> Option<String> {
    let checked = infra.status.as_ref().and_then(|status| status.get(&vcenter::TYPE)?.observed_generation);
    let changed_since = checked.zip(infra.metadata.generation).is_some_and(|(checked, current)| checked < current);
    (is_provisioned(infra) && !changed_since).then(|| infra.spec.server.clone())
}

fn server_of_vm(vm: &VSphereVM) -> Option<String> {
    let status = vm.status.as_ref()?;
    // A deletion's task may run on the VSphereCluster's server instead.
    let is_cloning = status.task_ref.is_some() && !vm.is_terminating();
    let exists = status.vm_ref.is_some() || is_cloning || status.ready == Some(true);
    // In a remote zone it has another account than its cluster's.
    vm.spec.clone.server.clone().filter(|_| exists && vm.annotation(annotation::IDENTITY).is_none())
}

fn cluster_of(infra: &VSphereCluster) -> Option<Key> {
    let owner = references(&infra.metadata).iter().find(|owner| is_to::<Cluster>(owner));
    Some(infra.sibling(owner.map(|owner| owner.name.as_str()).or(infra.label(label::CLUSTER_NAME))?))
}

impl InUse {
    pub fn new(clusters: &[Arc<VSphereCluster>], vms: &[Arc<VSphereVM>]) -> Self {
        let mut of_vms: HashMap<Key, Vec<String>> = HashMap::new();
        for vm in vms {
            if let Some((cluster, server)) = vm.label(label::CLUSTER_NAME).zip(server_of_vm(vm)) {
                of_vms.entry(vm.sibling(cluster)).or_default().push(server);
            }
        }
        let servers = |infra: &VSphereCluster| {
            let of_vms = cluster_of(infra).filter(|_| is_provisioned(infra)).and_then(|cluster| of_vms.get(&cluster));
            of_vms.into_iter().flatten().cloned().chain(server_of_cluster(infra)).collect()
        };
        Self(clusters.iter().map(|infra| (infra.clone(), servers(infra))).collect())
    }

    pub fn by_manager(&self) -> Servers {
        self.by(|infra| infra.spec.identity_ref.is_none())
    }

    /// `labels` gives those of a namespace. One that the identity does not admit has never had its account.
    pub fn by_identity(
        &self,
        identity: &VSphereClusterIdentity,
        labels: impl Fn(&str) -> Option<BTreeMap<String, String>>,
    ) -> Servers {
        let is_ready = identity.status.as_ref().is_some_and(|status| status.ready == Some(true));
        self.by(|infra| {
            let namespace = infra.key().namespace;
            is_ready
                && identity_name(infra, IdentityKind::VSphereClusterIdentity) == identity.metadata.name.as_deref()
                && admits(identity, &namespace, labels(&namespace).as_ref()).is_ok()
        })
    }

    fn by(&self, uses_it: impl Fn(&VSphereCluster) -> bool) -> Servers {
        self.0.iter().filter(|(infra, _)| uses_it(infra)).flat_map(|(_, servers)| servers).map(String::as_str).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::object;

    fn cluster(server: &str, more: Value) -> Arc<VSphereCluster> {
        let checked = json!({
            "type": "VCenterAvailable", "status": "True", "reason": "Available", "message": "", "observedGeneration": 1,
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        let mut whole = json!({
            "metadata": {"generation": 1, "labels": {label::CLUSTER_NAME: server}}, "spec": {"server": server},
            "status": {"initialization": {"provisioned": true}, "conditions": [checked]},
        });
        json_patch::merge(&mut whole, &more);
        object(server, whole)
    }

    fn vm(cluster: &str, server: &str, status: Value) -> Arc<VSphereVM> {
        let spec = json!({"server": server, "biosUUID": "a tenant can write this"});
        object(server, json!({"metadata": {"labels": {label::CLUSTER_NAME: cluster}}, "spec": spec, "status": status}))
    }

    #[test]
    fn only_servers_that_a_provider_has_worked_on_count() {
        let named = |kind: &str, namespace: &str| json!({"metadata": {"namespace": namespace}, "spec": {"identityRef": {"kind": kind, "name": "shared"}}});
        let clusters = [
            cluster("running", json!({})),
            cluster("never-provisioned", json!({"status": null})),
            cluster("edited-since", json!({"metadata": {"generation": 2}})),
            cluster("own-secret", named("Secret", "ns")),
            cluster("borrowed", named("VSphereClusterIdentity", "ns")),
            cluster("not-admitted", named("VSphereClusterIdentity", "outside")),
        ];
        let bound = json!({"vmRef": "VirtualMachine:vm-1"});
        let vms = [
            vm("running", "of-a-vm", bound.clone()),
            vm("running", "of-a-clone", json!({"taskRef": "task-1"})),
            vm("running", "only-named", json!(null)),
            vm("no-such-cluster", "lone", bound.clone()),
            vm("own-secret", "of-a-tenants-vm", bound),
        ];
        let in_use = InUse::new(&clusters, &vms);
        assert_eq!(in_use.by_manager().to_string(), "of-a-clone,of-a-vm,running");

        let of_identity = |ready: bool| {
            let allowed = json!({"selector": {"matchLabels": {"name": "ns"}}});
            let identity =
                object("shared", json!({"spec": {"allowedNamespaces": allowed}, "status": {"ready": ready}}));
            in_use.by_identity(&identity, |name| Some([("name".into(), name.into())].into())).to_string()
        };
        assert_eq!([of_identity(true), of_identity(false)], ["borrowed", ""]);
    }
}
