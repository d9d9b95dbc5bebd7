//! An object of any kind, as JSON, and a set of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use capv_api::names::label;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The kinds that have rules of their own, each as its API group and name.
pub mod kind {
    use capv_api::names::GROUP;

    pub type Kind = (&'static str, &'static str);

    pub const NAMESPACE: Kind = ("", "Namespace");
    pub const SECRET: Kind = ("", "Secret");
    pub const CONFIG_MAP: Kind = ("", "ConfigMap");
    pub const CLUSTER: Kind = ("cluster.x-k8s.io", "Cluster");
    pub const CLUSTER_CLASS: Kind = ("cluster.x-k8s.io", "ClusterClass");
    pub const MACHINE: Kind = ("cluster.x-k8s.io", "Machine");
    pub const MACHINE_SET: Kind = ("cluster.x-k8s.io", "MachineSet");
    pub const MACHINE_DEPLOYMENT: Kind = ("cluster.x-k8s.io", "MachineDeployment");
    pub const CLAIM: Kind = ("ipam.cluster.x-k8s.io", "IPAddressClaim");
    pub const ADDRESS: Kind = ("ipam.cluster.x-k8s.io", "IPAddress");
    pub const VSPHERE_CLUSTER: Kind = (GROUP, "VSphereCluster");
    pub const VSPHERE_MACHINE: Kind = (GROUP, "VSphereMachine");
    pub const VSPHERE_VM: Kind = (GROUP, "VSphereVM");
    pub const IDENTITY: Kind = (GROUP, "VSphereClusterIdentity");
    pub const ZONE: Kind = (GROUP, "VSphereDeploymentZone");
    pub const FAILURE_DOMAIN: Kind = (GROUP, "VSphereFailureDomain");
}

