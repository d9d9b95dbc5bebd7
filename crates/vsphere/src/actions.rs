//! Starting tasks that change VMs.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::time::{Instant, timeout_at};

use crate::{
    DISKS_KEY, Error, LoggedAction, Marks, MoRef, PciDevice, Power, PreparedClone, Result, Session, Task, TaskState,
    TransportError,
    clone::{device_change, option, profile},
    mirror::Effect,
    server::{Claim, Hold, Purpose},
    vm::{DEVICES, is_disk},
    wire::{
        soap::method,
        xml::{Node, el},
    },
};

#[derive(Clone, Debug)]
pub enum Action {
    Clone(PreparedClone),
    /// `version` is the number in `vmx-19`.
    Upgrade {
        vm: MoRef,
        version: u32,
    },
    /// Adds exactly these devices; see [`Vm::missing_pci`](crate::Vm::missing_pci).
    AddPci {
        vm: MoRef,
        devices: Vec<PciDevice>,
    },
    /// Writes the guest metadata and, if given, a [`Vm::disk_record`](crate::Vm::disk_record).
    SetMetadata {
        vm: MoRef,
        text: String,
        record_disks: Option<Vec<String>>,
    },
    /// An empty value removes its key.
    SetExtraConfig {
        vm: MoRef,
        pairs: Vec<(String, String)>,
    },
    /// Gives the policy of this name to the VM's home and to the disks with these keys.
    ApplyStoragePolicy {
        vm: MoRef,
        policy: String,
        disks: Vec<i32>,
    },
    PowerOn(MoRef),
    PowerOff(MoRef),
    /// Removes all snapshots and keeps the current state. A disk that is part of a snapshot cannot be detached.
    RemoveSnapshots(MoRef),
    /// Removes the disks with these keys and leaves their files.
    DetachDisks {
        vm: MoRef,
        keys: Vec<i32>,
    },
    /// Deletes the VM with every disk that is still attached. An orphaned VM is only taken off vCenter's list.
    Destroy(MoRef),
}

/// How an attempt to remove a folder or a cached template ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    Gone,
    /// Something is at work on it. Ask again.
    Busy,
    /// Holds why, as a clause.
    Kept(String),
}

impl Action {
    /// What the log calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Clone(_) => "clone",
            Self::Upgrade { .. } => "upgrade-hardware",
            Self::AddPci { .. } => "add-pci-devices",
            Self::SetMetadata { .. } => "set-metadata",
            Self::SetExtraConfig { .. } => "set-extra-config",
            Self::ApplyStoragePolicy { .. } => "apply-storage-policy",
            Self::PowerOn(_) => "power-on",
            Self::PowerOff(_) => "power-off",
            Self::RemoveSnapshots(_) => "remove-snapshots",
            Self::DetachDisks { .. } => "detach-disks",
            Self::Destroy(_) => "destroy",
        }
    }

    /// The VM that it changes. A clone has none yet.
    pub fn vm(&self) -> Option<&MoRef> {
        match self {
            Self::Clone(_) => None,
            Self::Upgrade { vm, .. }
            | Self::AddPci { vm, .. }
            | Self::SetMetadata { vm, .. }
            | Self::SetExtraConfig { vm, .. }
            | Self::ApplyStoragePolicy { vm, .. }
            | Self::PowerOn(vm)
            | Self::PowerOff(vm)
            | Self::RemoveSnapshots(vm)
            | Self::DetachDisks { vm, .. }
            | Self::Destroy(vm) => Some(vm),
        }
    }

    /// Whether another task follows it in building or destroying a VM.
    fn leads_to_another(&self) -> bool {
        !matches!(self, Self::PowerOn(_) | Self::Destroy(_) | Self::SetExtraConfig { .. })
    }

    fn purpose(&self) -> Purpose {
        match self {
            Self::PowerOff(_) | Self::RemoveSnapshots(_) | Self::DetachDisks { .. } | Self::Destroy(_) => {
                Purpose::Deletion
            }
            _ => Purpose::Other,
        }
    }
}

impl Session {
    /// Reserves a task slot for `user` for a few seconds, or queues the user and fails with [`Error::Busy`].
    /// A queued user is woken when a slot has been reserved for it.
    ///
    /// Slots are shared out between *tenants*. A tenant is the users of one account whose names agree up to the last
    /// slash, such as `VSphereVM/team-a/web-0` and `VSphereVM/team-a/web-1`.
    pub fn reserve(&self, user: &str) -> Result<()> {
        self.server.slots.reserve(Claim { tenant: &self.tenant(user), user, purpose: Purpose::Other })
    }

