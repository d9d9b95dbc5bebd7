//! VSphereMachine.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CloneSpec, Condition, Initialization, MachineDeprecated, NetworkStatus, PowerSpec, conditions_schema};
use crate::declare::Unset;

kind! {
    /// The vSphere side of a Machine. The controller makes a VSphereVM from it, and deleting it destroys the VM.
    VSphereMachine("infrastructure.cluster.x-k8s.io", "vspheremachines", NamespaceResourceScope) {
        spec: VSphereMachineSpec, status: VSphereMachineStatus
    }
}

has_conditions!(VSphereMachineStatus);

objects! {
    /// The VM that is wanted. Only providerID, network.devices and the power-off settings can be changed later.
    pub struct VSphereMachineSpec {
        #[serde(flatten)]
        pub clone: CloneSpec,
        #[serde(flatten)]
        pub power: PowerSpec,
        /// vsphere:// and the VM's BIOS UUID, which ties the Machine to its Node. Written by the controller, and not
        /// allowed in a template.
        #[serde(rename = "providerID")]
        #[schemars(length(min = 1, max = 512))]
        pub provider_id: Option<String>,
        /// How the VM, and so the guest and its Node, are named. Unset means the name of the Machine.
        pub naming: Naming,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct Naming {
        /// A Go template over .machine.name, with the added functions trunc and trimSuffix. The result is cut to 63
        /// characters and must differ between machines.
        #[schemars(length(min = 1, max = 1024))]
        pub template: Option<String>,
    }

    /// What the controller last saw of the machine.
    #[schemars(extend("minProperties" = 1))]
    pub struct VSphereMachineStatus {
        /// The state of the machine. Ready sums it up, and VirtualMachineProvisioned says what it waits for.
        #[schemars(schema_with = "conditions_schema")]
        pub conditions: Vec<Condition>,
        /// Progress of the first provisioning.
        pub initialization: Initialization,
        /// The guest's addresses and name. Cluster API copies them to the Machine.
        #[schemars(length(max = 128))]
        pub addresses: Vec<MachineAddress>,
        /// The VM's network adapters.
        #[schemars(length(max = 128))]
        pub network: Vec<NetworkStatus>,
        /// Fields kept for clients of older API versions.
        pub deprecated: MachineDeprecated,
    }

    #[schemars(extend("required" = ["type", "address"]))]
    pub struct MachineAddress {
        /// ExternalIP for an address of the guest, InternalDNS for its name.
        #[serde(rename = "type")]
        pub type_: AddressType,
        /// The address or name.
        #[schemars(length(min = 1, max = 256))]
        pub address: String,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AddressType {
    Hostname,
    #[default]
    ExternalIP,
    InternalIP,
    ExternalDNS,
    InternalDNS,
}

impl Unset for AddressType {}
