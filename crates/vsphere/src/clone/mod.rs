//! Preparing a clone: resolving what the request names. `spec` and `devices` then turn that into XML.

mod choice;
mod datastores;
mod devices;
mod hosts;
mod place;
mod request;
mod spec;

use std::{fmt, sync::Arc};

pub(crate) use choice::Datastore;
pub(crate) use devices::device_change;
use place::Place;
pub use place::Targets;
pub use request::*;
pub(crate) use spec::{option, profile};

use crate::{
    Booking, Error, Kind, MoRef, Result, Session,
    inventory::Near,
    is_library_item,
    server::Load,
    template::{self, Template},
    wire::{
        soap::method,
        xml::{Node, el},
    },
};

/// A clone that has been checked, and is ready for [`Session::start`].
#[derive(Clone)]
pub struct PreparedClone {
    /// The snapshot behind a linked clone. `None` for a full clone.
    pub snapshot: Option<MoRef>,
    /// The request is for [`CloneMode::Linked`] with disk sizes other than the template's, which cannot be honoured.
    pub ignored_disk_sizes: bool,
    /// The number in the template's `vmx-19`.
    pub hardware_version: u32,
    pub uses_datastore_cluster: bool,
    pub targets: Box<Targets>,
    /// To be kept until the VM runs.
    pub booking: Booking,
    spec: Box<spec::Spec>,
}

impl PreparedClone {
    /// The name of the host, if the choice was ours.
    pub fn host(&self) -> Option<&str> {
        self.targets.host.as_ref().map(|(_, name)| name.as_str())
    }
}

impl fmt::Debug for PreparedClone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedClone").field("snapshot", &self.snapshot).finish_non_exhaustive()
    }
}

fn nic_field(index: usize) -> String {
    format!("network.devices[{index}].networkName")
}

impl Session {
    /// Resolves and checks everything that the request names. Changes nothing.
    pub async fn prepare_clone(&self, request: &CloneRequest) -> Result<PreparedClone> {
        if self.about().api_type != "VirtualCenter" {
            return Err(Error::invalid_server(self.server(), "is not a vCenter, and only a vCenter can clone"));
        }
        self.redoing_lookups(|| self.resolve_clone(request)).await
    }

    /// An error for each name in the request that vCenter does not have.
    pub async fn unknown_names(&self, request: &CloneRequest) -> Vec<Error> {
        let networks =
            request.nics.iter().enumerate().map(|(at, nic)| (Kind::Network, nic_field(at), &nic.network_name));
        let others = [
            (Kind::VirtualMachine, "template", &request.template),
            (Kind::Folder, "folder", &request.folder),
            (Kind::ResourcePool, "resourcePool", &request.resource_pool),
            (Kind::Datastore, "datastore", &request.datastore),
        ];
        let mut errors = Vec::new();
        for (kind, field, text) in
            others.map(|(kind, field, text)| (kind, field.into(), text)).into_iter().chain(networks)
        {
            if kind == Kind::VirtualMachine && is_library_item(text) {
                continue;
            }
            let found = self.lookup_in(kind, &request.datacenter, text, &field, &request.compute_cluster).await;
            errors.extend(found.err().filter(|error| error.is_not_found() && !errors.contains(error)));
        }
        for (field, name) in
            [("storagePolicyName", &request.storage_policy), ("cryptoProfile", &request.crypto_profile)]
        {
            if !name.is_empty() {
                errors.extend(self.policy_id(name, field).await.err().filter(Error::is_not_found));
            }
        }
        errors
    }

    async fn resolve_clone(&self, request: &CloneRequest) -> Result<PreparedClone> {
        let (template, mut place) = (self.template(request).await?, self.resolve_place(request).await?);
        let crypto_profile = match request.crypto_profile.as_str() {
            "" => None,
            name => Some(self.policy_id(name, "cryptoProfile").await?),
        };
        let disks = spec::plan_disks(request, &template)?;
        let location = el("location").refer("pool", &place.pool);
        self.ask_storage_drs(request, &mut place.storage, [&template.moref, &place.folder], location).await?;
        let has_notes = !request.notes.is_empty() && self.may_write_notes(&place.folder).await?;
        let load = Load {
            vm: request.name.clone(),
            group: request.siblings.group.clone(),
            template: Some(template.moref.clone()),
            bytes: disks.bytes,
            memory_mib: request.memory_mib(),
            ..Load::default()
        };
        let parents = if disks.linked { &template.datastores[..] } else { &[] };
        let (targets, booking) = self.book(request, &place, parents, load).await?;
        let uses_datastore_cluster = place.storage.cluster().is_some();
        let resolved = spec::Resolved {
            uses_datastore_cluster,
            targets,
            booking,
            backings: place.backings,
            crypto_profile,
            has_notes,
        };
        spec::prepare(request, &template, disks, resolved)
    }

    async fn template(&self, request: &CloneRequest) -> Result<Arc<Template>> {
        let mut retried = false;
        loop {
            let found = self
                .inventory
                .locate(Kind::VirtualMachine, &request.datacenter, &request.template, "template", Near::Anywhere)
                .await?;
            let read = || async {
                Ok(Arc::new(Template::decode(self.client.properties(&found.moref, template::PATHS).await?)))
            };
            let template = self.caches.templates.get(found.moref.clone(), read).await?;
            if template.name == found.name || retried {
                return Ok(template);
            }
            // Images are replaced by renaming, so the cached name may now belong to another template.
            self.forget_lookups();
            retried = true;
        }
    }

    /// The `CloneVM_Task` call. Generates the VM's key if it is to be encrypted.
    pub(crate) async fn clone_call(&self, clone: PreparedClone) -> Result<Node> {
        let key = match clone.spec.key_provider.as_str() {
            "" => None,
            provider => Some(self.generate_key(provider).await?),
        };
        Ok(clone.spec.into_call(key))
    }

    async fn generate_key(&self, provider: &str) -> Result<Node> {
        let refused = |reason: &str| Error::invalid("cryptoKeyID", provider, format!("gave no key: {reason}"));
        let manager =
            self.client.soap_session().await?.crypto.clone().ok_or_else(|| refused("vCenter has no crypto manager"))?;
        let reply = self.client.call(|_| method("GenerateKey", &manager).with(el("keyProvider").set("id", provider)));
        let reply = match reply.await {
            Err(Error::Fault(fault)) => return Err(refused(&fault.to_string())),
            reply => reply?,
        };
        match reply.at("returnval.keyId") {
            Some(key) if reply.true_at("returnval.success") => Ok(key.renamed("cryptoKeyId")),
            _ => Err(refused(reply.text_at("returnval.reason"))),
        }
    }
}
