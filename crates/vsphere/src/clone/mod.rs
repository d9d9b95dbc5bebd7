//! Preparing a clone: resolving what the request names. `spec` and `devices` then turn that into XML.

mod datastore;
mod devices;
mod request;
mod spec;

use std::{fmt, sync::Arc};

use futures::future::join_all;

pub(crate) use devices::device_change;
pub use request::*;
pub(crate) use spec::{option, profile};

use crate::{
    Error, Kind, MoRef, Result, Session,
    inventory::{Found, Near},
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
    pub(crate) targets: Box<Targets>,
    /// What its new disks and its swap file can come to.
    pub(crate) bytes: i64,
    spec: Box<spec::Spec>,
}

/// The objects that a request's names led to.
#[derive(Clone)]
pub(crate) struct Targets {
    pub template: MoRef,
    pub folder: MoRef,
    pub pool: MoRef,
    pub datastore: MoRef,
    pub networks: Vec<MoRef>,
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
        let CloneRequest { datacenter, compute_cluster: cluster, .. } = request;
        // Absolute paths do without the datacenter, but one that is named must exist.
        if !matches!(datacenter.as_str(), "" | "*") {
            self.lookup(Kind::Datacenter, "", datacenter, "datacenter").await?;
        }
        let pool =
            self.lookup_in(Kind::ResourcePool, datacenter, &request.resource_pool, "resourcePool", cluster).await;
        let near = &pool.clone().map_or(Near::Anywhere, Near::Pool);
        let nics = request.nics.iter().enumerate().map(|(index, nic)| async move {
            let field = nic_field(index);
            let network =
                self.inventory.locate(Kind::Network, datacenter, &nic.network_name, &field, near.clone()).await?;
            let backing = self.caches.backings.get(network.moref.clone(), || self.backing(&network, &field)).await?;
            Ok((network.moref, backing))
        });
        let storage = async {
            let pool = pool?;
            Ok::<_, Error>((self.choose_datastore(request, &pool).await?, pool))
        };
        // Not `try_join`: with two mistakes, the one reported must not depend on timing.
        let (template, folder, storage, backings) = tokio::join!(
            self.template(request),
            self.lookup(Kind::Folder, datacenter, &request.folder, "folder"),
            storage,
            join_all(nics),
        );
        let (template, folder, (datastore, pool)) = (template?, folder?, storage?);
        let (networks, backings) = backings.into_iter().collect::<Result<_>>()?;
        let targets = Targets { template: template.moref.clone(), folder, pool, datastore, networks };
        let crypto_profile = match request.crypto_profile.as_str() {
            "" => None,
            name => Some(self.policy_id(name, "cryptoProfile").await?),
        };
        spec::prepare(request, &template, spec::Resolved { targets, backings, crypto_profile })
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

    async fn backing(&self, network: &Found, field: &str) -> Result<Node> {
        let backing = el("backing");
        Ok(match network.moref.kind.as_str() {
            "DistributedVirtualPortgroup" => {
                const SWITCH: &str = "config.distributedVirtualSwitch";
                let group = self.client.properties(&network.moref, &["key", SWITCH]).await?;
                // vCenter leaves out a reference to what the account may not see.
                let problem =
                    "is on a distributed switch that the account cannot read; give it the Read-only role there";
                let switch = group.moref_at(SWITCH).ok_or_else(|| Error::invalid(field, &network.name, problem))?;
                let switch = self.client.properties(&switch, &["uuid"]).await?;
                let port = el("port").set("switchUuid", switch.text("uuid")).set("portgroupKey", group.text("key"));
                backing.typed("VirtualEthernetCardDistributedVirtualPortBackingInfo").with(port)
            }
            "OpaqueNetwork" => {
                let network = self.client.properties(&network.moref, &["summary"]).await?;
                let summary = network.get("summary").ok_or_else(|| Error::protocol("a network has no summary"))?;
                backing
                    .typed("VirtualEthernetCardOpaqueNetworkBackingInfo")
                    .set("opaqueNetworkId", summary.text_at("opaqueNetworkId"))
                    .set("opaqueNetworkType", summary.text_at("opaqueNetworkType"))
            }
            _ => backing.typed("VirtualEthernetCardNetworkBackingInfo").set("deviceName", &network.name),
        })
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
