//! Makes the VM of an object that has none.

use capv_api::CloneMode;
use capv_api::names::annotation;
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Action, Bootstrap, BootstrapFormat, CloneRequest, Session};

use super::halt::{Flow, Halt};
use super::reconcile::VmReconcile;
use super::{request, search};
use crate::cache::secrets;
use crate::reconcilers::ip_claims::VmClaims;
use crate::reconcilers::shared::zone_check;
use crate::status::reasons::provisioned;

impl VmReconcile<'_> {
    pub async fn clone_vm(&mut self, session: &Session) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        if self.machine.as_ref().is_some_and(|machine| machine.is_terminating()) {
            return Err(self.halt(provisioned::DELETING, "The VSphereMachine is being deleted", Outcome::Waiting));
        }
        let Some(stamp) = object.annotation(annotation::STAMP) else {
            return Err(self.halt(provisioned::CLONING, "The object has no stamp yet", Outcome::Waiting));
        };
        // A clone mode in the status means that a clone was accepted, and is not known to have failed.
        if self.pass.status.clone_mode.is_some() {
            self.await_grace(provisioned::CLONING)?;
            (self.pass.status.clone_mode, self.memory.missing_since) = (None, None);
        }
        let zone = self.zone()?;
        let request = CloneRequest {
            name: object.key().name,
            instance_uuid: object.metadata.uid.clone().unwrap_or_default(),
            stamp: stamp.to_owned(),
            compute_cluster: zone
                .as_ref()
                .and_then(|zone| zone.domain.spec.topology.compute_cluster.clone())
                .unwrap_or_default(),
            ..request::clone(&object.spec.clone)?
        };
        if let Some(zone) = zone {
            zone_check::check_pool(session, &zone.zone.key().name, &request).await?;
        }
        self.reserve(session, provisioned::CLONING)?;
        let outcome = self.send_clone(session, request).await;
        if outcome.is_err() {
            session.unreserve(&self.user);
        }
        outcome
    }

    async fn send_clone(&mut self, session: &Session, mut request: CloneRequest) -> Flow<Outcome> {
        let object = self.pass.object.clone();
        request.bootstrap = self.bootstrap().await?;
        let prepared = session.prepare_clone(&request).await?;
        if let Some(namesake) = search::namesake(session, &object).await? {
            if let Some(ours) = self.choose(session, &self.identity(), vec![namesake.clone()]).await? {
                self.memory.vm = Some(ours.moref.clone());
                return Err(capv_runtime::Error::Stale.into());
            }
            let why = format!(
                "The folder already has a VM named {:?} ({}) that does not carry this machine's stamp. Rename or remove it; \
                 if it is this machine's, set spec.biosUUID on the VSphereVM to its BIOS UUID",
                request.name, namesake.id
            );
            return Err(self.halt(provisioned::NAME_TAKEN, why, Outcome::Retry));
        }

        self.confirm().await?;
        // Addresses are bound while the clone runs.
        let mut claims = VmClaims::of(&self.vms.ownership, &object);
        claims.create_missing().await?;
        claims.resolve(&mut self.pass.status);

        let (snapshot, ignored_disk_sizes) = (prepared.snapshot.clone(), prepared.ignored_disk_sizes);
        let outcome =
            self.start(session, Action::Clone(prepared), provisioned::CLONING, "Cloning the template").await?;
        self.pass.status.clone_mode =
            Some(if snapshot.is_some() { CloneMode::LinkedClone } else { CloneMode::FullClone });
        self.pass.status.snapshot = snapshot.map(|snapshot| snapshot.id);
        self.pass.urgent = true;
        if ignored_disk_sizes {
            let why = "A linked clone keeps the template's disk sizes, so spec.diskGiB and spec.additionalDisksGiB have no \
                       effect; set spec.cloneMode to fullClone";
            self.warn("DiskSizeIgnored", why);
        }
        Ok(outcome)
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
