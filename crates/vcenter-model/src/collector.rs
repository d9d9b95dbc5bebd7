//! The property collector: reading objects once, and the stream of changes to the objects in a view.

use std::collections::BTreeMap;

use capv_vsphere::MoRef;

use crate::{
    fault::{Fault, Result},
    state::{Collector, State},
    xml::{Element, Value, leaf, nested, reference},
};

/// One `WaitForUpdatesEx`.
pub(crate) struct Wait {
    pub session: String,
    pub collector: MoRef,
    pub version: u64,
    pub max_seconds: u64,
    pub max_objects: usize,
}

/// The paths that a filter spec asks for, by type.
pub(crate) fn wanted_paths(spec: Element) -> BTreeMap<String, Vec<String>> {
    let paths = |set: Element| set.each("pathSet").map(|path| path.text().to_owned()).collect();
    spec.each("propSet").map(|set| (set.text_at("type").to_owned(), paths(set))).collect()
}

fn paths_of<'a>(paths: &'a BTreeMap<String, Vec<String>>, moref: &MoRef) -> Option<&'a [String]> {
    let supertype = || match moref.kind.as_str() {
        "ClusterComputeResource" => paths.get("ComputeResource"),
        "StoragePod" => paths.get("Folder"),
        _ => None,
    };
    paths.get(&moref.kind).or_else(supertype).map(Vec::as_slice)
}

impl State {
    /// Answers `RetrievePropertiesEx`.
    pub fn retrieve(&mut self, who: &str, session: &str, spec: Element) -> Result<String> {
        let wanted = wanted_paths(spec);
        let mut objects = String::new();
        for moref in self.select(who, session, spec)? {
            let Some(paths) = paths_of(&wanted, &moref) else { continue };
            let mut content = reference("obj", &moref);
            if self.is_visible(&moref) {
                for path in paths {
                    let value = self.property(who, &moref, path)?;
                    content.extend(value.map(|value| nested("propSet", &(leaf("name", path) + &value.to_xml()))));
                }
            } else if spec.text_at("reportMissingObjectsInResults") == "true" {
                let fault = nested("fault", &Fault::not_found(&moref).to_localized());
                content += &nested("missingSet", &(leaf("path", "") + &fault));
            } else {
                return Err(Fault::not_found(&moref));
            }
            objects += &nested("objects", &content);
        }
        Ok(if objects.is_empty() { objects } else { nested("returnval", &objects) })
    }

    /// The objects that a spec names, and those that one step of traversal leads to.
    fn select(&mut self, who: &str, session: &str, spec: Element) -> Result<Vec<MoRef>> {
        let mut selected = Vec::new();
        for set in spec.each("objectSet") {
            let start = set.moref_at("obj");
            for step in set.each("selectSet") {
                selected.extend(match step.text_at("path") {
                    "view" => self.view_members(session, &start)?,
                    path => self.property(who, &start, path)?.map(Value::into_references).unwrap_or_default(),
                });
            }
            selected.extend((set.text_at("skip") != "true").then_some(start));
        }
        selected.sort();
        selected.dedup();
        Ok(selected)
    }

    /// An object that has vanished drops out of the view for good.
    fn view_members(&mut self, session: &str, view: &MoRef) -> Result<Vec<MoRef>> {
        let mut members = self.session(session)?.views.remove(view).ok_or_else(|| Fault::not_found(view))?;
        members.retain(|member| self.is_visible(member));
        self.session(session)?.views.insert(view.clone(), members.clone());
        Ok(members.into_iter().collect())
    }

    fn is_member(&mut self, session: &str, view: &MoRef, moref: &MoRef) -> Result<bool> {
        let is_visible = self.is_visible(moref);
        let members = self.session(session)?.views.get_mut(view).ok_or_else(|| Fault::not_found(view))?;
        if !is_visible {
            members.remove(moref);
        }
        Ok(members.contains(moref))
    }

    /// The update set that ends `wait`, or `None` while nothing has changed.
    pub fn updates(&mut self, who: &str, wait: &Wait) -> Result<Option<String>> {
        let collector = self.session(&wait.session)?.collectors.remove(&wait.collector);
        let mut collector = collector.ok_or_else(|| Fault::not_found(&wait.collector))?;
        let updates = self.next_updates(who, wait, &mut collector);
        self.session(&wait.session)?.collectors.insert(wait.collector.clone(), collector);
        updates
    }

    fn next_updates(&mut self, who: &str, wait: &Wait, collector: &mut Collector) -> Result<Option<String>> {
        if wait.version != collector.version {
            return Err(Fault::new("InvalidCollectorVersion", "The version is not the latest."));
        }
        let mut updates = Vec::new();
        while updates.len() < wait.max_objects
            && let Some(moref) = collector.touched.pop_first()
        {
            if self.is_member(&wait.session, &collector.view, &moref)? {
                updates.extend(self.changes(who, &moref, collector)?);
            } else if collector.reported.remove(&moref).is_some() {
                updates.push(object_update("leave", &moref, ""));
            }
        }
        let truncated = !collector.touched.is_empty();
        if updates.is_empty() {
            return Ok(None);
        }
        collector.version += 1;
        let set =
            [leaf("version", collector.version), nested("filterSet", &updates.concat()), leaf("truncated", truncated)];
        Ok(Some(nested("returnval", &set.concat())))
    }

    /// What the collector has not yet reported of one object.
    fn changes(&mut self, who: &str, moref: &MoRef, collector: &mut Collector) -> Result<Option<String>> {
        let paths = paths_of(&collector.paths, moref).unwrap_or_default();
        let values = paths.iter().map(|path| self.property(who, moref, path)).collect::<Result<Vec<_>>>()?;
        let before = collector.reported.get(moref);
        let mut changes = String::new();
        for (index, (path, value)) in paths.iter().zip(&values).enumerate() {
            if before.and_then(|before| before[index].as_ref()) != value.as_ref() {
                let value = value.as_ref().map(Value::to_xml).unwrap_or_default();
                changes += &nested("changeSet", &[leaf("name", path), leaf("op", "assign"), value].concat());
            }
        }
        Ok(match collector.reported.insert(moref.clone(), values) {
            None => Some(object_update("enter", moref, &changes)),
            Some(_) => (!changes.is_empty()).then(|| object_update("modify", moref, &changes)),
        })
    }
}

fn object_update(kind: &str, moref: &MoRef, changes: &str) -> String {
    nested("objectSet", &(leaf("kind", kind) + &reference("obj", moref) + changes))
}
