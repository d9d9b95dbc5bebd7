//! Where VMs go: storage policies (PBM), tags and cluster modules (REST), and DRS groups.

mod groups;
mod modules;
mod rest;
mod storage;
mod tags;

use std::{sync::Arc, time::Duration};

pub use groups::Joiners;
pub use tags::check_tag_ids;

use crate::{
    MoRef,
    cache::{Cache, INVENTORY},
    wire::xml::Node,
};

/// What a login remembers for placement.
pub(crate) struct Placement {
    /// The REST session. Held while logging in.
    token: tokio::sync::Mutex<Option<String>>,
    pbm: Cache<(), storage::Managers>,
    /// By name and field.
    policies: Cache<(String, &'static str), String>,
    /// By compute resource or datastore, and policy ID.
    compatible: Cache<(MoRef, String), Vec<MoRef>>,
    owners: Cache<MoRef, MoRef>,
    /// By category and name.
    tags: Cache<(String, String), String>,
    /// Each cluster's `configurationEx`, with only its groups and rules.
    clusters: Cache<MoRef, Arc<Node>>,
}

impl Placement {
    pub fn new() -> Self {
        Self {
            token: Default::default(),
            pbm: Cache::new(INVENTORY),
            policies: Cache::new(INVENTORY),
            compatible: Cache::new(Duration::from_secs(3)),
            owners: Cache::new(INVENTORY),
            tags: Cache::new(INVENTORY),
            clusters: Cache::new(Duration::from_secs(30)),
        }
    }

    pub fn clear(&self) {
        self.policies.clear();
        self.compatible.clear();
        self.owners.clear();
    }
}