    /// As [`Session::reserve`], ahead of this tenant's users who are not deleting a VM.
    pub fn reserve_for_deletion(&self, user: &str) -> Result<()> {
        self.server.slots.reserve(Claim { tenant: &self.tenant(user), user, purpose: Purpose::Deletion })
    }

    /// Keeps `user`'s reservation until the result is dropped, and for the usual few seconds after that.
    pub fn hold_reservation(&self, user: &str) -> Hold {
        self.server.slots.hold(user)
    }

    fn tenant(&self, user: &str) -> Arc<str> {
        let (group, _) = user.rsplit_once('/').unwrap_or_default();
        format!("{} {group}", self.account).into()
    }

    /// Hands on a reservation that will not be used, without waiting for it to lapse.
    /// A place in the queue is kept: a user whose reservation lapsed has one, and nothing else would wake it.
    pub fn unreserve(&self, user: &str) {
        self.server.slots.decline(user);
    }

    /// Starts a task, which is then watched for `user`. It queues as [`Session::reserve`] does.
    ///
    /// Unless it is the last step of building or destroying a VM, its end leaves `user` with a reservation. So under the
    /// limit a VM is finished before another is begun.
    ///
    /// A request that may have arrived is never repeated; see [`Error::may_have_started`].
    pub async fn start(&self, user: &str, action: Action) -> Result<MoRef> {
        self.client.check()?;
        let (slot, continues) = (
            self.server.slots.take(Claim { tenant: &self.tenant(user), user, purpose: action.purpose() })?,
            action.leads_to_another(),
        );
        let (call, effect) = self.task_call(action).await.map_err(Error::unsent)?;
        let reply = self.call_naming_denial(&call).await;
        if matches!((&effect, &reply), (Effect::Clone, Err(Error::Fault(_)))) {
            self.forget_lookups();
        }
        let task = reply?.required("returnval")?;
        if continues {
            slot.keep_for_next_task();
        }
        self.mirror.follow_task(user, &task, Some(slot), Some(effect));
        Ok(task)
    }

    /// Changes a VM's marks, and watches the VM for `user`. On success the mirror shows the result.
    ///
    /// A refusal has a deadline, so the task does not count against the task limit and never queues for it. It is waited
    /// for as long as a call is. After an error that [`may_have_started`](Error::may_have_started), it may yet succeed.
    pub async fn write_marks(&self, user: &str, vm: &MoRef, marks: Marks) -> Result<()> {
        let deadline = Instant::now() + self.client.timeout();
        let timed_out = |sent| self.client.connection.error(TransportError::TimedOut { sent });
        timeout_at(deadline, self.vm(user, vm)).await.map_err(|_| timed_out(false))?.map_err(Error::unsent)?;
        let pairs = marks.pairs();
        if pairs.is_empty() {
            return Ok(());
        }
        let (call, effect) = self.task_call(Action::SetExtraConfig { vm: vm.clone(), pairs }).await?;
        let Ok(reply) = timeout_at(deadline, self.call_naming_denial(&call)).await else {
            // The call was cut short of its own deadline, at which it would have done this.
            self.client.connection.note_silence();
            return Err(timed_out(true));
        };
        let task = reply?.required("returnval")?;
        let ended = timeout_at(deadline, self.mirror.await_task(&task, Some(effect))).await;
        match ended.map_err(|_| timed_out(true))?.map_err(Error::sent)? {
            Some(Task { state: TaskState::Failed(fault), .. }) => {
                let named = timeout_at(deadline, self.client.name_denied_object(fault.clone())).await;
                Err(Error::Fault(named.unwrap_or(fault)))
            }
            Some(_) => Ok(()),
            None => Err(Error::protocol("it has forgotten the task that it had just started")),
        }
    }

    /// Asks the guest to shut down. There is no task; the VM's power state tells when it has.
    pub async fn shutdown_guest(&self, vm: &MoRef) -> Result<()> {
        vm.expect_kind("VirtualMachine", "vmRef")?;
        self.call_naming_denial(&method("ShutdownGuest", vm)).await.map(drop)
    }

    /// Runs a short task to its end, outside the task limit. One that vCenter forgets counts as done.
    pub(crate) async fn run_task(&self, log: &LoggedAction, call: &Node) -> Result<()> {
        let task = log.started(self.call_naming_denial(call).await.and_then(|reply| reply.required("returnval")))?;
        let state = self.mirror.await_task(&task, None).await?.map(|task| task.state);
        log.ended(&task, state.as_ref());
        match state {
            Some(TaskState::Failed(fault)) => Err(Error::Fault(fault)),
            _ => Ok(()),
        }
    }

