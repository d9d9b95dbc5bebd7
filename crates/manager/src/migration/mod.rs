//! Keeps our CRDs free of old versions, so that a later release can drop them.
//!
//! Once for each generation of a CRD: every object is stored in the storage version, `status.storedVersions` is cut down
//! to it, and `managedFields` entries of unserved versions go. The annotation that records this is CAPV's.

mod definition;
mod objects;

use std::collections::BTreeSet;
use std::time::Duration;

use capv_runtime::backoff::Backoff;
use definition::Definition;
use kube::Client;
use tracing::{debug, info, warn};

use crate::call::Failure;
use crate::crds::PLURALS;
use crate::values::items;

const RETRY: Backoff = Backoff { first: Duration::from_secs(1), longest: RECHECK };
/// The first tries often come before our own webhooks get traffic, which is not worth a warning.
const QUIET_FAILURES: u32 = 4;
/// An upgrade usually changes the CRDs before it restarts the manager. This is for CRDs that change afterwards.
const RECHECK: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    StorageVersionMigration,
    CleanupManagedFields,
}

pub fn phases(text: &str) -> Result<Vec<Phase>, String> {
    let phase = |item| match item {
        "StorageVersionMigration" => Ok(Phase::StorageVersionMigration),
        "CleanupManagedFields" => Ok(Phase::CleanupManagedFields),
        _ => Err(format!("unknown phase {item}; expected StorageVersionMigration or CleanupManagedFields")),
    };
    items(text).map(phase).collect()
}

/// Runs until dropped, one call at a time.
pub async fn run(client: Client, skipped: &[Phase]) {
    let [store, clean] = [Phase::StorageVersionMigration, Phase::CleanupManagedFields].map(|p| !skipped.contains(&p));
    if !store && !clean {
        return;
    }
    let mut refusal_reported = false;
    let mut reported = BTreeSet::new();
    let mut failures = 0;
    loop {
        let mut done = true;
        for plural in PLURALS {
            let Err(error) = migrate(&client, plural, store, clean).await else {
                reported.remove(plural);
                continue;
            };
            done = false;
            let refused = error.code == Some(403);
            if refused && !refusal_reported {
                warn!(crd = plural, %error, "not allowed to migrate CRDs; reconciling is not affected");
                refusal_reported = true;
            } else if !refused && failures >= QUIET_FAILURES && reported.insert(plural) {
                warn!(crd = plural, %error, "cannot migrate a CRD yet; retrying");
            } else {
                debug!(crd = plural, %error, "migration postponed");
            }
        }
        failures = if done { 0 } else { failures + 1 };
        tokio::time::sleep(if done { RECHECK } else { RETRY.after(failures) }).await;
    }
}

async fn migrate(client: &Client, plural: &str, store: bool, clean: bool) -> Result<(), Failure> {
    let crd = Definition::read(client, plural).await?;
    // First, because at any other write the API server drops such entries itself, and may leave none.
    let cleaned = if clean && !crd.is_marked() { objects::clean_managed_fields(client, &crd).await } else { Ok(0) };
    if store && crd.has_old_objects()? {
        let count = objects::store_again(client, &crd).await?;
        crd.forget_old_versions(client).await?;
        info!(crd = plural, objects = count, version = crd.storage()?.name, "migrated the stored objects");
    }
    cleaned?;
    if !crd.is_marked() {
        crd.mark(client).await?;
    }
    Ok(())
}
