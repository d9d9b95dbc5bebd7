//! The little of a CRD that the migration reads and writes. The schemas are skipped while decoding: they are large.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Client;
use kube::api::{ApiResource, GetParams, GroupVersionKind, Patch, PatchParams};
use kube::core::Request;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::call::{Failure, call};
use crate::crds::GROUP;

const MARK: &str = "crd-migration.cluster.x-k8s.io/observed-generation";

#[derive(Debug, Deserialize)]
pub struct Definition {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Debug, Deserialize)]
struct Spec {
    names: Names,
    versions: Vec<Version>,
}

#[derive(Debug, Deserialize)]
struct Names {
    kind: String,
    plural: String,
}

#[derive(Debug, Deserialize)]
pub struct Version {
    pub name: String,
    served: bool,
    storage: bool,
    subresources: Option<Subresources>,
}

#[derive(Debug, Deserialize)]
struct Subresources {
    status: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    stored_versions: Option<Vec<String>>,
}

impl Version {
    pub fn has_status(&self) -> bool {
        self.subresources.as_ref().is_some_and(|subresources| subresources.status.is_some())
    }
}

impl Definition {
    pub async fn read(client: &Client, plural: &str) -> Result<Self, Failure> {
        let request = crds().get(&format!("{plural}.{GROUP}"), &GetParams::default());
        call(async { client.request(request.map_err(kube::Error::BuildRequest)?).await }).await
    }

    pub fn storage(&self) -> Result<&Version, Failure> {
        self.spec.versions.iter().find(|version| version.storage).ok_or_else(|| Failure::other("no storage version"))
    }

    /// The kind in its storage version.
    pub fn resource(&self) -> Result<ApiResource, Failure> {
        let kind = GroupVersionKind::gvk(GROUP, &self.storage()?.name, &self.spec.names.kind);
        Ok(ApiResource::from_gvk_with_plural(&kind, &self.spec.names.plural))
    }

    /// The `apiVersion`s that can be asked for.
    pub fn served(&self) -> Vec<String> {
        self.spec.versions.iter().filter(|version| version.served).map(|v| format!("{GROUP}/{}", v.name)).collect()
    }

    pub fn has_old_objects(&self) -> Result<bool, Failure> {
        let storage = &self.storage()?.name;
        Ok(self.status.stored_versions.iter().flatten().any(|version| version != storage))
    }

    pub fn is_marked(&self) -> bool {
        self.metadata.annotations.as_ref().and_then(|all| all.get(MARK)) == Some(&self.generation())
    }

    /// Fails if the CRD has changed since it was read: its storage version may have, too.
    pub async fn forget_old_versions(&self, client: &Client) -> Result<(), Failure> {
        let patch = Patch::Merge(json!({
            "metadata": { "resourceVersion": self.metadata.resource_version },
            "status": { "storedVersions": [self.storage()?.name] },
        }));
        send(client, crds().patch_subresource("status", self.name(), &PatchParams::default(), &patch)).await
    }

    pub async fn mark(&self, client: &Client) -> Result<(), Failure> {
        let patch = Patch::Merge(json!({ "metadata": { "annotations": { MARK: self.generation() } } }));
        send(client, crds().patch_metadata(self.name(), &PatchParams::default(), &patch)).await
    }

    fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    fn generation(&self) -> String {
        self.metadata.generation.unwrap_or_default().to_string()
    }
}

fn crds() -> Request {
    Request::new("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
}

async fn send(
    client: &Client,
    request: Result<axum::http::Request<Vec<u8>>, kube::core::request::Error>,
) -> Result<(), Failure> {
    call(async { client.request::<IgnoredAny>(request.map_err(kube::Error::BuildRequest)?).await }).await.map(drop)
}
