//! What a VSphereCluster remembers of the folders that were made for it, and the cached templates that it has used.
//!
//! The list says only where to look. Whether a thing may be removed is decided from what vCenter shows, and for
//! a folder from `made_folders`.

use std::sync::Arc;

use capv_api::VSphereCluster;
use capv_api::names::annotation::{CREATED, MANAGED_BY};
use capv_runtime::client::Part;
use capv_runtime::{Object, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::site::Site;
use crate::cache::Caches;

/// An object's annotations may take 256 KiB in all.
const MOST: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Created {
    pub kind: Kind,
    #[serde(flatten)]
    pub site: Site,
    /// vCenter's ID of the folder itself, or of the one that holds the template.
    pub folder: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Folder,
    Template,
}

impl Created {
    fn is(&self, other: &Self) -> bool {
        (&self.site.server, &self.folder, &self.name) == (&other.site.server, &other.folder, &other.name)
    }
}

/// From the oldest to the newest.
pub fn read(infra: &VSphereCluster) -> Vec<Created> {
    infra.annotation(CREATED).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn is_listed(infra: &VSphereCluster, created: &Created) -> bool {
    read(infra).iter().any(|it| it.is(created))
}

/// Nothing is added to a VSphereCluster that another manages, or beyond the limit. Such a thing stays in vCenter.
pub async fn add(caches: &Caches, infra: &Arc<VSphereCluster>, created: Created) -> Result<Arc<VSphereCluster>> {
    let add = |all: &mut Vec<Created>| {
        // The latest way to log in takes the place of an earlier one.
        if let Some(listed) = all.iter_mut().find(|it| it.is(&created)) {
            listed.site = created.site.clone();
        } else if infra.annotation(MANAGED_BY).is_none() && all.len() < MOST {
            all.push(created.clone());
        }
    };
    edit(caches, infra, add).await
}

pub async fn remove(caches: &Caches, infra: &Arc<VSphereCluster>, created: &Created) -> Result<Arc<VSphereCluster>> {
    edit(caches, infra, |all| all.retain(|it| !it.is(created))).await
}

async fn edit(
    caches: &Caches,
    infra: &Arc<VSphereCluster>,
    change: impl Fn(&mut Vec<Created>),
) -> Result<Arc<VSphereCluster>> {
    let patch = |current: &VSphereCluster| {
        let mut all = read(current);
        change(&mut all);
        let text = (!all.is_empty()).then(|| json!(all).to_string());
        Ok((all != read(current)).then(|| json!({"metadata": {"annotations": {CREATED: text}}})))
    };
    caches.vsphere_clusters.edit(infra, Part::Main, patch).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn the_stored_form_is_read() {
        let text = r#"[{"kind":"folder","server":"vc","identity":"west","folder":"group-v9","name":"a"}]"#;
        let on = |text: &str| read(&object("c", json!({"metadata": {"annotations": {CREATED: text}}})));
        let site = Site { server: "vc".into(), identity: Some("west".into()), thumbprint: None };
        assert_eq!(on(text), [Created { kind: Kind::Folder, site, folder: "group-v9".into(), name: "a".into() }]);
        assert_eq!(on("["), []);
    }
}
