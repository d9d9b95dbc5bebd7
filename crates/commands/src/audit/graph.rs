//! Walks one cluster from the Cluster down, by references and names rather than by owners.

use capv_api::capi::{Cluster, IPAddress, IPAddressClaim, Machine};
use capv_api::names::{PROVIDER_ID_PREFIX, annotation};
use capv_api::{HasConditions, IdentityKind, VSphereCluster, VSphereMachine, VSphereMachineStatus, VSphereVM};
use capv_controllers::cache::claims;
use capv_controllers::cache::indexes::{CLAIMS_BY_VM, identity_name};
use capv_controllers::cache::node::Found;
use capv_controllers::cache::zones::selects;
use capv_controllers::ownership::table::{self, DesiredMetadata, Row};
use capv_controllers::reconcilers::machine::report::report_node;
use capv_controllers::reconcilers::nodes;
use capv_controllers::reconcilers::shared::phases::Record;
use capv_controllers::status::conditions::Conditions;
use capv_controllers::status::failures;
use capv_controllers::status::reasons::{node, provisioned};
use capv_runtime::ownership::{Drift, references, repair};
use capv_runtime::{Key, Object, Result};
use kube::Resource;

use super::Auditor;
use super::report::{Code, Entry, Facts, Finding, PhaseSeconds};
use crate::lineage::Relative;

const CLUSTER_FINALIZER: &str = "cluster.cluster.x-k8s.io";
const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";

fn absent(kind: &str, name: impl ToString) -> Entry {
    Entry::new(kind, name).with(Code::MissingObject.because("it does not exist"))
}

fn failing(status: Option<&impl HasConditions>) -> Vec<Finding> {
    let failures = status.map(failures::of).unwrap_or_default();
    failures.iter().filter_map(|it| failures::describe(&[it])).map(|it| Code::Failing.because(it)).collect()
}

fn machine_facts(machine: &VSphereMachine, node: &Found) -> Facts {
    let reason = machine.status.as_ref().and_then(|status| status.get(&provisioned::TYPE)).map(|it| it.reason.clone());
    let record = machine.annotation(annotation::PHASES).and_then(|text| serde_json::from_str(text).ok());
    let joined = if let Found::Node(node) = node { node.meta().creation_timestamp.as_ref() } else { None };
    let phase_seconds = record.map(|Record { queue, clone, address, boot, booted_at }| {
        let join = joined.map(|joined| joined.0.duration_since(booted_at.0).as_secs_f64().max(0.0));
        PhaseSeconds { queue, clone, address, boot, join }
    });
    Facts::Machine { reason, phase_seconds }
}

fn node_entry(found: &Found, provider_id: &str, vm_name: String) -> Entry {
    let mut status = VSphereMachineStatus::default();
    report_node(&mut status, found, provider_id);
    let name = if let Found::Node(node) = found { node.key().name } else { vm_name };
    let finding = status.get(&node::TYPE).filter(|it| it.status != "True").map(|it| Code::NoNode.because(&it.message));
    Entry { findings: finding.into_iter().collect(), ..Entry::new("Node", name) }
}

impl Auditor {
    pub(super) async fn cluster(&mut self, cluster: &Cluster) -> Result<Entry> {
        let (context, key) = (self.context.clone(), cluster.key());
        let (mut entry, _) = self.of_core(cluster, CLUSTER_FINALIZER).await?;
        entry.name = key.to_string();
        let preconditions = [
            (cluster.is_paused(), "it is already paused"),
            (!cluster.infrastructure_provisioned(), "its infrastructure is not provisioned"),
            (!cluster.control_plane_initialized(), "its control plane is not initialized"),
        ];
        self.move_obstacles.extend(
            preconditions
                .iter()
                .filter(|(fails, _)| *fails)
                .map(|(_, why)| Code::NotReady.because(format!("Cluster {}: {why}", key.name))),
        );
        entry.children.push(match context.caches.infra_of(&key) {
            Some(infra) => self.infra(&infra).await?,
            None => absent("VSphereCluster", cluster.spec.infrastructure_ref.clone().unwrap_or_default().name),
        });

        nodes::connect_once(&context, &key).await?;
        let belongs = |machine: &Machine| machine.sibling(&machine.spec.cluster_name) == key;
        for machine in context.caches.machines.all().iter().filter(|machine| belongs(machine)) {
            let (mut child, found) = self.of_core(&**machine, MACHINE_FINALIZER).await?;
            if let Some(found) = found {
                if found.status["nodeRef"].is_null() {
                    self.move_obstacles
                        .push(Code::NotReady.because(format!("Machine {}: it has no Node yet", child.name)));
                }
                self.ancestors(&found, &mut entry.children).await?;
            }
            let infra = machine.sibling(&machine.spec.infrastructure_ref.name);
            child.children.push(match context.caches.vsphere_machines.get(&infra) {
                Some(infra) => self.machine(&infra, &key).await?,
                None => absent(&machine.spec.infrastructure_ref.kind, infra.name),
            });
            if let Some(name) = &machine.spec.bootstrap.data_secret_name {
                child.children.extend(self.other("", "Secret", &machine.sibling(name)).await?);
            }
            entry.children.push(child);
        }
        Ok(entry)
    }

