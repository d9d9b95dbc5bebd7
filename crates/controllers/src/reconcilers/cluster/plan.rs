//! When a VSphereCluster is provisioned, and what its deletion waits for. No I/O, and no clock but `now`.

use std::sync::Arc;
use std::time::Duration;

use capv_api::capi::Cluster;
use capv_api::{VSphereCluster, VSphereClusterStatus, VSphereMachine, VSphereVM};
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Error, Verification};
use jiff::Timestamp;

use super::failure_domains::{self, Selected};
use crate::access::{LoginError, Source};
use crate::cache::relatives::is_provisioned;
use crate::reconcilers::shared::tombstone;
use crate::status::conditions::Conditions;
use crate::status::reasons::{accounted, vcenter, verified};

/// The garbage collector deletes an applied backup's VSphereCluster at once, while its machines may be further down
/// the file. They need its account, so a VSphereCluster that is deleted this young waits for them.
const ARRIVAL: Duration = Duration::from_secs(30);

pub struct Observed<'a> {
    pub infra: &'a VSphereCluster,
    pub zones: Vec<Selected>,
    pub vcenter: Result<VCenter, LoginError>,
    /// Its login Secret, if it has one, has our finalizer and owner reference.
    pub secret_is_protected: bool,
}

/// What a working login showed.
pub struct VCenter {
    pub version: String,
    pub verification: Verification,
    pub account: Source,
    pub modules_are_ready: bool,
}

/// Brings the status up to date, for a VSphereCluster that has a Cluster.
pub fn provision(seen: &Observed<'_>, status: &mut VSphereClusterStatus) -> Outcome {
    let zones_are_known = failure_domains::report(seen.infra, &seen.zones, status);
    let vcenter = match &seen.vcenter {
        Ok(vcenter) => vcenter,
        Err(error) => return report_failed_login(error, status),
    };
    status.set(vcenter::AVAILABLE, "");
    report_trust(vcenter, status);
    status.vcenter_version = Some(vcenter.version.clone()).filter(|version| (1..=256).contains(&version.len()));
    if !vcenter.modules_are_ready {
        return Outcome::Retry;
    }
    // No VM is made before the Secret that can delete it is protected.
    if !zones_are_known || !(seen.secret_is_protected || is_provisioned(seen.infra)) {
        return Outcome::Waiting;
    }
    status.initialization.provisioned = Some(true);
    Outcome::Settled
}

fn report_failed_login(error: &LoginError, status: &mut VSphereClusterStatus) -> Outcome {
    if matches!(error, LoginError::VCenter(Error::Untrusted { .. }, _)) {
        status.set(verified::REFUSED, error.to_string());
    } else if !status.is_true(&verified::TYPE) {
        // It would point the reader to a certificate that is no longer the trouble.
        status.remove(&verified::TYPE);
    }
    status.set(vcenter::UNREACHABLE, error.to_string());
    if error.needs_a_change() { Outcome::Blocked } else { Outcome::Retry }
}

fn report_trust(vcenter: &VCenter, status: &mut VSphereClusterStatus) {
    match &vcenter.verification {
        Verification::Pinned => status.set(verified::PINNED, ""),
        Verification::TrustedCa => status.set(verified::TRUSTED_CA, ""),
        Verification::Unverified { fingerprint } if fingerprint.is_empty() => {
            status
                .set(verified::UNVERIFIED, "spec.server is a plain HTTP address, so the password travels unprotected");
        }
        Verification::Unverified { fingerprint } => {
            let ways = vcenter.account.ways_to_trust(fingerprint);
            status.set(
                verified::UNVERIFIED,
                format!("Nothing vouches for the certificate that the server presented. {ways}"),
            );
        }
    }
}

/// Each list describes VMs: those without an object, and those that tombstones wait for.
pub fn report_leftovers(unknown: &[String], tombstones: &[String], status: &mut VSphereClusterStatus) {
    let awaited = format!(
        "The VMs of these deleted machines were not seen destroyed, and are destroyed if they turn up within {} h: {}",
        tombstone::LIFETIME.as_secs() / 3600,
        tombstones.join(", ")
    );
    let found = format!(
        "These VMs were made for this cluster and have no VSphereVM. They are left alone; restore their objects, or remove \
         them in vCenter: {}",
        unknown.join(", ")
    );
    match (unknown.is_empty(), tombstones.is_empty()) {
        (true, true) => status.remove(&accounted::TYPE),
        (true, false) => status.set(accounted::TOMBSTONES, awaited),
        (false, true) => status.set(accounted::UNKNOWN_VMS, found),
        (false, false) => status.set(accounted::UNKNOWN_VMS, format!("{found}. {awaited}")),
    }
}

/// What there is of a VSphereCluster that is being deleted.
pub struct Remains<'a> {
    pub infra: &'a VSphereCluster,
    pub cluster: Option<&'a Cluster>,
    pub orphans: Orphans,
    /// An object that still needs its account.
    pub dependant: Option<String>,
}

/// Objects whose owner vanished while they had no reference to it. Nothing else would delete them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Orphans {
    pub machines: Vec<Arc<VSphereMachine>>,
    pub vms: Vec<Arc<VSphereVM>>,
}

#[derive(Debug, PartialEq)]
pub enum Deletion {
    DeleteOrphans(Orphans),
    Wait(String, Outcome),
    /// See to the tombstones, delete the cluster modules, cached templates and folders, and release the login Secret.
    Finish {
        delete_add_on_secrets: bool,
    },
}

