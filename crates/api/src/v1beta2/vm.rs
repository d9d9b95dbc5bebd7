//! VSphereVM.

use super::{CloneMode, CloneSpec, Condition, MachineDeprecated, NetworkStatus, PowerSpec, Time, conditions_schema};

kind! {
    /// One VM in vCenter. The controller makes it from a VSphereMachine, and deleting it destroys the VM.
    VSphereVM("infrastructure.cluster.x-k8s.io", "vspherevms", NamespaceResourceScope) {
        spec: VSphereVMSpec, status: VSphereVMStatus
    }
}

has_conditions!(VSphereVMStatus);

objects! {
    /// The VSphereMachine's spec, completed from its cluster and failure domain. Written by the controller.
    pub struct VSphereVMSpec {
        #[serde(flatten)]
        pub clone: CloneSpec,
        #[serde(flatten)]
        pub power: PowerSpec,
        /// The Secret that holds the guest's cloud-init or Ignition data.
        pub bootstrap_ref: Option<NameRef>,
        /// The BIOS UUID by which the VM is found. Written once by the controller.
        #[serde(rename = "biosUUID")]
        #[schemars(length(min = 1, max = 1024))]
        pub bios_uuid: Option<String>,
    }

    #[schemars(extend("required" = ["name"]))]
    pub struct NameRef {
        /// The name of the object, in the same namespace.
        #[schemars(length(min = 1, max = 253))]
        pub name: String,
    }

    /// What the controller last saw of the VM.
    #[schemars(extend("minProperties" = 1))]
    pub struct VSphereVMStatus {
        /// The state of the VM. Ready sums it up, and the others say what it waits for.
        #[schemars(schema_with = "conditions_schema")]
        pub conditions: Vec<Condition>,
        /// The ESXi host that runs the VM.
        #[schemars(length(min = 1, max = 1024))]
        pub host: Option<String>,
        /// True once the VM is powered on and has an address.
        pub ready: Option<bool>,
        /// The IP addresses that the guest reports.
        #[schemars(length(max = 128), inner(length(min = 1, max = 39)))]
        pub addresses: Vec<String>,
        /// The kind of clone that was made: fullClone if the template had no snapshot to link to.
        #[serde(deserialize_with = "CloneMode::lenient")]
        pub clone_mode: Option<CloneMode>,
        /// The ID of the snapshot that a linked clone was made from.
        #[schemars(length(min = 1, max = 1024))]
        pub snapshot: Option<String>,
        /// After a failed task, the time before which it is not tried again.
        pub retry_after: Option<Time>,
        /// The ID of the vCenter task that is being waited for, such as task-17.
        #[schemars(length(min = 1, max = 2048))]
        pub task_ref: Option<String>,
        /// The VM's network adapters.
        #[schemars(length(max = 128))]
        pub network: Vec<NetworkStatus>,
        /// The ID of the cluster module that the VM has joined.
        #[serde(rename = "moduleUUID")]
        #[schemars(length(max = 2048))]
        pub module_uuid: Option<String>,
        /// The VM's managed object reference, such as VirtualMachine:vm-42. It changes if the VM is registered anew.
        #[schemars(length(min = 1, max = 2048))]
        pub vm_ref: Option<String>,
        /// Fields kept for clients of older API versions.
        pub deprecated: MachineDeprecated,
    }
}
