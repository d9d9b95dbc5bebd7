//! The proof that a folder was made for a cluster. Its tenant can write the annotation that lists it, but not the status.

use std::collections::{BTreeMap, BTreeSet};

use capv_api::{VSphereCluster, VSphereClusterStatus};
use parking_lot::Mutex;

use super::created::{self, Created, Kind};
use crate::status::conditions::Conditions;
use crate::status::reasons::folders::{CREATED, TYPE};

const SEPARATOR: &str = ", ";

/// Those that this process has made, by the VSphereCluster's UID.
#[derive(Default)]
pub struct MadeFolders(Mutex<BTreeMap<Option<String>, BTreeSet<String>>>);

impl MadeFolders {
    pub fn note(&self, infra: &VSphereCluster, folder: &Created) {
        self.0.lock().entry(infra.metadata.uid.clone()).or_default().insert(describe(folder));
    }

    /// Names in the status each listed folder that this process or an earlier one has made.
    pub fn report(&self, infra: &VSphereCluster, status: &mut VSphereClusterStatus) {
        let mut all = self.0.lock();
        let made = all.entry(infra.metadata.uid.clone()).or_default();
        made.retain(|folder| !infra.status.as_ref().is_some_and(|stored| names(stored, folder)));
        let listed = created::read(infra).into_iter().filter(|it| it.kind == Kind::Folder).map(|it| describe(&it));
        let proven: Vec<_> = listed.filter(|it| made.contains(it) || names(status, it)).collect();
        all.retain(|_, made| !made.is_empty());
        if proven.is_empty() { status.remove(&TYPE) } else { status.set(CREATED, proven.join(SEPARATOR)) }
    }
}

pub fn is_proven(status: &VSphereClusterStatus, folder: &Created) -> bool {
    names(status, &describe(folder))
}

fn names(status: &VSphereClusterStatus, folder: &str) -> bool {
    status.get(&TYPE).is_some_and(|condition| condition.message.split(SEPARATOR).any(|it| it == folder))
}

fn describe(folder: &Created) -> String {
    format!("{} on {}", folder.folder, folder.site.server)
}
