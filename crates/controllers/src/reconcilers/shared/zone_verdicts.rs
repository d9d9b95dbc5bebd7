//! What this manager's checks found of each zone, account by account. The zone reconciler writes it; clusters read it.
//!
//! A zone's status has room for one verdict, but accounts see different parts of vCenter, and managers that split the
//! namespaces have different accounts.

use std::collections::{BTreeSet, HashMap};

use capv_api::VSphereDeploymentZone;
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use parking_lot::Mutex;

use crate::status::conditions;
use crate::status::reasons::vcenter;

/// What a zone is to one cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Ready,
    Unchecked,
    /// vCenter could not be asked with the cluster's account.
    Unanswered,
    Misconfigured,
    /// It is remote, and its identity does not exist or does not admit the cluster's namespace.
    NotAdmitted,
}

/// The result of checking one zone with the account of each cluster that selects it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Check {
    /// Some account found nothing wrong.
    pub passed: bool,
    /// The VSphereClusters that create folders and found nothing wrong, which says nothing for others.
    pub passed_for: BTreeSet<Key>,
    /// The VSphereClusters whose accounts found a fault.
    pub misconfigured_for: BTreeSet<Key>,
}

pub struct ZoneVerdicts {
    signals: Signals,
    /// By the zone's key, with its UID.
    checks: Mutex<HashMap<Key, (Option<String>, Check)>>,
}

fn topic(zone: &Key) -> (&'static str, &Key) {
    ("zone verdict", zone)
}

impl ZoneVerdicts {
    pub fn new(signals: Signals) -> Self {
        Self { signals, checks: Mutex::default() }
    }

    /// Until this process has checked the zone, its status stands in.
    pub fn get(&self, zone: &VSphereDeploymentZone, infra: &Key) -> Verdict {
        self.signals.depend_on(topic(&zone.key()));
        let stored = zone.status.as_ref().and_then(|status| status.ready);
        match (self.checks.lock().get(&zone.key()).filter(|(uid, _)| *uid == zone.metadata.uid), stored) {
            (_, None) => Verdict::Unchecked,
            (Some((_, check)), _) if check.passed || check.passed_for.contains(infra) => Verdict::Ready,
            (Some((_, check)), _) if check.misconfigured_for.contains(infra) => Verdict::Misconfigured,
            (None, Some(true)) => Verdict::Ready,
            (None, Some(false)) if conditions::is_true(zone, &vcenter::TYPE) => Verdict::Misconfigured,
            _ => Verdict::Unanswered,
        }
    }

    pub fn record(&self, zone: &VSphereDeploymentZone, check: Check) {
        let entry = (zone.metadata.uid.clone(), check);
        if self.checks.lock().insert(zone.key(), entry.clone()) != Some(entry) {
            self.signals.notify(topic(&zone.key()));
        }
    }

    pub fn forget(&self, zone: &Key) {
        if self.checks.lock().remove(zone).is_some() {
            self.signals.notify(topic(zone));
        }
    }
}
