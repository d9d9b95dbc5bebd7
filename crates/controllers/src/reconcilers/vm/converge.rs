//! The normal path: from an object to a VM that runs and has an address.

use std::net::IpAddr;

use capv_api::VSphereVM;
use capv_api::names::annotation::{NO_GUEST_TOOLS, POWER_HOLD};
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Action, Power, Session, Vm};

use super::configure::{self, Step, Want};
use super::halt::{Flow, Halt};
use super::memory::Tasks;
use super::plan::{self, Next};
use super::reconcile::VmReconcile;
use super::{guest, request};
use crate::reconcilers::ip_claims::{Claims, PoolAddress, VmClaims};
use crate::reconcilers::shared::phases::Phase;
use crate::status::conditions::{self, Conditions, Reason};
use crate::status::reasons::{claims, metadata, pci, provisioned};

/// The guest metadata, and the pool addresses in it.
type Addressed = (String, Vec<IpAddr>);
/// Why there is no guest metadata yet.
type Unaddressed = (Reason, String, Outcome);

impl VmReconcile<'_> {
    /// What keeps an object that is not being deleted from going to vCenter.
    pub fn missing_precondition(&self) -> Option<Next> {
        let (object, cluster) =
            (&self.pass.object, self.cluster.as_ref().and_then(|key| self.caches.clusters.get(key)));
        let has_begun = object.spec.bios_uuid.is_some() || self.pass.status.task_ref.is_some();
        let why = match &self.machine {
            None => "No VSphereMachine has this object as its VSphereVM",
            Some(_) if cluster.is_none() => "Its Cluster does not exist",
            Some(_) if self.infra.is_none() => "Its Cluster has no VSphereCluster",
            Some(_) if has_begun => return None,
            Some(_) => {
                return awaited_static_address(object).map(|(reason, why, outcome)| Next::Wait(reason, why, outcome));
            }
        };
        Some(Next::Wait(provisioned::FAILED, why.to_owned(), Outcome::Waiting))
    }

    /// An object that is not in charge yet only reports on the VM.
    pub async fn converge(&mut self, session: &Session, vm: &Vm, is_in_charge: bool) -> Flow<Outcome> {
        self.bind(vm, is_in_charge).await?;
        let object = self.pass.object.clone();
        let spec = &object.spec.clone;
        let addressed = self.metadata(vm).await?;
        let want = Want {
            hardware_version: if vm.power == Power::On { 0 } else { request::hardware_version(spec)? },
            pci_devices: request::pci_devices(spec)?,
            metadata: addressed.as_ref().ok().map(|(text, _)| text.clone()),
            power_held: self.is_power_held(),
        };
        let step = configure::towards_running(&want, vm);
        if !is_in_charge && step != Step::Runs {
            return Err(self.halt(
                provisioned::TAKING_OVER,
                plan::taking_over(self.vms.takeover_delay),
                Outcome::Waiting,
            ));
        }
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
                let is_new = vm.recorded_disks.is_none() && (vm.metadata.is_none() || self.memory.is_fresh_clone);
                let record_disks = is_new.then(|| vm.disk_record());
                (Action::SetMetadata { vm: moref, text, record_disks }, "Writing the guest metadata")
            }
            Step::PowerOn => {
                return self.power_on(session, vm, &addressed.map(|(_, pool)| pool).unwrap_or_default()).await;
            }
            Step::Runs => return self.report_running(session, vm, want.metadata.as_deref(), is_in_charge).await,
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
    async fn metadata(&mut self, vm: &Vm) -> Flow<Result<Addressed, Unaddressed>> {
        let object = self.pass.object.clone();
        let mut vm_claims = VmClaims::of(&self.vms.ownership, &object);
        let is_blank = vm.metadata.is_none() && vm.power == Power::Off;
        // The pool has taken the address back already. A new claim is likely to get the same one.
        if vm_claims.has_terminating() {
            self.confirm().await?;
            vm_claims.drop_terminating().await?;
            let why = "Waiting for deleted IPAddressClaims to go, to make them anew";
            self.pass.status.set(claims::WAITING, why);
            return Ok(Err((provisioned::WAITING_FOR_CLAIMS, why.to_owned(), Outcome::Waiting)));
        }
        let is_restored = !object.metadata.uid.as_ref().is_some_and(|uid| uid.eq_ignore_ascii_case(&vm.instance_uuid));
        if let Some(left) = vm_claims.awaited_for().filter(|_| is_restored && !is_blank) {
            self.pass.wake_within(left);
        } else if !vm_claims.is_complete() {
            self.confirm().await?;
            vm_claims.create_missing().await?;
        }
        let rendered = match vm_claims.resolve(&mut self.pass.status) {
            Claims::Pending(why) => return Ok(Err((provisioned::WAITING_FOR_CLAIMS, why, Outcome::Waiting))),
            Claims::Broken(why) => Err(why),
            Claims::Bound(addresses) => guest::render(&object.key().name, &object.spec.clone.network, &addresses, vm)
                .map(|text| (text, addresses.iter().flatten().map(PoolAddress::address).collect())),
        };
        Ok(match rendered {
            Ok(addressed) => awaited_static_address(&object).map_or(Ok(addressed), Err),
            Err(why) => {
                self.pass.status.set(claims::NOT_FULFILLED, &why);
                Err((provisioned::FAILED, why, Outcome::Blocked))
            }
        })
    }

    async fn report_state(&mut self, session: &Session, vm: &Vm) -> Flow<()> {
        if let Some(host) = &vm.host {
            self.pass.status.host = Some(session.name_of(host).await?).filter(|name| fits_status(name));
        }
        let runs = vm.power == Power::On && self.pass.status.is_true(&provisioned::TYPE);
        let assumed = (vm.power == Power::On && self.lacks_guest_tools()).then(|| guest::with_given_addresses(vm));
        guest::report(&mut self.pass.status, assumed.flatten().as_ref().unwrap_or(vm), runs);
        Ok(())
    }

    async fn report_running(
        &mut self,
        session: &Session,
        vm: &Vm,
        wanted: Option<&str>,
        is_in_charge: bool,
    ) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        match wanted.map(|wanted| guest::address_difference(vm, wanted)) {
            Some(Some(difference)) => self.pass.status.set(metadata::ADDRESSES_DIFFER, difference),
            Some(None) => self.pass.status.remove(&metadata::TYPE),
            None => {}
        }
        self.report_state(session, vm).await?;
        // `tagIDs` cannot change, so a VM that has been provisioned has them.
        let (tag_ids, was_provisioned) =
            (&object.spec.clone.tag_ids, conditions::is_true(&*object, &provisioned::TYPE));
        if is_in_charge && !self.memory.tags_attached && !was_provisioned && !tag_ids.is_empty() {
            self.failure = provisioned::TAGS_FAILED;
            let log = self.logged(session, "attach-tags", Some(&vm.moref), "spec.tagIDs names them");
            log.answered(session.attach_tags(&vm.moref, tag_ids).await)?;
            self.failure = provisioned::FAILED;
        }
        (self.memory.tags_attached, self.memory.is_fresh_clone) = (is_in_charge, false);
        if self.pass.status.addresses.is_empty() {
            let mut why = "The VM is on, but VMware Tools reports no address".to_owned();
            if self.lacks_guest_tools() {
                why += &format!(". The annotation {NO_GUEST_TOOLS} needs static or pool addresses, and no DHCP");
            }
            return Err(self.halt(provisioned::WAITING_FOR_GUEST, why, Outcome::Waiting));
        }
        self.memory.tasks.booking = None;
        self.pass.status.ready = Some(true);
        self.pass.status.set(provisioned::PROVISIONED, "");
        self.pass.urgent |= !was_provisioned;
        self.vms.phases.end(&object.key(), Phase::Boot);
        if !is_in_charge {
            return Ok(Outcome::Settled);
        }
        self.join_module(session, vm).await?;
        let tagged = self.attach_named_tags(session, vm).await?;
        let has_attributes = self.set_attributes(session, vm).await?;
        let erasing = self.erase_bootstrap_data(session, vm).await?;
        if erasing.is_none() {
            self.memory.tasks = Tasks::default();
        }
        Ok(if tagged && has_attributes { erasing.unwrap_or(Outcome::Settled) } else { Outcome::Retry })
    }
}

/// Whether the schema lets `status.host` have this name.
pub fn fits_status(host: &str) -> bool {
    (1..=1024).contains(&host.len())
}

fn awaited_static_address(object: &VSphereVM) -> Option<Unaddressed> {
    let at = guest::unaddressed_device(&object.spec.clone.network)?;
    let why = format!(
        "spec.network.devices[{at}] has none of dhcp4, dhcp6, ipAddrs, addressesFromPools and skipIPAllocation"
    );
    Some((provisioned::WAITING_FOR_STATIC_IP, why, Outcome::Waiting))
}
