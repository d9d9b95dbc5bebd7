//! Maps Nodes to machines. A machine looks only in the Nodes of its own Cluster, so nothing that a Node says about
//! itself can reach a machine of another.

mod kubeconfig;
mod workloads;

use std::sync::Arc;

use capv_api::VSphereMachineStatus;
use capv_runtime::Object;
use capv_runtime::store::{Index, Shape};
use kube::core::ObjectMeta;
use serde::Deserialize;
pub use workloads::{Workloads, connect_once, queue};

use crate::conditions::Conditions;
use crate::reasons::node;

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

const BY_PROVIDER_ID: Index<Node> = Index { name: "provider-id", key: |node| Some(vec![node.provider_id()?]) };

const SHAPE: Shape<Node> = Shape {
    indexes: &[BY_PROVIDER_ID],
    prune: |node| {
        let ObjectMeta { name, uid, resource_version, .. } = std::mem::take(&mut node.metadata);
        node.metadata = ObjectMeta { name, uid, resource_version, ..ObjectMeta::default() };
    },
    every_version: false,
};

impl Node {
    fn provider_id(&self) -> Option<&str> {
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

/// Sets `NodeRegistered` for a machine whose VM is up.
pub fn report(status: &mut VSphereMachineStatus, found: &Found, provider_id: &str) {
    match found {
        // What was known before a restart stands until there is news.
        Found::NotYetKnown if status.get(&node::ASPECT).is_some() && !status.says(node::WAITING_FOR_VM) => {}
        Found::NotYetKnown | Found::Nothing => {
            status.set(node::WAITING_FOR_NODE, "The VM is up, but no Node has joined")
        }
        Found::Unreachable(why) => status.set(node::UNREACHABLE, why),
        Found::Node(found) => {
            let name = found.key().name;
            match found.provider_id() {
                Some(id) if id == provider_id => status.set(node::REGISTERED, ""),
                Some(id) => {
                    status.set(node::MISMATCH, format!("Node {name} has the providerID {id:?}, not {provider_id:?}"))
                }
                None => status.set(
                    node::NO_PROVIDER_ID,
                    format!("Node {name} has no providerID: is the vSphere cloud provider running?"),
                ),
            }
        }
    }
}
