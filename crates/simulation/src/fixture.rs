//! The objects that a user applies, and their names.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use capv_api::names::{GROUP, finalizer, label};
use serde_json::{Value, json};

use crate::api::{Id, Kind, Object};

/// Where the user acts.
pub const NAMESPACE: &str = "prod";
/// Has a cluster of the same name with one machine, to which nothing must happen.
pub const NEIGHBOUR: &str = "lab";
pub const MANAGER_NAMESPACE: &str = "capv-system";
pub const CLUSTER: &str = "c";
/// The MachineSet. The names of its Machines begin with this.
pub const SET: &str = "c-set";
pub const NEIGHBOUR_MACHINE: &str = "c-lab";
/// The machine that is made from a copy of another's manifest.
pub const COPY: &str = "c-copy";
/// Names the credential Secret, and the identity.
pub const LOGIN: &str = "c-login";

pub const SERVER: &str = "vcenter.example";
/// A server that the identity's owner has not named.
pub const OTHER_SERVER: &str = "other.example";
pub const USERNAME: &str = "provider";
pub const PASSWORD: &str = "correct-horse-battery";

/// The default of `--missing-vm-grace-period`.
pub const GRACE: Duration = Duration::from_secs(30);

/// How a schedule's objects differ from another's.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The account is a VSphereClusterIdentity's, not the namespace's own.
    pub identity: bool,
    /// Addresses come from a pool, not from DHCP.
    pub pool: bool,
    /// `powerOffMode` is `trySoft`, not `hard`.
    pub soft_power_off: bool,
}

/// An object in the user's namespace.
pub fn id(kind: Kind, name: &str) -> Id {
    Id::new(kind, NAMESPACE, name)
}

pub fn namespace_of(machine: &str) -> &'static str {
    if machine == NEIGHBOUR_MACHINE { NEIGHBOUR } else { NAMESPACE }
}

/// The machine that an object is part of. Its objects and its VM all have its name, and its claim a suffix.
pub fn machine_of(object: &Object) -> Option<&str> {
    match object.kind {
        Kind::Machine | Kind::VSphereMachine | Kind::VSphereVM => Some(object.name()),
        Kind::IPAddressClaim | Kind::IPAddress => object.name().strip_suffix("-0-0"),
        _ => None,
    }
}

/// The finalizer that the provider keeps on an object.
pub fn our_finalizer(object: &Object) -> Option<&'static str> {
    match object.kind {
        Kind::VSphereCluster => Some(finalizer::CLUSTER),
        Kind::VSphereMachine => Some(finalizer::MACHINE),
        Kind::VSphereVM => Some(finalizer::VM),
        Kind::IPAddressClaim => Some(finalizer::IP_CLAIM),
        Kind::VSphereClusterIdentity => Some(finalizer::IDENTITY),
        Kind::Secret if object.name() == LOGIN => Some(finalizer::SECRET),
        _ => None,
    }
}

/// The owner that the provider keeps on an object.
pub fn our_owner(object: &Object) -> Option<Id> {
    let (kind, name) = match object.kind {
        Kind::VSphereCluster => (Kind::Cluster, CLUSTER),
        Kind::VSphereMachine => (Kind::Machine, object.name()),
        Kind::VSphereVM => (Kind::VSphereMachine, object.name()),
        Kind::IPAddressClaim => (Kind::VSphereVM, machine_of(object)?),
        Kind::Secret if object.name() != LOGIN => return None,
        Kind::Secret if object.namespace() == MANAGER_NAMESPACE => (Kind::VSphereClusterIdentity, LOGIN),
        Kind::Secret => (Kind::VSphereCluster, CLUSTER),
        _ => return None,
    };
    Some(object.sibling(kind, name))
}

/// The machine and the namespace that an object is part of.
pub fn subjects(object: &Object) -> [&str; 2] {
    [machine_of(object).unwrap_or(object.namespace()), object.namespace()]
}

pub fn workload_host(namespace: &str) -> String {
    format!("{namespace}.example")
}

pub fn namespace(name: &str) -> Object {
    Object::new(&Id::new(Kind::Namespace, "", name), Value::Null)
}

