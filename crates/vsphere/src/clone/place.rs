//! Where a request puts its VM: the objects that it names, and the choice among hosts and datastores.

use futures::future::join_all;

use super::{CloneRequest, choice, datastores::Storage, nic_field};
use crate::{
    Booking, Error, Kind, MoRef, Result, Session,
    inventory::{Found, Near},
    server::Load,
    wire::xml::{Node, el},
};

/// What a request names, besides its template.
pub(crate) struct Place {
    pub folder: MoRef,
    pub pool: MoRef,
    pub storage: Storage,
    /// One for each NIC, as is each backing.
    pub networks: Vec<MoRef>,
    pub backings: Vec<Node>,
}

/// The objects that a clone or an import acts on.
#[derive(Clone)]
pub struct Targets {
    pub(crate) template: Option<MoRef>,
    pub(crate) folder: MoRef,
    pub(crate) pool: MoRef,
    pub(crate) datastore: MoRef,
    /// With its name. `None` leaves the choice to vCenter.
    pub(crate) host: Option<(MoRef, String)>,
    pub(crate) networks: Vec<MoRef>,
}

impl Session {
    pub(crate) async fn resolve_place(&self, request: &CloneRequest) -> Result<Place> {
        let CloneRequest { datacenter, compute_cluster: cluster, .. } = request;
        // Absolute paths do without the datacenter, but one that is named must exist.
        if !matches!(datacenter.as_str(), "" | "*") {
            self.lookup(Kind::Datacenter, "", datacenter, "datacenter").await?;
        }
        let folder = self.lookup(Kind::Folder, datacenter, &request.folder, "folder").await?;
        let pool =
            self.lookup_in(Kind::ResourcePool, datacenter, &request.resource_pool, "resourcePool", cluster).await?;
        let storage = self.storage(request, &pool).await?;
        let near = &Near::Pool(pool.clone());
        let nics = request.nics.iter().enumerate().map(|(index, nic)| async move {
            let field = nic_field(index);
            let network =
                self.inventory.locate(Kind::Network, datacenter, &nic.network_name, &field, near.clone()).await?;
            let backing = self.caches.backings.get(network.moref.clone(), || self.backing(&network, &field)).await?;
            Ok((network.moref, backing))
        });
        // Not `try_join_all`: with two mistakes, the one reported must not depend on timing.
        let (networks, backings) = join_all(nics).await.into_iter().collect::<Result<_>>()?;
        Ok(Place { folder, pool, storage, networks, backings })
    }

    /// Chooses a host and a datastore for `load`, and books them. `parents` is as for [`Session::hosts`].
    pub(crate) async fn book(
        &self,
        request: &CloneRequest,
        place: &Place,
        parents: &[MoRef],
        load: Load,
    ) -> Result<(Targets, Booking)> {
        let (hosts, mut host) = (self.hosts(request, place, parents).await?, None);
        let booking = self.server.bookings.make(|booked| {
            host = choice::host(&hosts, &request.siblings, booked);
            let datastore = choice::datastore(&place.storage.datastores, host, booked)?.moref.clone();
            Some(Load { datastore, host: host.map(|host| host.moref.clone()), ..load })
        });
        let booking = booking.ok_or_else(|| Error::invalid("datastore", &request.datastore, "is out of reach"))?;
        let targets = Targets {
            template: booking.0.template.clone(),
            folder: place.folder.clone(),
            pool: place.pool.clone(),
            datastore: booking.0.datastore.clone(),
            host: host.map(|host| (host.moref.clone(), host.name.clone())),
            networks: place.networks.clone(),
        };
        Ok((targets, booking))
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
}
