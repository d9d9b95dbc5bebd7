//! Makes the VM of an object that has none.

use capv_api::CloneMode;
use capv_api::names::{annotation, finalizer};
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Action, Bootstrap, BootstrapFormat, CloneRequest, Session};
use serde_json::json;
use tokio::time::Instant;

use super::converge::fits_status;
use super::halt::{Flow, Halt};
use super::reconcile::VmReconcile;
use super::state::VmState;
use super::{request, wrong_names};
use crate::cache::indexes::by_cluster;
use crate::cache::secrets;
use crate::reconcilers::ip_claims::VmClaims;
use crate::reconcilers::shared::identity::Verdict;
use crate::reconcilers::shared::search::{Found, Search};
use crate::reconcilers::shared::{anti_affinity, zone_check};
use crate::status::reasons::provisioned;

impl VmReconcile<'_> {
    pub async fn clone_vm(&mut self, session: &Session) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        if let Some(kind) = self.deleted_owner() {
            return Err(self.halt(provisioned::DELETING, format!("The {kind} is being deleted"), Outcome::Waiting));
        }
        self.pass.status.clone_mode = None;
        if !self.account_stays() {
            let why = "The VSphereCluster is being deleted, and nothing could remove a new VM once it is gone";
            return Err(self.halt(provisioned::WAITING_FOR_CLUSTER, why, Outcome::Waiting));
        }
        let Some(stamp) = object.annotation(annotation::STAMP) else {
            return Err(self.halt(provisioned::CLONING, "The object has no stamp yet", Outcome::Waiting));
        };
        if let Some((fault, left)) = self.vms.shared_failures.wait(&object, Instant::now()) {
            session.unreserve(&self.user);
            let why = format!("The clones of several machines fail for one cause, so they try in turn: {fault}");
            return Err(self.halt(provisioned::TASK_FAILED, why, Outcome::WaitingFor(left)));
        }
        let zone = self.zone()?;
        let mut request = CloneRequest {
            name: object.key().name,
            instance_uuid: object.metadata.uid.clone().unwrap_or_default(),
            stamp: stamp.to_owned(),
            owner: self.identity().record(object.metadata.uid.as_deref().unwrap_or_default()),
            notes: self.notes(),
            ..request::clone(&object.spec.clone)?
        };
        if let Some(zone) = zone {
            zone.confine(&mut request);
            zone_check::check_pool(session, &zone.zone.key().name, &request).await?;
        }
        self.memory.tasks.booking = None;
        self.create_folders(session, &request).await?;
        match session.plan_import(&request).await {
            Ok(Some(import)) => request.template = self.import(session, &import).await?.to_string(),
            Ok(None) => {}
            Err(first) => return Err(wrong_names::in_one_error(session, &request, first).await.into()),
        }
        self.reserve(session, provisioned::CLONING)?;
        let outcome = self.send_clone(session, request).await;
        if outcome.is_err() {
            session.unreserve(&self.user);
        }
        outcome
    }

    fn deleted_owner(&self) -> Option<&'static str> {
        let machine = self.machine.as_ref()?;
        if machine.is_terminating() {
            return Some("VSphereMachine");
        }
        self.caches.machine_of(machine)?.is_terminating().then_some("Machine")
    }

    /// A VSphereCluster that is being deleted may have found no machine just before this one came, and be about to go.
    /// That is ruled out only while it has a VM.
    fn account_stays(&self) -> bool {
        let Some((infra, cluster)) = self.infra.as_ref().zip(self.cluster.as_ref()) else { return true };
        let has_vm = || {
            let vms = self.caches.vms.find(&by_cluster(), &[&cluster.namespace, &cluster.name]);
            vms.iter().any(|vm| vm.spec.bios_uuid.is_some())
        };
        !infra.is_terminating() || infra.has_finalizer(finalizer::CLUSTER) && has_vm()
    }

    async fn send_clone(&mut self, session: &Session, mut request: CloneRequest) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        request.bootstrap = self.bootstrap().await?;
        // A pool that cannot be found is reported below, together with any other wrong name.
        if session.chooses_host(&request).await.unwrap_or_default() {
            request.siblings = anti_affinity::siblings(self.caches, &object);
        }
        let prepared = match session.prepare_clone(&request).await {
            Ok(prepared) => prepared,
            Err(first) => return Err(wrong_names::in_one_error(session, &request, first).await.into()),
        };
        self.check_name(session, &request).await?;

        self.confirm().await?;
        // Addresses are bound while the clone runs.
        let mut claims = VmClaims::of(&self.vms.ownership, &object);
        claims.create_missing().await?;
        claims.resolve(&mut self.pass.status);

        // From here on there may be a VM, and that must be on record first.
        if let Some(machine) = self.machine.as_ref().filter(|machine| machine.is_marked(annotation::NEVER_CLONED)) {
            self.caches.vsphere_machines.annotate(machine, json!({annotation::NEVER_CLONED: null})).await?;
            self.memory.removed_mark = true;
        }
        let (snapshot, ignored_disk_sizes) = (prepared.snapshot.clone(), prepared.ignored_disk_sizes);
        let host = prepared.host().filter(|name| fits_status(name)).map(str::to_owned);
        let booking = prepared.booking.clone();
        let outcome =
            self.start(session, Action::Clone(prepared), provisioned::CLONING, "Cloning the template").await?;
        self.pass.status.clone_mode =
            Some(if snapshot.is_some() { CloneMode::LinkedClone } else { CloneMode::FullClone });
        // The next process learns from the status which hosts are taken.
        (self.memory.tasks.booking, self.pass.status.host) = (Some(booking), host);
        self.pass.status.snapshot = snapshot.map(|snapshot| snapshot.id);
        self.pass.urgent = true;
        if ignored_disk_sizes {
            let why = "A linked clone keeps the template's disk sizes, so spec.diskGiB and spec.additionalDisksGiB have no \
                       effect; set spec.cloneMode to fullClone";
            self.warn("DiskSizeIgnored", why);
        }
        Ok(outcome)
    }

    /// For vCenter's administrator. Nothing reads them back.
    fn notes(&self) -> String {
        let (object, cluster) = (&self.pass.object, self.cluster.as_ref().map_or("", |key| &key.name));
        let machine = self.machine.as_ref().and_then(|machine| self.caches.machine_of(machine));
        format!(
            "Managed by Cluster API (capv-rs). To remove or replace this VM, delete its Machine.\n\
             Cluster: {cluster}\nNamespace: {}\nMachine: {}\nTemplate: {}",
            object.key().namespace,
            machine.map_or(object.key(), |machine| machine.key()).name,
            object.spec.clone.template,
        )
    }

    /// Ends the pass if the folder has a VM of this name. It may be the machine's after all, which the plan then judges.
    async fn check_name(&mut self, session: &Session, request: &CloneRequest) -> Flow<()> {
        let Some(namesake) = session.find_by_name(&request.datacenter, &request.folder, &request.name).await? else {
            return Ok(());
        };
        let identity = self.identity();
        let search = Search { session, identity: &identity, user: Some(&self.user) };
        match search.examine(namesake.clone()).await? {
            Found::One(vm) if identity.judge(&vm) <= Verdict::Copy => {
                self.memory.state = VmState::Bound { vm: Some(namesake) };
                Err(capv_runtime::Error::Stale.into())
            }
            _ => {
                let why = format!(
                    "The folder already has a VM named {:?} ({}) that is not known to be this machine's. Rename or remove it; \
                     to adopt it, annotate this VSphereVM with {}=<its instance UUID>",
                    request.name,
                    namesake.id,
                    annotation::TAKE_OVER
                );
                Err(self.halt(provisioned::NAME_TAKEN, why, Outcome::Retry))
            }
        }
    }

    async fn bootstrap(&mut self) -> Flow<Option<Bootstrap>> {
        let object = self.pass.object.clone();
        let Some(name) = object.spec.bootstrap_ref.as_ref().map(|secret| &secret.name) else { return Ok(None) };
        let secret = self.vms.secrets.read(&object.sibling(name)).await?;
        let mut refuse = |problem: &str| -> Halt {
            let why =
                format!("spec.bootstrapRef (the Machine's spec.bootstrap.dataSecretName): Secret {name} {problem}");
            self.warn("InvalidConfiguration", &why);
            self.halt(provisioned::FAILED, why, Outcome::Blocked)
        };
        let secret = secret.ok_or_else(|| refuse("does not exist"))?;
        let bytes =
            secrets::value(&secret, "value").ok_or_else(|| refuse("has nothing under the key \"value\""))?.to_vec();
        let format =
            match secrets::value(&secret, "format").unwrap_or_default().trim_ascii().to_ascii_lowercase().as_slice() {
                b"" | b"cloud-config" => BootstrapFormat::CloudConfig,
                b"ignition" => BootstrapFormat::Ignition,
                _ => return Err(refuse("has a key \"format\" that is neither cloud-config nor ignition")),
            };
        Ok(Some(Bootstrap { format, bytes }))
    }
}
