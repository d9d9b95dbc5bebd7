//! The VM that is cloned: its devices and snapshots.

use crate::{Error, MoRef, Result, properties::Object, vm::DEVICES, wire::xml::Node};

pub const PATHS: &[&str] = &["name", "config.version", DEVICES, "snapshot", "datastore"];

pub struct Template {
    pub moref: MoRef,
    pub name: String,
    /// The number in `vmx-19`.
    pub hardware_version: u32,
    pub devices: Vec<Node>,
    pub datastores: Vec<MoRef>,
    current_snapshot: Option<MoRef>,
    snapshots: Vec<Snapshot>,
}

struct Snapshot {
    moref: MoRef,
    name: String,
    path: String,
}

impl Template {
    pub fn decode(object: Object) -> Self {
        let info = object.get("snapshot");
        let mut snapshots = Vec::new();
        for root in info.iter().flat_map(|info| info.each("rootSnapshotList")) {
            collect(root, "", &mut snapshots);
        }
        Self {
            name: object.text("name").into(),
            hardware_version: object.text("config.version").trim_start_matches("vmx-").parse().unwrap_or(0),
            devices: object.list(DEVICES).to_vec(),
            datastores: object.morefs("datastore"),
            current_snapshot: info.and_then(|info| info.moref_at("currentSnapshot")),
            snapshots,
            moref: object.moref,
        }
    }

    /// The snapshot with this name, path or ID. Empty text means the current one, if there is any.
    pub fn snapshot(&self, wanted: &str) -> Result<Option<MoRef>> {
        if wanted.is_empty() {
            return Ok(self.current_snapshot.clone());
        }
        let matching: Vec<&Snapshot> =
            self.snapshots.iter().filter(|s| [&*s.name, &s.path, &s.moref.id].contains(&wanted)).collect();
        match matching[..] {
            [] => Err(Error::not_found("snapshot", wanted, &format!("among the snapshots of {}", self.name))),
            [only] => Ok(Some(only.moref.clone())),
            _ => {
                let names: Vec<String> = matching.iter().map(|s| format!("{} ({})", s.path, s.moref.id)).collect();
                Err(Error::invalid("snapshot", wanted, format!("is ambiguous; it matches: {}", names.join(", "))))
            }
        }
    }
}

fn collect(tree: &Node, parent: &str, snapshots: &mut Vec<Snapshot>) {
    let name = tree.text_at("name");
    let path = if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") };
    snapshots.extend(tree.moref_at("snapshot").map(|moref| Snapshot { moref, name: name.into(), path: path.clone() }));
    for child in tree.each("childSnapshotList") {
        collect(child, &path, snapshots);
    }
}
