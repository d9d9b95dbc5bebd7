//! Which cluster modules to make, keep, delete or forget. No I/O.
//!
//! A module has only an ID, and anyone can write any ID into `spec.clusterModules`. An entry therefore proves nothing
//! against another VSphereCluster that lists the same module, or a VM in it that is not this cluster's.

use std::collections::HashMap;

use capv_api::ClusterModule;
use capv_vsphere::MoRef;

use crate::reconcilers::shared::anti_affinity::{Demand, Group, Placement};

/// What speaks for and against a module being this cluster's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    pub other_listing: Option<Listing>,
    pub has_our_vms: bool,
    pub has_other_vms: bool,
}

/// The oldest other VSphereCluster that lists the module, compared with this one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listing {
    Older,
    Younger,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Keep,
    /// Drop the entry, and leave the module.
    Forget,
    Delete,
}

pub fn is_needed(entry: &ClusterModule, demand: &Demand) -> bool {
    demand.groups.contains(&Group::of_entry(entry))
}

/// `evidence` is `None` if vCenter has no such module.
pub fn fate(is_needed: bool, evidence: Option<Evidence>) -> Fate {
    let Some(Evidence { other_listing, has_our_vms, has_other_vms }) = evidence else { return Fate::Forget };
    match (is_needed, other_listing) {
        (true, None) => Fate::Keep,
        (true, Some(_)) if has_our_vms => Fate::Keep,
        (true, Some(Listing::Younger)) if !has_other_vms => Fate::Keep,
        (false, None) if !has_other_vms => Fate::Delete,
        _ => Fate::Forget,
    }
}

/// A placement that has no module yet, and the `targetObjectName` of its entry.
pub fn next_to_create<'a>(
    demand: &'a Demand,
    entries: &[ClusterModule],
    existing: &HashMap<String, MoRef>,
) -> Option<(&'a Placement, String)> {
    let placement = demand.placements.iter().find(|placement| placement.entry(entries, existing).is_none())?;
    let Placement { group, compute_cluster } = placement;
    let is_taken =
        entries.iter().any(|it| it.control_plane == group.control_plane && it.target_object_name == group.name);
    Some((placement, if is_taken { format!("{}@{}", group.name, compute_cluster.id) } else { group.name.clone() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_deleted_only_if_nothing_shows_it_to_be_anothers() {
        use Listing::{Older, Younger};
        let seen =
            |other_listing, has_our_vms, has_other_vms| Some(Evidence { other_listing, has_our_vms, has_other_vms });
        for (case, is_needed, evidence, expected) in [
            ("lost by vCenter", true, None, Fate::Forget),
            ("in use", true, seen(None, true, false), Fate::Keep),
            ("just restored, its VMs not yet found", true, seen(None, false, true), Fate::Keep),
            ("its group is gone", false, seen(None, true, false), Fate::Delete),
            ("copied from an older cluster", true, seen(Some(Older), false, false), Fate::Forget),
            ("copied into an older cluster", true, seen(Some(Younger), false, true), Fate::Forget),
            ("ours, copied by a younger cluster", true, seen(Some(Younger), false, false), Fate::Keep),
            ("ours, copied by an older cluster", true, seen(Some(Older), true, false), Fate::Keep),
            ("another's, and still empty", false, seen(Some(Younger), false, false), Fate::Forget),
            ("another management cluster's", false, seen(None, false, true), Fate::Forget),
        ] {
            assert_eq!(fate(is_needed, evidence), expected, "{case}");
        }
    }

    #[test]
    fn a_group_gets_one_module_on_each_of_its_compute_clusters() {
        let at = |id: &str| MoRef::new("ClusterComputeResource", id);
        let group = Group { control_plane: false, name: "md".into() };
        let placements = ["c1", "c2"].map(|id| Placement { group: group.clone(), compute_cluster: at(id) });
        let demand = Demand { placements: placements.into(), groups: [group].into() };
        let (mut entries, mut existing) = (Vec::new(), HashMap::new());
        while let Some((placement, name)) = next_to_create(&demand, &entries, &existing) {
            existing.insert(name.clone(), placement.compute_cluster.clone());
            entries.push(ClusterModule { control_plane: false, target_object_name: name.clone(), module_uuid: name });
        }
        assert_eq!(entries.iter().map(|it| it.target_object_name.as_str()).collect::<Vec<_>>(), ["md", "md@c2"]);
        assert!(entries.iter().all(|entry| is_needed(entry, &demand) && !is_needed(entry, &Demand::default())));
    }
}
