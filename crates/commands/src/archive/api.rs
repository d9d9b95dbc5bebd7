//! Reads and writes objects of any kind that the API server serves.

use std::collections::BTreeMap;
use std::time::Duration;

use capv_runtime::client::Kube;
use capv_runtime::{Error, Key, Result};
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use serde_json::Value;

use super::{Id, Item, kind};

const DEADLINE: Duration = Duration::from_secs(30);
const FIELD_MANAGER: &str = "capv-rs-restore";

/// A kind, at the version that the API server prefers.
#[derive(Clone, Debug)]
pub struct Resource {
    pub group: String,
    pub kind: String,
    pub is_namespaced: bool,
    api_version: String,
    plural: String,
}

impl Resource {
    /// An empty namespace stands for all of them.
    fn collection(&self, api_version: &str, namespace: &str) -> String {
        let (root, plural) = (if self.group.is_empty() { "api" } else { "apis" }, &self.plural);
        match self.is_namespaced && !namespace.is_empty() {
            true => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
            false => format!("/{root}/{api_version}/{plural}"),
        }
    }

    /// The items of a list of Secrets or ConfigMaps do not say what they are.
    fn item(&self, mut json: Value) -> Result<Item> {
        if let Value::Object(fields) = &mut json {
            fields.insert("apiVersion".into(), self.api_version.clone().into());
            fields.insert("kind".into(), self.kind.clone().into());
        }
        Item::new(json).map_err(|cause| Error::Failed { action: format!("read a {}", self.kind), cause })
    }
}

pub struct Api {
    pub kube: Kube,
    /// The `apiVersion`s of each group, the preferred one first.
    versions: BTreeMap<String, Vec<String>>,
    /// Only of the groups that were asked for, so that a broken API elsewhere does not matter.
    resources: BTreeMap<String, Vec<Resource>>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Whether the group is Cluster API's or a provider's. The installers' own records are no part of a cluster.
pub fn is_cluster_api(group: &str) -> bool {
    let installers = ["clusterctl.cluster.x-k8s.io", "operator.cluster.x-k8s.io"];
    (group == "cluster.x-k8s.io" || group.ends_with(".cluster.x-k8s.io")) && !installers.contains(&group)
}

impl Api {
    pub async fn connect(config: kube::Config) -> Result<Self> {
        let kube = crate::connect(config)?;
        let groups = kube.get_path("/apis").await?.unwrap_or_default();
        let mut versions = BTreeMap::from([(String::new(), vec!["v1".to_owned()])]);
        for group in items(&groups["groups"]) {
            let served = items(&group["versions"]).map(|version| text(&version["groupVersion"]));
            versions.insert(text(&group["name"]), served.collect());
        }
        Ok(Self { kube, versions, resources: BTreeMap::new() })
    }

    pub fn serves(&self, item: &Item) -> bool {
        self.versions.get(&item.id.group).is_some_and(|served| served.iter().any(|it| it == item.api_version()))
    }

    async fn group(&mut self, group: &str) -> Result<&[Resource]> {
        if !self.resources.contains_key(group) {
            let mut resources: Vec<Resource> = Vec::new();
            for api_version in self.versions.get(group).into_iter().flatten() {
                let path = if group.is_empty() { "/api/v1".to_owned() } else { format!("/apis/{api_version}") };
                for entry in items(&self.kube.get_path(&path).await?.unwrap_or_default()["resources"]) {
                    let (plural, kind) = (text(&entry["name"]), text(&entry["kind"]));
                    if !plural.contains('/') && resources.iter().all(|known| known.kind != kind) {
                        let (group, api_version) = (group.to_owned(), api_version.clone());
                        let is_namespaced = entry["namespaced"] == true;
                        resources.push(Resource { group, kind, is_namespaced, api_version, plural });
                    }
                }
            }
            self.resources.insert(group.to_owned(), resources);
        }
        Ok(&self.resources[group])
    }

    /// `None` if the kind is not served.
    pub async fn resource(&mut self, (group, kind): (&str, &str)) -> Result<Option<Resource>> {
        Ok(self.group(group).await?.iter().find(|resource| resource.kind == kind).cloned())
    }