fn secret(namespace: &str, name: &str, values: &[(&str, &str)]) -> Object {
    let data: BTreeMap<_, _> = values.iter().map(|(key, value)| (key, BASE64_STANDARD.encode(value))).collect();
    Object { data: json!(data), ..Object::new(&Id::new(Kind::Secret, namespace, name), Value::Null) }
}

impl Style {
    /// What the clusters borrow, if anything.
    pub fn shared_account(self) -> Vec<Object> {
        let values = [("username", USERNAME), ("password", PASSWORD), ("servers", SERVER)];
        let spec = json!({"secretName": LOGIN, "allowedNamespaces": {}});
        let identity = Object::new(&id(Kind::VSphereClusterIdentity, LOGIN), spec);
        if self.identity { vec![secret(MANAGER_NAMESPACE, LOGIN, &values), identity] } else { Vec::new() }
    }

    /// A Cluster without a control plane provider, and what it needs before its first Machine.
    pub fn cluster(self, namespace: &str, server: &str) -> Vec<Object> {
        let kubeconfig = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": format!("https://{}", workload_host(namespace))}}],
        });
        let labelled =
            |name, value| secret(namespace, name, &[("value", value)]).labelled(label::CLUSTER_NAME, CLUSTER);
        let new = |kind, name, spec| Object::new(&Id::new(kind, namespace, name), spec);
        let infra = json!({
            "server": server,
            "controlPlaneEndpoint": {"host": "192.0.2.2", "port": 6443},
            "identityRef": {"kind": if self.identity { "VSphereClusterIdentity" } else { "Secret" }, "name": LOGIN},
        });
        let login = [("username", USERNAME), ("password", PASSWORD)];
        let mut objects = Vec::from_iter((!self.identity).then(|| secret(namespace, LOGIN, &login)));
        objects.extend([
            labelled("c-kubeconfig", &kubeconfig.to_string()),
            labelled("c-bootstrap", "#cloud-config\n"),
            new(Kind::Pool, "pool", json!({})),
            new(Kind::VSphereCluster, CLUSTER, infra),
            new(Kind::Cluster, CLUSTER, json!({"infrastructureRef": reference(Kind::VSphereCluster, CLUSTER)})),
        ]);
        objects
    }

    /// A VSphereMachine, and a control plane Machine that belongs to no MachineSet.
    pub fn machine(self, name: &str, place: &Value) -> [Object; 2] {
        let style = Self { pool: self.pool && name != NEIGHBOUR_MACHINE, ..self };
        let new = |kind, spec| Object::new(&Id::new(kind, namespace_of(name), name), spec);
        let machine = new(Kind::Machine, machine_spec(name)).labelled(label::CLUSTER_NAME, CLUSTER);
        [new(Kind::VSphereMachine, style.infra_spec(place)), machine.labelled(label::CONTROL_PLANE, "")]
    }

    pub fn machine_set(self, place: &Value) -> Object {
        let template = json!({"spec": machine_spec(""), "infrastructure": self.infra_spec(place)});
        Object::new(&id(Kind::MachineSet, SET), json!({"clusterName": CLUSTER, "replicas": 0, "template": template}))
    }

    /// `place` names the template and the rest of vCenter's inventory, with one network device.
    fn infra_spec(self, place: &Value) -> Value {
        let mut spec = place.clone();
        spec["powerOffMode"] = json!(if self.soft_power_off { "trySoft" } else { "hard" });
        let device = &mut spec["network"]["devices"][0];
        match self.pool {
            true => {
                device["addressesFromPools"] = json!([{"apiGroup": "ipam.example", "kind": "Pool", "name": "pool"}])
            }
            false => device["dhcp4"] = json!(true),
        }
        spec
    }
}

fn machine_spec(name: &str) -> Value {
    json!({
        "clusterName": CLUSTER,
        "bootstrap": {"dataSecretName": "c-bootstrap"},
        "infrastructureRef": reference(Kind::VSphereMachine, name),
    })
}

fn reference(kind: Kind, name: &str) -> Value {
    json!({"apiGroup": GROUP, "kind": kind, "name": name})
}
