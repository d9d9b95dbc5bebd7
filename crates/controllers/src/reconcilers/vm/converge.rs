//! The normal path: from an object to a VM that runs and has an address.

use capv_api::VSphereVM;
use capv_api::names::annotation::POWER_HOLD;
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Action, Kind, Power, Session, Vm};

use super::halt::{Flow, Halt};
use super::memory::Tasks;
use super::plan::{self, Step, Want};
use super::reconcile::VmReconcile;
use super::{guest, hold, request};
use crate::reconcilers::ip_claims::{Claims, VmClaims};
use crate::status::conditions::{self, Conditions, Reason};
use crate::status::reasons::{claims, metadata, pci, provisioned};

/// Why there is no guest metadata yet.
type Unaddressed = (Reason, String, Outcome);

impl VmReconcile<'_> {
    pub async fn provision(&mut self) -> Flow<Outcome> {
        self.await_relatives()?;
        let object = self.pass.object.clone();
        let started = object.spec.bios_uuid.is_some() || self.pass.status.task_ref.is_some();
        if let Some((reason, why, outcome)) = awaited_static_address(&object).filter(|_| !started) {
            return Err(self.halt(reason, why, outcome));
        }
        let session = self.log_in().await?;
        self.follow_task(&session).await?;
        let Some(vm) = self.locate(&session).await? else {
            let Some(uuid) = self.identity().bios_uuid else { return self.clone_vm(&session).await };
            self.pass.status.ready = self.pass.status.ready.map(|_| false);
            let why = format!(
                "vCenter has no VM of this machine with the BIOS UUID {uuid}. It is never cloned again; if it is gone for good, delete the Machine"
            );
            return Err(self.halt(provisioned::NOT_FOUND, why, Outcome::Retry));
        };
        let seniority = |vm: &VSphereVM| (vm.metadata.creation_timestamp.clone(), vm.key());
        if let Some(claimant) =
            self.other_claimants(&vm).iter().find(|claimant| seniority(claimant) < seniority(&object))
        {
            let why = format!("VM {} already belongs to VSphereVM {}", vm.name, claimant.key());
            return Err(self.halt(provisioned::AMBIGUOUS, why, Outcome::Blocked));
        }
        self.bind(&vm).await?;
        self.converge(&session, &vm).await
    }

    /// A relative that is missing for the moment is no news about a VM that runs.
    fn await_relatives(&mut self) -> Flow<()> {
        let cluster = self.cluster.as_ref().and_then(|key| self.caches.clusters.get(key));
        let why = match &self.machine {
            None => "No VSphereMachine has this object as its VSphereVM",
            Some(_) if cluster.is_none() => "Its Cluster does not exist",
            Some(_) if self.infra.is_none() => "Its Cluster has no VSphereCluster",
            Some(machine) if !hold::arrival_is_settled(&self.pass.object, machine) => {
                "Its owner reference is being repaired"
            }
            Some(_) => return Ok(()),
        };
        if !self.pass.status.is_true(&provisioned::TYPE) {
            self.pass.status.set(provisioned::FAILED, why);
        }
        Err(Halt::With(Outcome::Waiting))
    }

    async fn converge(&mut self, session: &Session, vm: &Vm) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        let spec = &object.spec.clone;
        let addressed = self.metadata(vm).await?;
        let want = Want {
            hardware_version: if vm.power == Power::On { 0 } else { request::hardware_version(spec)? },
            pci_devices: request::pci_devices(spec)?,
            metadata: addressed.as_ref().ok().cloned(),
            power_held: self.is_power_held(),
        };
        let step = plan::towards_running(&want, vm);
        if step != Step::PciMissing {
            self.pass.status.remove(&pci::TYPE);
        }
        if step != Step::Runs {
            self.pass.status.remove(&metadata::TYPE);
            self.pass.status.set(provisioned::CLONING, "Configuring the VM");
        }
        let moref = vm.moref.clone();
        let (action, doing) = match step {
            Step::Upgrade(version) => (Action::Upgrade { vm: moref, version }, "Upgrading the virtual hardware"),
            Step::AddPci(devices) => (Action::AddPci { vm: moref, devices }, "Adding PCI devices"),
            Step::SetMetadata(text) => {
                // Before its first boot, whatever disks the VM has came with the clone.
                let is_new = vm.recorded_disks.is_none() && (vm.metadata.is_none() || self.memory.knows_all_clones);
                let record_disks = is_new.then(|| vm.disk_record());
                (Action::SetMetadata { vm: moref, text, record_disks }, "Writing the guest metadata")
            }
            Step::PowerOn => return self.power_on(session, vm).await,
            Step::Runs => return self.report_running(session, vm, want.metadata.as_deref()).await,
            Step::AwaitMacs => {
                return Err(self.halt(
                    provisioned::CLONING,
                    "Waiting for vCenter to assign MAC addresses",
                    Outcome::Waiting,
                ));
            }
            Step::AwaitAddresses => {
                return Err(addressed
                    .err()
                    .map_or(Halt::With(Outcome::Waiting), |(reason, why, outcome)| self.halt(reason, why, outcome)));
            }
            Step::LeaveOff => {
                self.report_state(session, vm).await?;
                let why =
                    format!("The VM is not running, and the annotation {POWER_HOLD} keeps it from being powered on");
                return Err(self.halt(provisioned::POWER_HELD, why, Outcome::Blocked));
            }
            Step::Suspended => {
                return Err(self.halt(
                    provisioned::FAILED,
                    "The VM is suspended; resume it or power it off in vCenter",
                    Outcome::Blocked,
                ));
            }
            Step::PciMissing => {
                let why = "The running VM lacks some of spec.pciDevices; they are added once it is powered off";
                self.pass.status.set(pci::NOT_FOUND, why);
                return Err(self.halt(provisioned::FAILED, why, Outcome::Blocked));
            }
        };
        self.start(session, action, provisioned::CLONING, doing).await
    }

    /// Sees to the claims, and renders the guest metadata if every address is known.
    async fn metadata(&mut self, vm: &Vm) -> Flow<Result<String, Unaddressed>> {
        let object = self.pass.object.clone();
        let mut vm_claims = VmClaims::of(&self.vms.ownership, &object);
        let is_blank = vm.metadata.is_none() && vm.power == Power::Off;
        if is_blank && vm_claims.has_terminating() {
            self.confirm().await?;
            vm_claims.drop_terminating().await?;
            return Ok(Err((
                provisioned::WAITING_FOR_CLAIMS,
                "Waiting for earlier IPAddressClaims to go".to_owned(),
                Outcome::Waiting,
            )));
        }
        self.pass.again_in = vm_claims.awaited_for().filter(|_| !is_blank && hold::predates(vm, &object));
        if !vm_claims.is_complete() && self.pass.again_in.is_none() {
            self.confirm().await?;
            vm_claims.create_missing().await?;
        }
        let rendered = match vm_claims.resolve(&mut self.pass.status) {
            Claims::Pending(why) => return Ok(Err((provisioned::WAITING_FOR_CLAIMS, why, Outcome::Waiting))),
            Claims::Broken(why) => Err(why),
            Claims::Bound(addresses) => guest::render(&object.key().name, &object.spec.clone.network, &addresses, vm),
        };
        Ok(match rendered {
            Ok(text) => awaited_static_address(&object).map_or(Ok(text), Err),
            Err(why) => {
                self.pass.status.set(claims::NOT_FULFILLED, &why);
                Err((provisioned::FAILED, why, Outcome::Blocked))
            }
        })
    }

    /// Whatever decides where the VM runs comes first.
    async fn power_on(&mut self, session: &Session, vm: &Vm) -> Flow<Outcome> {
        self.reserve(session, provisioned::POWERING_ON)?;
        let placed = self.place(session, vm).await;
        match placed.inspect_err(|_| session.unreserve(&self.user))? {
            Some(action) => self.start(session, action, provisioned::CLONING, "Applying the storage policy").await,
            None => {
                self.failure = provisioned::POWER_ON_FAILED;
                self.start(session, Action::PowerOn(vm.moref.clone()), provisioned::POWERING_ON, "Powering on").await
            }
        }
    }

    /// Returns the task that is still needed, if any.
    async fn place(&mut self, session: &Session, vm: &Vm) -> Flow<Option<Action>> {
        if let Some(policy) = self.pass.object.spec.clone.storage_policy_name.clone() {
            let disks = session.disks_without_policy(vm, &policy).await?;
            if !disks.is_empty() {
                return Ok(Some(Action::ApplyStoragePolicy { vm: vm.moref.clone(), policy, disks }));
            }
        }
        if let Some(zone) = self.zone()?
            && let topology = &zone.domain.spec.topology
            && let (Some(hosts), Some(cluster)) = (&topology.hosts, &topology.compute_cluster)
        {
            let cluster =
                session.lookup(Kind::ComputeCluster, &topology.datacenter, cluster, "topology.computeCluster").await?;
            session.join_vm_group(&cluster, &hosts.vm_group_name, &vm.moref).await?;
        }
        if !self.join_module(session, vm).await? {
            let why = "Waiting for a cluster module; see the VSphereCluster's ClusterModulesReady condition";
            return Err(self.halt(provisioned::POWERING_ON, why, Outcome::Waiting));
        }
        // A VM that has run before may be off because its cluster is being moved or worked on.
        if conditions::is_true(&*self.pass.object, &provisioned::TYPE) || !self.memory.knows_all_clones {
            self.confirm().await?;
        }
        Ok(None)
    }

    /// Returns false while the VM should be in a module that the cluster has yet to make.
    async fn join_module(&mut self, session: &Session, vm: &Vm) -> Flow<bool> {
        let Some(infra) = self.infra.clone().filter(|infra| self.vms.anti_affinity.applies_to(infra)) else {
            return Ok(true);
        };
        let entries = &infra.spec.cluster_modules;
        if entries.iter().any(|entry| Some(&entry.module_uuid) == self.pass.status.module_uuid.as_ref()) {
            return Ok(true);
        }
        self.pass.status.module_uuid = None;
        let Some(placement) = self.vms.anti_affinity.placement(session, &infra, &self.pass.object).await? else {
            return Ok(true);
        };
        let Some(entry) = placement.entry(entries, &session.modules().await?) else {
            self.vms.anti_affinity.request_check(&infra.key());
            return Ok(false);
        };
        session.add_to_module(&entry.module_uuid, &vm.moref).await?;
        self.pass.status.module_uuid = Some(entry.module_uuid.clone());
        Ok(true)
    }

    async fn report_state(&mut self, session: &Session, vm: &Vm) -> Flow<()> {
        if let Some(host) = &vm.host {
            self.pass.status.host =
                Some(session.host_name(host).await?).filter(|name| (1..=1024).contains(&name.len()));
        }
        guest::report(&mut self.pass.status, vm);
        Ok(())
    }

    async fn report_running(&mut self, session: &Session, vm: &Vm, wanted: Option<&str>) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        match wanted.map(|wanted| guest::address_difference(vm, wanted)) {
            Some(Some(difference)) => self.pass.status.set(metadata::ADDRESSES_DIFFER, difference),
            Some(None) => self.pass.status.remove(&metadata::TYPE),
            None => {}
        }
        self.report_state(session, vm).await?;
        // `tagIDs` cannot change, so a VM that has been provisioned has them.
        if !self.memory.tags_attached && !conditions::is_true(&*object, &provisioned::TYPE) {
            self.failure = provisioned::TAGS_FAILED;
            session.attach_tags(&vm.moref, &object.spec.clone.tag_ids).await?;
            self.failure = provisioned::FAILED;
        }
        self.memory.tags_attached = true;
        if self.pass.status.addresses.is_empty() {
            return Err(self.halt(
                provisioned::WAITING_FOR_GUEST,
                "The VM is on, but VMware Tools reports no address",
                Outcome::Waiting,
            ));
        }
        self.pass.status.ready = Some(true);
        self.pass.status.set(provisioned::PROVISIONED, "");
        self.pass.urgent |= !conditions::is_true(&*object, &provisioned::TYPE);
        self.join_module(session, vm).await?;
        let tagged = self.attach_named_tags(session, vm).await?;
        let erasing = self.erase_bootstrap_data(session, vm).await?;
        if erasing.is_none() {
            self.memory.tasks = Tasks::default();
        }
        Ok(if tagged { erasing.unwrap_or(Outcome::Settled) } else { Outcome::Retry })
    }
}

fn awaited_static_address(object: &VSphereVM) -> Option<Unaddressed> {
    let at = guest::unaddressed_device(&object.spec.clone.network)?;
    let why = format!(
        "spec.network.devices[{at}] has none of dhcp4, dhcp6, ipAddrs, addressesFromPools and skipIPAllocation"
    );
    Some((provisioned::WAITING_FOR_STATIC_IP, why, Outcome::Waiting))
}
