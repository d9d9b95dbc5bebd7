//! The zones that a VSphereCluster selects, and its logins to the vCenters that they are on.

use std::collections::BTreeSet;
use std::sync::Arc;

use capv_api::names::annotation::{REMOTE_ZONES, is_on};
use capv_api::{VSphereCluster, VSphereDeploymentZone};
use capv_runtime::{Key, Object};
use capv_vsphere::Session;

use super::Clusters;
use super::failure_domains::Selected;
use crate::access::{AccountOf, LoginError, policy};
use crate::cache::indexes::ZONES_BY_SERVER;
use crate::cache::zones::{self, remote_identity, selects};
use crate::reconcilers::shared::site::Site;
use crate::reconcilers::shared::zone_verdicts::Verdict;

impl Clusters {
    fn selected(&self, infra: &VSphereCluster) -> Vec<Arc<VSphereDeploymentZone>> {
        let mut zones = match is_on(infra.annotation(REMOTE_ZONES)) {
            true => self.caches.zones.all(),
            false => self.caches.zones.find(&ZONES_BY_SERVER, &[&infra.spec.server]),
        };
        zones.retain(|zone| selects(infra, zone));
        zones.sort_by_key(|zone| zone.key());
        zones
    }

    pub(super) fn zones(&self, infra: &VSphereCluster) -> Vec<Selected> {
        let verdict = |zone: &VSphereDeploymentZone| match remote_identity(infra, zone) {
            Some(identity) if !self.admits(identity, infra) => Verdict::NotAdmitted,
            _ => self.zone_verdicts.get(zone, &infra.key()),
        };
        let living = self.selected(infra).into_iter().filter(|zone| !zone.is_terminating());
        living.map(|zone| (zone.clone(), verdict(&zone))).collect()
    }

    fn admits(&self, identity: &str, infra: &VSphereCluster) -> bool {
        let namespace = infra.key().namespace;
        self.caches.identities.get(&Key::cluster_scoped(identity)).is_some_and(|identity| {
            policy::admits(&identity, &namespace, self.caches.namespace_labels(&namespace).as_ref()).is_ok()
        })
    }

    /// One for each server and identity of the remote zones that are open to the cluster.
    pub(super) fn remote_sites(&self, infra: &VSphereCluster) -> BTreeSet<Site> {
        let site = |zone: &Arc<VSphereDeploymentZone>| {
            let identity = remote_identity(infra, zone).filter(|identity| self.admits(identity, infra))?;
            Some(Site { server: zone.spec.server.clone()?, identity: Some(identity.to_owned()), thumbprint: None })
        };
        self.selected(infra).iter().filter_map(site).collect()
    }

    /// The site's own thumbprint may be from before a renewal, so it counts only once its zones are gone.
    pub(super) async fn log_in_at(
        &self,
        user: &str,
        infra: &VSphereCluster,
        site: &Site,
    ) -> Result<Session, LoginError> {
        let mut zones = if site.identity.is_some() {
            self.caches.zones.find(&ZONES_BY_SERVER, &[&site.server])
        } else {
            Vec::new()
        };
        zones.retain(|zone| remote_identity(infra, zone) == site.identity.as_deref());
        let mut thumbprints: Vec<_> = zones.iter().map(|zone| zones::thumbprint(zone)).collect();
        thumbprints.extend(zones.is_empty().then_some(site.thumbprint.as_deref()));
        let account = AccountOf::identity_or(site.identity.as_deref(), infra, Some(infra));
        self.logins.log_in(user, &site.server, &thumbprints, account).await
    }
}