    /// Adds the MachineSets, MachineDeployments and control planes above a Machine, each once.
    async fn ancestors(&mut self, machine: &Relative, entries: &mut Vec<Entry>) -> Result<()> {
        let mut pending = vec![machine.meta.clone()];
        while let Some(meta) = pending.pop() {
            for reference in references(&meta) {
                let owner = self.lineage.owner(&meta, reference).await?;
                if let Some(owner) =
                    owner.filter(|owner| !self.shown.contains(owner.meta.uid.as_deref().unwrap_or_default()))
                {
                    entries.push(self.entry(&owner, Vec::new()).await?);
                    pending.push(owner.meta);
                }
            }
        }
        Ok(())
    }

    async fn infra(&mut self, infra: &VSphereCluster) -> Result<Entry> {
        let context = self.context.clone();
        let mut entry = self.of_ours(infra, table::vsphere_cluster).await?;
        entry.facts = Some(Facts::Cluster { server: infra.spec.server.clone() });
        entry.findings.extend(failing(infra.status.as_ref()));
        entry.findings.extend(self.vms.log_in(&context, infra).await);
        if let Some(name) = identity_name(infra, IdentityKind::Secret) {
            entry.children.push(self.secret(&infra.sibling(name)).await?);
        }
        if let Some(name) = identity_name(infra, IdentityKind::VSphereClusterIdentity) {
            entry.children.push(match context.caches.identities.get(&Key::cluster_scoped(name)) {
                Some(identity) => {
                    let secret = self.secret(&context.caches.secret_of_identity(&identity)).await?;
                    Entry { children: vec![secret], ..self.of_ours(&*identity, table::identity).await? }
                }
                None => absent("VSphereClusterIdentity", name),
            });
        }
        for zone in context.caches.zones.all().iter().filter(|zone| selects(infra, zone)) {
            let domain = match context.caches.failure_domains.get(&Key::cluster_scoped(&zone.spec.failure_domain)) {
                Some(domain) => self.of_ours(&*domain, table::failure_domain).await?,
                None => absent("VSphereFailureDomain", &zone.spec.failure_domain),
            };
            let mut child = Entry { children: vec![domain], ..self.of_ours(&**zone, table::zone).await? };
            child.findings.extend(failing(zone.status.as_ref()));
            entry.children.push(child);
        }
        Ok(entry)
    }

    async fn secret(&mut self, key: &Key) -> Result<Entry> {
        let Some(secret) = self.context.secrets.meta(key).await? else { return Ok(absent("Secret", &key.name)) };
        let holds_login = self.context.accounts.in_secret(&secret).await?.is_ok();
        let mut entry =
            self.compared(&*secret, table::login_secret(&self.context.ownership, &secret, holds_login)).await?;
        entry.findings.extend(self.context.caches.deletion_wait(&secret).map(|it| Code::DeletionWaits.because(it)));
        Ok(entry)
    }

    async fn machine(&mut self, machine: &VSphereMachine, cluster: &Key) -> Result<Entry> {
        let context = self.context.clone();
        let mut entry = self.of_ours(machine, table::vsphere_machine).await?;
        let Some(object) = context.caches.vm_of(machine) else {
            entry.facts = Some(machine_facts(machine, &Found::Nothing));
            entry.findings.extend(failing(machine.status.as_ref()));
            return Ok(if machine.spec.provider_id.is_some() {
                entry.with(Code::MissingObject.because("it has a providerID and no VSphereVM"))
            } else {
                entry
            });
        };
        let mut child = self.vm(&object, machine, cluster).await?;
        let mut found = Found::Nothing;
        if let Some(uuid) = &object.spec.bios_uuid {
            let provider_id = format!("{PROVIDER_ID_PREFIX}{uuid}");
            found = context.workloads.find(cluster, &provider_id, &object.key().name);
            child.children.push(node_entry(&found, &provider_id, object.key().name));
        }
        entry.facts = Some(machine_facts(machine, &found));
        entry.children.push(child);
        Ok(entry)
    }

