//! What vCenter has for an audit: each object's VM, and stamped VMs that have no object.

use std::collections::BTreeMap;

use capv_api::{VSphereCluster, VSphereMachine, VSphereVM};
use capv_runtime::Object;
use capv_vsphere::{Power, Session, Vm};

use super::Entry;
use crate::halt::{Flow, Halt};
use crate::vm::{Choice, Marks};
use crate::world::{World, by_stamp};
use crate::{Hub, vcenter};

/// One login for each server and account that the audit has met.
#[derive(Default)]
pub struct Vms(BTreeMap<(String, String), Session>);

fn problem(hub: &Hub, infra: Option<&VSphereCluster>, halt: Halt) -> String {
    format!("vCenter could not be asked: {}", hub.login_problem(infra, &halt))
}

fn described(vm: &Vm) -> Entry {
    let power = match vm.power {
        Power::On => "on",
        Power::Off => "off",
        Power::Suspended => "suspended",
    };
    let words = [vm.moref.id.as_str(), power]
        .into_iter()
        .chain(vm.nics.iter().flat_map(|nic| &nic.addresses).map(String::as_str));
    Entry { detail: words.collect::<Vec<_>>().join(", "), ..Entry::new("VM", &vm.name) }
}

impl Vms {
    async fn session(
        &mut self,
        hub: &Hub,
        user: &str,
        server: &str,
        pin: Option<&str>,
        infra: Option<&VSphereCluster>,
    ) -> Flow<Session> {
        let session =
            hub.log_in(user, server, &[pin, infra.and_then(|infra| infra.spec.thumbprint.as_deref())], infra).await?;
        self.0.insert((session.server().to_owned(), hub.account(infra).await?.username), session.clone());
        Ok(session)
    }

    /// Returns what is wrong with the cluster's login.
    pub async fn log_in(&mut self, hub: &Hub, infra: &VSphereCluster) -> Option<String> {
        let user = vcenter::user::<VSphereCluster>(&infra.key());
        self.session(hub, &user, &infra.spec.server, None, Some(infra))
            .await
            .err()
            .map(|halt| problem(hub, Some(infra), halt))
    }

    /// `None` for an object whose VM is yet to be made.
    pub async fn entry(
        &mut self,
        hub: &Hub,
        object: &VSphereVM,
        machine: &VSphereMachine,
        infra: Option<&VSphereCluster>,
    ) -> Option<Entry> {
        let (spec, key) = (&object.spec.clone, object.key());
        let marks = Marks::of(&hub.world, object, Some(machine), object.status.as_ref());
        let find = async {
            let (user, server) = (vcenter::user::<VSphereVM>(&key), spec.server.as_deref().unwrap_or_default());
            let session = self.session(hub, &user, server, spec.thumbprint.as_deref(), infra).await?;
            let mut vms = Vec::new();
            for moref in
                session.find_by_uuid(marks.bios_uuid.as_ref().unwrap_or(&marks.uid), marks.bios_uuid.is_none()).await?
            {
                vms.extend(session.read_vm(&moref).await?);
            }
            let (datacenter, folder) =
                (spec.datacenter.as_deref().unwrap_or_default(), spec.folder.as_deref().unwrap_or_default());
            let in_place =
                if marks.needs_place(&vms) { session.find_by_name(datacenter, folder, &key.name).await? } else { None };
            Ok(marks.choose(&vms, in_place.as_ref()))
        };
        let entry = Entry::new("VM", &key.name);
        Some(match find.await {
            Ok(Choice::One(vm)) => described(&vm),
            Ok(Choice::Nothing) => {
                entry.with(format!("vCenter has no VM of this machine with the BIOS UUID {}", marks.bios_uuid?))
            }
            Ok(Choice::Several(vms)) => {
                Entry { children: vms.iter().map(|vm| described(vm)).collect(), ..entry.with("several VMs match") }
            }
            Err(halt) => entry.with(problem(hub, infra, halt)),
        })
    }

    pub async fn orphans(&self, world: &World) -> Vec<Entry> {
        let mut orphans = BTreeMap::new();
        for ((server, _), session) in &self.0 {
            let read = async {
                for (moref, stamp) in session.stamped_vms().await?.iter() {
                    let known = !world.vms.find(&by_stamp(), &[stamp]).is_empty()
                        || !world.vsphere_machines.find(&by_stamp(), &[stamp]).is_empty();
                    if !known && let Some(vm) = session.read_vm(moref).await?.filter(|vm| !vm.is_template) {
                        let why = format!(
                            "it has a stamp that no object here has: it was retained or leaked on {server}, or is another management cluster's"
                        );
                        orphans.insert((server, moref.id.clone()), described(&vm).with(why));
                    }
                }
                Ok::<_, capv_vsphere::Error>(())
            };
            if let Err(error) = read.await {
                orphans.insert(
                    (server, String::new()),
                    Entry::new("vCenter", server).with(format!("its VMs could not be listed: {error}")),
                );
            }
        }
        orphans.into_values().collect()
    }
}