    /// Secrets, ConfigMaps, and the namespaced kinds of Cluster API and its providers.
    pub async fn cluster_resources(&mut self) -> Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for kind in [kind::SECRET, kind::CONFIG_MAP] {
            resources.extend(self.resource(kind).await?);
        }
        for group in self.versions.keys().filter(|group| is_cluster_api(group)).cloned().collect::<Vec<_>>() {
            resources.extend(self.group(&group).await?.iter().filter(|resource| resource.is_namespaced).cloned());
        }
        Ok(resources)
    }

    pub async fn list(&self, resource: &Resource, namespace: &str, label: Option<&str>) -> Result<Vec<Item>> {
        let objects = self.kube.list_path(&resource.collection(&resource.api_version, namespace), label).await?;
        objects.into_iter().map(|json| resource.item(json)).collect()
    }

    /// The namespace of `id` is ignored if its kind is cluster-scoped.
    pub async fn get(&mut self, id: &Id) -> Result<Option<Item>> {
        let resource = self.resource((&id.group, &id.kind)).await?;
        let Some(resource) = resource.filter(|_| Key::new(&id.namespace, &id.name).is_possible()) else {
            return Ok(None);
        };
        let path = format!("{}/{}", resource.collection(&resource.api_version, &id.namespace), id.name);
        self.kube.get_path(&path).await?.map(|json| resource.item(json)).transpose()
    }

    pub async fn create(&self, item: &Item) -> Result<()> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
        self.write("create", item, |at| at.create(&params, item.json.to_string().into_bytes())).await
    }

    /// Sends a merge patch that applies only to this version of the object.
    pub async fn patch(&self, item: &Item, mut patch: Value) -> Result<()> {
        patch["metadata"]["resourceVersion"] = item.json["metadata"]["resourceVersion"].clone();
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
        self.write("update", item, |at| at.patch(&item.id.name, &params, &Patch::Merge(patch))).await
    }

    pub async fn delete(&self, item: &Item) -> Result<()> {
        let this_one = Preconditions { uid: Some(item.uid().to_owned()), resource_version: None };
        let params = DeleteParams::background().preconditions(this_one);
        self.write("delete", item, |at| at.delete(&item.id.name, &params)).await
    }

    /// Gives [`Error::Stale`] if the object was created, changed or deleted since it was read.
    async fn write(
        &self,
        verb: &str,
        item: &Item,
        build: impl FnOnce(Request) -> Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<()> {
        let (id, action) = (&item.id, format!("{verb} {}", item.id));
        let failed = |cause: String| Error::Failed { action: action.clone(), cause };
        let resource = self.resources.get(&id.group).into_iter().flatten().find(|resource| resource.kind == id.kind);
        let resource = resource.ok_or_else(|| failed("its kind is not served".to_owned()))?;
        let request = build(Request::new(resource.collection(item.api_version(), &id.namespace)));
        let request = request.map_err(|error| failed(error.to_string()))?;
        match tokio::time::timeout(DEADLINE, self.kube.client().request_text(request)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(kube::Error::Api(status))) => match status.code {
                409 => Err(Error::Stale),
                404 if verb != "create" => Err(Error::Stale),
                code => Err(Error::Refused { action, code, message: explain(id, &status) }),
            },
            Ok(Err(error)) => Err(failed(capv_runtime::root_cause(&error))),
            Err(_) => Err(failed(format!("no answer within {} s", DEADLINE.as_secs()))),
        }
    }
}

/// The API server, or a webhook, may quote what it was sent. So for a Secret only the status and the fields are told.
fn explain(id: &Id, status: &kube::core::Status) -> String {
    if !id.is(kind::SECRET) {
        return status.message.clone();
    }
    let causes = status.details.iter().flat_map(|details| &details.causes);
    let fields: String = causes.filter(|it| !it.field.is_empty()).map(|it| format!(", field {}", it.field)).collect();
    format!("status {} {}{fields} (the message is withheld, as it may quote the Secret)", status.code, status.reason)
}
