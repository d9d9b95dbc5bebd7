//! A workload cluster's Node, as far as it is cached.

use std::sync::Arc;

use capv_runtime::store::{Index, StoreConfig};
use kube::core::ObjectMeta;
use serde::Deserialize;

/// All that is kept of a Node, so that a heartbeat changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, kube::Resource)]
#[resource(inherit = k8s_openapi::api::core::v1::Node)]
#[serde(default)]
pub struct Node {
    metadata: ObjectMeta,
    spec: NodeSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct NodeSpec {
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
}

pub const BY_PROVIDER_ID: Index<Node> = Index { name: "provider-id", key: |node| Some(vec![node.provider_id()?]) };

pub const STORE: StoreConfig<Node> = StoreConfig {
    indexes: &[BY_PROVIDER_ID],
    prune: |node| {
        let ObjectMeta { name, uid, resource_version, creation_timestamp, .. } = std::mem::take(&mut node.metadata);
        node.metadata = ObjectMeta { name, uid, resource_version, creation_timestamp, ..ObjectMeta::default() };
    },
    every_version: false,
};

impl Node {
    pub fn provider_id(&self) -> Option<&str> {
        self.spec.provider_id.as_deref().filter(|id| !id.is_empty())
    }
}

/// What a workload cluster has for one machine.
#[derive(Debug)]
pub enum Found {
    /// The first attempt to connect has not ended.
    NotYetKnown,
    Unreachable(String),
    Nothing,
    /// It has the machine's providerID, or else its name.
    Node(Arc<Node>),
}