    pub(crate) async fn call_naming_denial(&self, call: &Node) -> Result<Node> {
        match self.client.call(|_| call.clone()).await {
            Err(Error::Fault(fault)) => Err(Error::Fault(self.client.name_denied_object(fault).await)),
            reply => reply,
        }
    }

    async fn task_call(&self, action: Action) -> Result<(Node, Effect)> {
        // `Destroy_Task` would delete a folder or a whole datacenter just as readily.
        let on = |name, vm: &MoRef| vm.expect_kind("VirtualMachine", "vmRef").map(|()| method(name, vm));
        let reconfigure =
            |vm, spec: Vec<Node>| on("ReconfigVM_Task", vm).map(|call| call.with(el("spec").with_all(spec)));
        Ok(match &action {
            Action::Clone(clone) => (self.clone_call(clone.clone()).await?, Effect::Clone),
            Action::Upgrade { vm, version } => {
                (on("UpgradeVM_Task", vm)?.set("version", format!("vmx-{version:02}")), Effect::Other(vm.clone()))
            }
            Action::AddPci { vm, devices } => {
                (reconfigure(vm, devices.iter().zip(200..).map(add_pci).collect())?, Effect::Other(vm.clone()))
            }
            Action::SetMetadata { vm, text, record_disks } => {
                let mut spec = vec![
                    option("guestinfo.metadata", &BASE64_STANDARD.encode(text)),
                    option("guestinfo.metadata.encoding", "base64"),
                ];
                spec.extend(record_disks.as_ref().map(|disks| option(DISKS_KEY, &disks.join(","))));
                (reconfigure(vm, spec)?, Effect::Metadata(vm.clone(), text.clone(), record_disks.clone()))
            }
            Action::SetExtraConfig { vm, pairs } => {
                let spec = pairs.iter().map(|(key, value)| option(key, value)).collect();
                (reconfigure(vm, spec)?, Effect::Other(vm.clone()))
            }
            Action::ApplyStoragePolicy { vm, policy, disks } => {
                let id = self.policy_id(policy, "storagePolicyName").await?;
                let edits = self.disk_changes(vm, disks, "edit").await?.into_iter();
                let spec = edits.map(|edit| edit.with(profile("profile", &id))).chain([profile("vmProfile", &id)]);
                (reconfigure(vm, spec.collect())?, Effect::Other(vm.clone()))
            }
            Action::DetachDisks { vm, keys } => {
                (reconfigure(vm, self.disk_changes(vm, keys, "remove").await?)?, Effect::Other(vm.clone()))
            }
            Action::RemoveSnapshots(vm) => (on("RemoveAllSnapshots_Task", vm)?, Effect::Other(vm.clone())),
            Action::PowerOn(vm) => (on("PowerOnVM_Task", vm)?, Effect::Power(vm.clone(), Power::On)),
            Action::PowerOff(vm) => (on("PowerOffVM_Task", vm)?, Effect::Power(vm.clone(), Power::Off)),
            Action::Destroy(vm) => (on("Destroy_Task", vm)?, Effect::Destroy(vm.clone())),
        })
    }

    /// A change must carry the whole device, which the mirror does not keep. With no file operation, files stay.
    async fn disk_changes(&self, vm: &MoRef, keys: &[i32], operation: &str) -> Result<Vec<Node>> {
        let object = self.client.properties(vm, &[DEVICES]).await?;
        let chosen = |device: &&Node| is_disk(device) && device.number_at("key").is_some_and(|key| keys.contains(&key));
        let change = |disk: &Node| device_change(operation).with(disk.renamed("device"));
        Ok(object.list(DEVICES).iter().filter(chosen).map(change).collect())
    }
}

fn add_pci((device, key): (&PciDevice, i32)) -> Node {
    let backing = match device {
        PciDevice::Vgpu { profile } => {
            el("backing").typed("VirtualPCIPassthroughVmiopBackingInfo").set("vgpu", profile)
        }
        PciDevice::Passthrough { vendor_id, device_id, custom_label } => el("backing")
            .typed("VirtualPCIPassthroughDynamicBackingInfo")
            .set("deviceName", "")
            .with(el("allowedDevice").set("vendorId", vendor_id).set("deviceId", device_id))
            .set_some("customLabel", Some(custom_label).filter(|label| !label.is_empty())),
    };
    let device = el("device").typed("VirtualPCIPassthrough").set("key", -key).with(backing);
    device_change("add").with(device)
}
