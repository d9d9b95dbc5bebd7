//! What vCenter has for an audit: each object's VM, and stamped VMs that have no object.

use std::collections::BTreeMap;

use capv_api::names::annotation::ERASE_BOOTSTRAP_DATA;
use capv_api::{VSphereCluster, VSphereMachine, VSphereVM};
use capv_controllers::Context;
use capv_controllers::access::{self, AccountOf, LoginError};
use capv_controllers::cache::Caches;
use capv_controllers::cache::indexes::by_stamp;
use capv_controllers::reconcilers::shared::identity::{Verdict, VmIdentity};
use capv_controllers::reconcilers::shared::search::{Found, Search};
use capv_controllers::reconcilers::vm::bootstrap_data::{self, BootstrapData};
use capv_runtime::Object;
use capv_vsphere::{Error, Power, Session, Vm, Whereabouts};
use futures::future::join_all;

use super::report::{Code, Entry, Facts, Finding, VmFacts, power_word};

/// One login for each server and account that the audit has met.
#[derive(Default)]
pub struct Vms(BTreeMap<(String, String), Session>);

fn problem(error: LoginError) -> Finding {
    let is_silent = matches!(error, LoginError::VCenter(Error::Unreachable { .. }, _));
    let code = if is_silent { Code::Unreachable } else { Code::LoginFailed };
    code.because(format!("vCenter could not be asked: {error}"))
}

/// What vCenter will not say of the VM is left out.
async fn described(session: &Session, vm: &Vm) -> Entry {
    let Whereabouts { folder, resource_pool, datastores, cpus, memory_mib, disks_gib } =
        session.whereabouts(&vm.moref).await.unwrap_or_default();
    let host = match &vm.host {
        Some(host) => session.name_of(host).await.ok(),
        None => None,
    };
    let (id, power) = (vm.moref.id.clone(), power_word(vm.power));
    let addresses = vm.nics.iter().flat_map(|nic| nic.addresses.clone()).collect();
    let facts = VmFacts { id, power, addresses, host, folder, resource_pool, datastores, cpus, memory_mib, disks_gib };
    Entry { facts: Some(Facts::Vm(facts)), ..Entry::new("VM", &vm.name) }
}

/// What is wrong with the one VM that was found for the object.
fn faults(
    vm: &Vm,
    identity: &VmIdentity,
    object: &VSphereVM,
    machine: &VSphereMachine,
    infra: Option<&VSphereCluster>,
) -> Vec<Finding> {
    let verdict = identity.judge(vm);
    if verdict == Verdict::Copy {
        return vec![Code::VmNotOwned.because("it is a copy of this machine's VM, which is not there")];
    }
    if verdict == Verdict::Foreign || vm.refused.contains(&identity.uid) {
        return vec![Code::VmNotOwned.because("this object is not in charge of it; see its conditions")];
    }
    let mut findings = Vec::new();
    if vm.power != Power::On && machine.spec.provider_id.is_some() {
        findings.push(Code::VmNotRunning.because(format!("it is {}", power_word(vm.power))));
    }
    if vm.has_bootstrap_data && bootstrap_data::policy(object, Some(machine), infra, vm) == BootstrapData::Inherited {
        findings.push(Code::BootstrapDataReadable.because(format!(
            "its bootstrap data, with the cluster's keys, can be read in vCenter; the annotation \
             {ERASE_BOOTSTRAP_DATA}=true on the VSphereCluster erases it, and =false accepts it"
        )));
    }
    findings
}

impl Vms {
    async fn session(
        &mut self,
        context: &Context,
        user: &str,
        server: &str,
        thumbprint: Option<&str>,
        account: AccountOf<'_>,
    ) -> Result<Session, LoginError> {
        let session = context.logins.log_in(user, server, &[thumbprint], account).await?;
        self.0.insert((session.server().to_owned(), session.account().to_owned()), session.clone());
        Ok(session)
    }

    /// Returns what is wrong with the cluster's login.
    pub async fn log_in(&mut self, context: &Context, infra: &VSphereCluster) -> Option<Finding> {
        let user = access::user::<VSphereCluster>(&infra.key());
        self.session(context, &user, &infra.spec.server, None, AccountOf::Cluster(Some(infra))).await.err().map(problem)
    }

    /// `None` for an object whose VM is yet to be made.
    pub async fn entry(
        &mut self,
        context: &Context,
        object: &VSphereVM,
        machine: &VSphereMachine,
        infra: Option<&VSphereCluster>,
    ) -> Option<Entry> {
        let (spec, key) = (&object.spec.clone, object.key());
        let (entry, user) = (Entry::new("VM", &key.name), access::user::<VSphereVM>(&key));
        let (server, account) = (spec.server.as_deref().unwrap_or_default(), AccountOf::vm(object, infra));
        let session = match self.session(context, &user, server, spec.thumbprint.as_deref(), account).await {
            Ok(session) => session,
            Err(error) => return Some(entry.with(problem(error))),
        };
        let identity = VmIdentity::of(object, Some(machine), None);
        let found = Search { session: &session, identity: &identity, user: None }
            .find(None, identity.bios_uuid.is_some())
            .await;
        Some(match found {
            Ok(Found::Unreadable(vm)) => described(&session, &vm)
                .await
                .with(Code::VmUnreadable.because("it is orphaned, inaccessible or on a disconnected host")),
            Ok(Found::One(vm)) => {
                Entry { findings: faults(&vm, &identity, object, machine, infra), ..described(&session, &vm).await }
            }
            Ok(Found::Nothing) => {
                let uuid = identity.bios_uuid?;
                entry.with(
                    Code::VmMissing.because(format!("vCenter has no VM of this machine with the BIOS UUID {uuid}")),
                )
            }
            Ok(Found::Several(vms)) => {
                let children = join_all(vms.iter().map(|vm| described(&session, vm))).await;
                Entry { children, ..entry.with(Code::VmNotOwned.because("several VMs match")) }
            }
            Err(error) => entry.with(problem(LoginError::VCenter(error, Box::new(context.logins.source(account))))),
        })
    }

    pub async fn orphans(&self, caches: &Caches) -> Vec<Entry> {
        let mut orphans = BTreeMap::new();
        for ((server, _), session) in &self.0 {
            let read = async {
                for (moref, stamp) in session.stamped_vms().await?.iter() {
                    let known = !caches.vms.find(&by_stamp(), &[stamp]).is_empty()
                        || !caches.vsphere_machines.find(&by_stamp(), &[stamp]).is_empty();
                    if !known && let Some(vm) = session.read_vm(moref).await?.filter(|vm| !vm.is_template) {
                        let why = format!(
                            "it has a stamp that no object here has: it was retained or leaked on {server}, or is another management cluster's"
                        );
                        orphans.insert(
                            (server, moref.id.clone()),
                            described(session, &vm).await.with(Code::InNoCluster.because(why)),
                        );
                    }
                }
                Ok::<_, Error>(())
            };
            if let Err(error) = read.await {
                orphans.insert(
                    (server, String::new()),
                    Entry::new("vCenter", server)
                        .with(Code::Unreachable.because(format!("its VMs could not be listed: {error}"))),
                );
            }
        }
        orphans.into_values().collect()
    }
}