pub fn delete(seen: Remains<'_>, now: Timestamp) -> Deletion {
    let cluster_is_deleted = seen.cluster.is_some_and(Object::is_terminating);
    if cluster_is_deleted && seen.orphans != Orphans::default() {
        return Deletion::DeleteOrphans(seen.orphans);
    }
    if let Some(dependant) = seen.dependant {
        return Deletion::Wait(format!("Waiting for {dependant} to be deleted"), Outcome::Waiting);
    }
    if let Some(wait) = seen.infra.younger_than(ARRIVAL, now).filter(|_| !cluster_is_deleted) {
        let why = "Deleted just after its creation; waiting in case a restore brings machines";
        return Deletion::Wait(why.to_owned(), Outcome::WaitingFor(wait));
    }
    Deletion::Finish { delete_add_on_secrets: cluster_is_deleted || seen.cluster.is_none() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::reconcilers::shared::zone_verdicts::Verdict;
    use crate::testing::{DELETED, object};

    fn account() -> Source {
        Source::of(crate::access::AccountOf::Cluster(None), "capv-system", "file")
    }

    fn working(modules_are_ready: bool) -> VCenter {
        VCenter { version: "8.0.3".into(), verification: Verification::Pinned, account: account(), modules_are_ready }
    }

    fn failed(error: Error) -> LoginError {
        LoginError::VCenter(error, Box::new(account()))
    }

    #[test]
    fn a_cluster_is_provisioned_only_when_nothing_is_missing() {
        let (new, running) = (json!({}), json!({"status": {"initialization": {"provisioned": true}}}));
        for (infra, vcenter, zone, secret_is_protected, outcome) in [
            (&new, Ok(working(true)), Verdict::Ready, true, Outcome::Settled),
            (&new, Ok(working(true)), Verdict::Misconfigured, true, Outcome::Settled),
            (&new, Ok(working(true)), Verdict::Unchecked, true, Outcome::Waiting),
            (&new, Ok(working(true)), Verdict::Ready, false, Outcome::Waiting),
            (&running, Ok(working(true)), Verdict::Ready, false, Outcome::Settled),
            (&new, Ok(working(false)), Verdict::Ready, true, Outcome::Retry),
            (&new, Err(failed(Error::Closed)), Verdict::Ready, true, Outcome::Retry),
            (&new, Err(LoginError::ServerNotListed("add it".into())), Verdict::Ready, true, Outcome::Blocked),
        ] {
            let (infra, zones) = (&object("c", infra.clone()), vec![(object("z", json!({})), zone)]);
            let mut status = VSphereClusterStatus::default();
            assert_eq!(provision(&Observed { infra, zones, vcenter, secret_is_protected }, &mut status), outcome);
            assert_eq!(status.initialization.provisioned, (outcome == Outcome::Settled).then_some(true));
        }
    }

    #[test]
    fn a_refused_certificate_is_shown_only_while_it_is_the_trouble() {
        let untrusted =
            Error::Untrusted { server: "vc".into(), fingerprint: "AB:CD".into(), reason: "is unknown".into() };
        let (infra, mut status) = (&object("c", json!({})), VSphereClusterStatus::default());
        for (vcenter, reason) in [
            (Ok(working(true)), Some("Pinned")),
            (Err(failed(Error::Closed)), Some("Pinned")),
            (Err(failed(untrusted)), Some("Refused")),
            (Err(failed(Error::Closed)), None),
        ] {
            provision(&Observed { infra, zones: Vec::new(), vcenter, secret_is_protected: true }, &mut status);
            assert_eq!(status.get(&verified::TYPE).map(|condition| condition.reason.as_str()), reason);
        }
    }

    #[test]
    fn a_vsphere_cluster_goes_last() {
        let infra = &object("c", json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}}));
        let (live, deleted) =
            (object("c", json!({})), object("c", json!({"metadata": {"deletionTimestamp": DELETED}})));
        let (orphans, none) =
            (Orphans { machines: Vec::new(), vms: vec![object("vm", json!({}))] }, Orphans::default());
        let step = |cluster, orphans: &Orphans, dependant: Option<&str>, age: u32| {
            let remains = Remains { infra, cluster, orphans: orphans.clone(), dependant: dependant.map(Into::into) };
            delete(remains, format!("2026-01-01T00:00:{age:02}Z").parse().unwrap())
        };
        let wait = Deletion::Wait("Waiting for vm to be deleted".into(), Outcome::Waiting);
        assert_eq!(step(Some(&deleted), &orphans, Some("vm"), 59), Deletion::DeleteOrphans(orphans.clone()));
        assert_eq!(step(Some(&live), &orphans, Some("vm"), 59), wait);
        assert_eq!(step(None, &orphans, Some("vm"), 59), wait);
        assert!(
            matches!(step(None, &none, None, 10), Deletion::Wait(_, Outcome::WaitingFor(left)) if left.as_secs() == 20)
        );
        assert_eq!(step(Some(&deleted), &none, None, 10), Deletion::Finish { delete_add_on_secrets: true });
        assert_eq!(step(None, &none, None, 59), Deletion::Finish { delete_add_on_secrets: true });
        assert_eq!(step(Some(&live), &none, None, 59), Deletion::Finish { delete_add_on_secrets: false });
    }
}