    async fn vm(&mut self, object: &VSphereVM, machine: &VSphereMachine, cluster: &Key) -> Result<Entry> {
        let (context, key) = (self.context.clone(), object.key());
        let mut entry = self.of_ours(object, table::vsphere_vm).await?;
        entry.findings.extend(failing(object.status.as_ref()));
        if object.spec.bios_uuid.is_none() && object.annotation(annotation::STAMP).is_none() {
            self.backup_obstacles.push(Code::NoStamp.because(format!(
                "VSphereVM {}: its VM is being made and has no stamp, so a restore could not tell it from a namesake",
                key.name
            )));
        }
        entry
            .children
            .extend(self.vms.entry(&context, object, machine, context.caches.infra_of(cluster).as_deref()).await);
        for claim in context.caches.claims.find(&CLAIMS_BY_VM, &[&key.namespace, &key.name]) {
            if claims::belongs_to(&claim, object) {
                entry.children.push(self.claim(&claim).await?);
            }
        }
        let missing = claims::needs(object)
            .filter(|need| object.spec.bios_uuid.is_some() && context.caches.claims.get(&need.key).is_none());
        entry.children.extend(missing.map(|need| absent("IPAddressClaim", need.key.name)));
        Ok(entry)
    }

    async fn claim(&mut self, claim: &IPAddressClaim) -> Result<Entry> {
        let mut entry = self.of_ours(claim, table::ip_address_claim).await?;
        let Some(bound) = claim.status.as_ref().and_then(|status| status.address_ref.as_ref()) else {
            return Ok(entry.with(Code::ClaimNotBound.because("it is not bound")));
        };
        let key = claim.sibling(&bound.name);
        let mut address = self
            .other(&IPAddress::group(&()), "IPAddress", &key)
            .await?
            .unwrap_or_else(|| absent("IPAddress", &key.name));
        address.facts =
            self.context.caches.addresses.get(&key).map(|it| Facts::Address { address: it.spec.address.clone() });
        entry.children.push(address);
        Ok(entry)
    }

    async fn other(&mut self, group: &str, kind: &str, key: &Key) -> Result<Option<Entry>> {
        let Some(found) = self.lineage.find(group, kind, key).await? else { return Ok(None) };
        self.entry(&found, Vec::new()).await.map(Some)
    }

    async fn of_core<K: Object>(&mut self, object: &K, finalizer: &'static str) -> Result<(Entry, Option<Relative>)> {
        let Some(found) = self.lineage.find(&K::group(&()), &K::kind(&()), &object.key()).await? else {
            return Ok((absent(&K::kind(&()), object.key().name), None));
        };
        let mut findings = Vec::new();
        if !found.meta.finalizers.iter().flatten().any(|name| name == finalizer) {
            findings.push(Code::MissingFinalizer.because(Drift::MissingFinalizer(finalizer)));
        }
        if finalizer == MACHINE_FINALIZER && references(&found.meta).is_empty() {
            findings.push(Code::MissingOwner.because("missing owner reference"));
        }
        Ok((self.entry(&found, findings).await?, Some(found)))
    }

    async fn of_ours<K: Object>(&mut self, object: &K, row: Row<K>) -> Result<Entry> {
        self.compared(object, row(&self.context.ownership, object)).await
    }

    async fn compared<K: Object>(&mut self, object: &K, desired: Option<DesiredMetadata>) -> Result<Entry> {
        let drift = desired.and_then(|desired| repair(object.meta(), &desired.wanted)).map(|repair| repair.drift);
        // CAPV sets no label, and a wrong reference that is present is found on any kind.
        let lack = |drift: &Drift| match drift {
            Drift::MissingOwner(_) => Some(Code::MissingOwner.because(drift)),
            Drift::MissingFinalizer(_) => Some(Code::MissingFinalizer.because(drift)),
            _ => None,
        };
        let findings = drift.iter().flatten().filter_map(lack).collect();
        match self.lineage.find(&K::group(&()), &K::kind(&()), &object.key()).await? {
            Some(found) => self.entry(&found, findings).await,
            None => Ok(absent(&K::kind(&()), object.key().name)),
        }
    }

    async fn entry(&mut self, object: &Relative, mut findings: Vec<Finding>) -> Result<Entry> {
        let name = object.meta.name.clone().unwrap_or_default();
        self.shown.extend(object.meta.uid.clone());
        findings.extend(self.lineage.faults(&object.meta).await?.into_iter().map(|it| Code::WrongOwner.because(it)));
        let left = self
            .lineage
            .left_behind(object)
            .await?
            .map(|why| Code::LeftBehind.because(format!("{} {name} would be left behind: {why}", object.kind)));
        self.move_obstacles.extend(left.filter(|left| !self.move_obstacles.contains(left)));
        if object.meta.deletion_timestamp.is_some() {
            let obstacle = Code::BeingDeleted.because(format!("{} {name}: it is being deleted", object.kind));
            self.move_obstacles.push(obstacle.clone());
            self.backup_obstacles.push(obstacle);
        }
        Ok(Entry { findings, ..Entry::new(&object.kind, name) })
    }
}