/// What names an object in any management cluster. The namespace of a cluster-scoped one is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Id {
    pub(crate) fn new((group, kind): (&str, &str), namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub(crate) fn is(&self, (group, kind): kind::Kind) -> bool {
        self.kind == kind && self.group == group
    }

    pub(crate) fn is_any(&self, kinds: &[kind::Kind]) -> bool {
        kinds.iter().any(|kind| self.is(*kind))
    }

    pub(crate) fn sibling(&self, kind: (&str, &str), name: &str) -> Self {
        Self::new(kind, &self.namespace, name)
    }

    pub(crate) fn cluster_scoped(&self) -> Self {
        Self { namespace: String::new(), ..self.clone() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// An owner reference. One that is saved has no UID.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

impl Owner {
    /// It has the dependant's namespace, even if the owner is cluster-scoped. [`Items::find`] allows for that.
    pub fn id(&self, dependant: &Id) -> Id {
        dependant.sibling((group_of(&self.api_version), &self.kind), &self.name)
    }

    pub fn is_controller(&self) -> bool {
        self.controller == Some(true)
    }
}

/// It may be a Secret, so it does not implement `Debug`.
#[derive(Clone, PartialEq)]
pub struct Item {
    pub id: Id,
    pub json: Value,
}

impl Item {
    /// The error names the field that is missing or has the wrong type.
    pub fn new(json: Value) -> Result<Self, String> {
        let text = |value: &'_ Value, field: &str| match value.as_str() {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => Err(format!("{field} is missing, or is not text")),
        };
        let metadata = &json["metadata"];
        let id = Id {
            group: group_of(&text(&json["apiVersion"], "apiVersion")?).to_owned(),
            kind: text(&json["kind"], "kind")?,
            name: text(&metadata["name"], "metadata.name")?,
            namespace: Option::<String>::deserialize(&metadata["namespace"])
                .map_err(|_| "metadata.namespace is not text")?
                .unwrap_or_default(),
        };
        for (field, value) in [("metadata.annotations", &metadata["annotations"]), ("spec", &json["spec"])] {
            if !value.is_null() && !value.is_object() {
                return Err(format!("{field} is not a map"));
            }
        }
        Option::<Vec<Owner>>::deserialize(&metadata["ownerReferences"])
            .map_err(|_| "metadata.ownerReferences is not a list of references with apiVersion, kind and name")?;
        Ok(Self { id, json })
    }

    /// The text at a JSON pointer.
    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.json.pointer(pointer)?.as_str()
    }

    pub fn api_version(&self) -> &str {
        self.text("/apiVersion").unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid").unwrap_or_default()
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.json["metadata"]["labels"][name].as_str()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][name].as_str()
    }

    pub fn annotate(&mut self, name: &str, value: String) {
        self.json["metadata"]["annotations"][name] = value.into();
    }

    pub fn remove_annotation(&mut self, name: &str) {
        if let Some(Value::Object(annotations)) = self.json.pointer_mut("/metadata/annotations") {
            annotations.remove(name);
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.text("/metadata/deletionTimestamp").is_some()
    }

    pub fn references(&self) -> Vec<Owner> {
        Vec::deserialize(&self.json["metadata"]["ownerReferences"]).unwrap_or_default()
    }

    /// The Cluster that it is, or says that it is part of.
    pub fn cluster(&self) -> Option<Id> {
        let own = self.id.is(kind::CLUSTER).then_some(self.id.name.as_str());
        let name = own.or(self.text("/spec/clusterName")).or(self.label(label::CLUSTER_NAME))?;
        (!self.id.namespace.is_empty()).then(|| self.id.sibling(kind::CLUSTER, name))
    }

    /// The pool of an IPAddressClaim or an IPAddress.
    pub fn pool(&self) -> Option<Id> {
        let kind = (self.text("/spec/poolRef/apiGroup")?, self.text("/spec/poolRef/kind")?);
        Some(self.id.sibling(kind, self.text("/spec/poolRef/name")?))
    }
}

#[derive(Clone, Default)]
pub struct Items(BTreeMap<Id, Item>);

impl Items {
    pub fn insert(&mut self, item: Item) {
        self.0.insert(item.id.clone(), item);
    }

    pub fn get(&self, id: &Id) -> Option<&Item> {
        self.0.get(id)
    }

    /// What a reference names. References do not say whether a kind is cluster-scoped.
    pub fn find(&self, id: &Id) -> Option<&Item> {
        self.0.get(id).or_else(|| self.0.get(&id.cluster_scoped()))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Item> {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        self.0.values_mut()
    }

    pub fn of(&self, kind: kind::Kind) -> impl Iterator<Item = &Item> {
        self.0.range(Id::new(kind, "", "")..).map(|(_, item)| item).take_while(move |item| item.id.is(kind))
    }

    /// Who owns whom among these, by name. `owners` gives an object's owners.
    pub fn dependants(&self, owners: impl Fn(&Item) -> Vec<Owner>) -> Dependants<'_> {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for item in self.iter() {
            for owner in owners(item).iter().filter_map(|owner| self.find(&owner.id(&item.id))) {
                index.entry(&owner.id).or_default().push(item);
            }
        }
        Dependants(index)
    }
}

impl FromIterator<Item> for Items {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        Self(items.into_iter().map(|item| (item.id.clone(), item)).collect())
    }
}

pub struct Dependants<'a>(BTreeMap<&'a Id, Vec<&'a Item>>);

impl<'a> Dependants<'a> {
    /// The roots and all that they own, directly or not, each once.
    pub fn below(&self, roots: impl IntoIterator<Item = &'a Item>) -> Vec<&'a Item> {
        let (mut waiting, mut seen, mut found) = (Vec::from_iter(roots), BTreeSet::new(), Vec::new());
        while let Some(item) = waiting.pop() {
            if seen.insert(&item.id) {
                waiting.extend(self.0.get(&item.id).into_iter().flatten());
                found.push(item);
            }
        }
        found
    }
}
