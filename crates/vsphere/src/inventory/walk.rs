//! Walking the inventory, one call per level. VMs are listed only when nothing else can find the one sought.

use std::collections::BTreeSet;

use super::{
    Found, Inventory, escape_name,
    glob::Glob,
    kind::{CONTAINERS, Kind, child_properties},
};
use crate::{
    MoRef, Result,
    properties::{referred_by, wanted},
    wire::xml::el,
};

/// Up to this many folders, asking each for a child by name is cheaper than listing their VMs.
const FEW_FOLDERS: usize = 3;

impl Inventory {
    /// The children of `parents` that are of `types`, or a subtype, and pass `keep`.
    pub(super) async fn children(
        &self,
        parents: &[Found],
        types: &[&str],
        keep: impl Fn(&MoRef, &str) -> bool,
    ) -> Result<Vec<Found>> {
        let parents: Vec<&Found> = parents.iter().filter(|p| !child_properties(&p.moref.kind).is_empty()).collect();
        let Some(first) = parents.first() else { return Ok(Vec::new()) };
        let mut types = types.to_vec();
        types.sort_unstable();
        types.dedup();
        let spec = el("specSet")
            .with_all(types.iter().map(|kind| wanted(kind, &["name", "parent"])))
            .with_all(parents.iter().map(|parent| referred_by(&parent.moref, child_properties(&parent.moref.kind))));
        let mut found = Vec::new();
        self.client
            .retrieve(spec, |child| {
                // A child that we may not see has no name.
                let name = child.text("name");
                if !name.is_empty() && keep(&child.moref, name) {
                    let parent = child.moref_at("parent");
                    let parent = parents.iter().find(|known| Some(&known.moref) == parent.as_ref()).unwrap_or(first);
                    found.push(parent.child(child.moref.clone(), name));
                }
                Ok(())
            })
            .await?;
        Ok(found)
    }

    /// Everything of `kind` at any depth under `roots`, themselves included, whose name matches.
    pub(super) async fn search(&self, kind: Kind, roots: Vec<Found>, glob: &Glob) -> Result<Vec<Found>> {
        let nests = |moref: &MoRef| kind.nests_in().contains(&moref.kind.as_str());
        let fits = |moref: &MoRef, name: &str| kind.accepts(moref) && glob.matches(name);
        let types = [kind.nests_in(), &kind.types()[..1]].concat();
        let mut found = Vec::new();
        let mut visited = BTreeSet::new();
        let mut level = roots;
        while !level.is_empty() {
            level.retain(|entry| visited.insert(entry.moref.clone()));
            found.extend(level.iter().filter(|entry| fits(&entry.moref, &entry.name)).cloned());
            level.retain(|entry| nests(&entry.moref));
            level = match self.vms_by_name(kind, &level, glob).await? {
                Some(vms) => [vms, self.children(&level, kind.nests_in(), |moref, _| nests(moref)).await?].concat(),
                None => self.children(&level, &types, |moref, name| nests(moref) || fits(moref, name)).await?,
            };
        }
        Ok(found)
    }

    /// Follows `elements` from `level`, one per level.
    pub(super) async fn follow(&self, kind: Kind, mut level: Vec<Found>, elements: &[&str]) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for (depth, element) in elements.iter().enumerate() {
            let glob = Glob::new(element);
            let last = depth + 1 == elements.len();
            if last && *element == "..." {
                return self.search(kind, level, &Glob::new("*")).await;
            }
            if last && let Some(vms) = self.vms_by_name(kind, &level, &glob).await? {
                return Ok(vms);
            }
            let mut types = CONTAINERS.to_vec();
            types.extend(kind.types().first().filter(|_| last || kind != Kind::VirtualMachine));
            // Networks are often named after a CIDR, and the rest of the path may be one such name.
            let rest = elements[depth..].join("/");
            let rest = [escape_name(&rest), rest];
            let is_rest = |moref: &MoRef, name: &str| !last && kind.accepts(moref) && rest.iter().any(|r| r == name);
            level = self.children(&level, &types, |moref, name| glob.matches(name) || is_rest(moref, name)).await?;
            found.extend(level.extract_if(.., |entry| is_rest(&entry.moref, &entry.name)));
        }
        if kind == Kind::ResourcePool {
            let owners: Vec<Found> =
                level.iter().filter(|e| e.moref.kind.ends_with("ComputeResource")).cloned().collect();
            found.extend(self.children(&owners, kind.types(), |moref, _| kind.accepts(moref)).await?);
        }
        found.extend(level.into_iter().filter(|entry| kind.accepts(&entry.moref)));
        Ok(found)
    }

    /// govmomi also takes the rest of a path for the tail of a child's own, at every level. So `vm/ubuntu` and
    /// `DC0/vm/ubuntu` both lead from `/DC0/vm` to its child `ubuntu`.
    pub(super) async fn follow_to_tail(&self, kind: Kind, start: Found, elements: &[&str]) -> Result<Vec<Found>> {
        let Some((name, folders)) = elements.split_last() else { return Ok(Vec::new()) };
        let (mut level, mut parents) = (vec![start], Vec::new());
        for (depth, element) in folders.iter().enumerate() {
            let (tail, glob) = (format!("/{}", folders[depth..].join("/")), Glob::new(element));
            parents.extend(level.iter().filter(|parent| parent.path.ends_with(&tail)).cloned());
            level = self.children(&level, CONTAINERS, |_, name| glob.matches(name)).await?;
        }
        self.children(&parents, &kind.types()[..1], |moref, its| kind.accepts(moref) && its == *name).await
    }

    /// The VMs of one name in a few folders, or `None` if they have to be listed.
    async fn vms_by_name(&self, kind: Kind, parents: &[Found], glob: &Glob) -> Result<Option<Vec<Found>>> {
        let few = parents.len() <= FEW_FOLDERS && parents.iter().all(|parent| parent.moref.kind == "Folder");
        let Some(name) = glob.literal().filter(|_| kind == Kind::VirtualMachine && few) else { return Ok(None) };
        let mut found = Vec::new();
        for parent in parents {
            let Some(child) = self.client.find_child(&parent.moref, name).await? else { continue };
            // The search index may ignore letter case, and gives one child when a folder shares the VM's name.
            if !kind.accepts(&child) || self.client.properties(&child, &["name"]).await?.text("name") != name {
                return Ok(None);
            }
            found.push(parent.child(child, name));
        }
        Ok(Some(found))
    }
}
