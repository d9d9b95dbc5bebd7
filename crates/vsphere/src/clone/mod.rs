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
    spec: Box<spec::Spec>,
}

impl fmt::Debug for PreparedClone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedClone").field("snapshot", &self.snapshot).finish_non_exhaustive()
    }
}

impl Session {
    /// Resolves and checks everything that the request names. Changes nothing.
    pub async fn prepare_clone(&self, request: &CloneRequest) -> Result<PreparedClone> {
        if self.about().api_type != "VirtualCenter" {
            return Err(Error::invalid_server(self.server(), "is not a vCenter, and only a vCenter can clone"));
        }
        self.redoing_lookups(|| self.resolve_clone(request)).await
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
            let field = format!("network.devices[{index}].networkName");
            let network =
                self.inventory.locate(Kind::Network, datacenter, &nic.network_name, &field, near.clone()).await?;
            self.caches.backings.get(network.moref.clone(), || self.backing(&network, &field)).await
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
        let backings = backings.into_iter().collect::<Result<_>>()?;
        let crypto_profile = match request.crypto_profile.as_str() {
            "" => None,
            name => Some(self.policy_id(name, "cryptoProfile").await?),
        };
        spec::prepare(request, &template, spec::Resolved { folder, pool, datastore, backings, crypto_profile })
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
