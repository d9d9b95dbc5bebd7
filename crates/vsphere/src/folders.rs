//! Making VM folders, and removing empty ones.

use crate::{
    Kind, MoRef, Removal, Result, Session,
    inventory::{elements, escape_name, glob::Glob},
    wire::soap::method,
};

/// The part of a folder's path that does not exist.
#[derive(Debug, PartialEq, Eq)]
pub struct MissingFolders {
    /// The last folder on the way that does.
    pub parent: MoRef,
    /// From the top down.
    pub names: Vec<String>,
}

impl Session {
    /// `None` if `text` names a folder. A name or a relative path starts in the datacenter's VM folder.
    pub async fn missing_folders(&self, datacenter: &str, text: &str, field: &str) -> Result<Option<MissingFolders>> {
        let not_found = match self.lookup(Kind::Folder, datacenter, text, field).await {
            Err(error) if error.is_not_found() => error,
            found => return found.map(|_| None),
        };
        let path = elements(text);
        // The path may begin with the VM folder's own.
        let is_absolute = text.starts_with('/');
        let top = path.iter().position(|name| *name == "vm").map_or(0, |at| at + 1);
        let start = format!("{}/{}", if is_absolute { "" } else { "." }, path[..top].join("/"));
        let (mut parent, names) = match self.lookup(Kind::Folder, datacenter, &start, field).await {
            Ok(folder) if top > 0 => (folder, &path[top..]),
            Err(error) if !error.is_not_found() => return Err(error),
            _ if is_absolute => return Err(not_found),
            _ => (self.lookup(Kind::Folder, datacenter, "", field).await?, &path[..]),
        };
        if is_reference(text) || names.iter().any(|name| Glob::new(name).literal().is_none()) {
            return Err(not_found);
        }
        for (at, name) in names.iter().enumerate() {
            match self.subfolder(&parent, name).await? {
                Some(child) => parent = child,
                None => {
                    let names = names[at..].iter().map(|name| name.to_string()).collect();
                    return Ok(Some(MissingFolders { parent, names }));
                }
            }
        }
        // It has been made since the lookup.
        self.forget_lookups();
        Ok(None)
    }

    /// The folder, and whether this call made it.
    pub async fn create_folder(&self, parent: &MoRef, name: &str) -> Result<(MoRef, bool)> {
        let log = self.logged("create-folder", format!("a machine's folder {name} does not exist")).on(&parent.id);
        let call = method("CreateFolder", parent).set("name", escape_name(name));
        let reply = log.answered(self.call_naming_denial(&call).await);
        self.forget_lookups();
        match reply {
            Err(error) if error.is_fault("DuplicateName") => {
                Ok((self.subfolder(parent, name).await?.ok_or(error)?, false))
            }
            reply => Ok((reply?.required("returnval")?, true)),
        }
    }

    /// Removes the folder if it is empty and still has this name.
    ///
    /// It is never `Destroy_Task`, which would delete a VM that arrived after the check. `UnregisterAndDestroy_Task` deletes
    /// no file, and fails if a VM in the folder runs.
    pub async fn remove_folder(&self, folder: &MoRef, name: &str) -> Result<Removal> {
        if let Some(settled) = self.settled_folder(folder, name).await? {
            return Ok(settled);
        }
        let log = self.logged("remove-folder", format!("the folder {name} is empty, and its cluster is being deleted"));
        let removed = self.run_task(&log.on(&folder.id), &method("UnregisterAndDestroy_Task", folder)).await;
        self.forget_lookups();
        removed.map(|()| Removal::Gone)
    }

    /// What [`Self::remove_folder`] would return without a task, if the folder is gone or stays.
    pub async fn settled_folder(&self, folder: &MoRef, name: &str) -> Result<Option<Removal>> {
        folder.expect_kind("Folder", "folder")?;
        let found = match self.client.properties(folder, &["name", "childEntity"]).await {
            Err(error) if error.is_missing_object() => return Ok(Some(Removal::Gone)),
            found => found?,
        };
        if found.text("name") != escape_name(name) {
            return Ok(Some(Removal::Kept("it has been renamed".into())));
        }
        Ok((!found.list("childEntity").is_empty()).then(|| Removal::Kept("it is not empty".into())))
    }

    async fn subfolder(&self, parent: &MoRef, name: &str) -> Result<Option<MoRef>> {
        let (children, stored) =
            (self.client.related(parent, "childEntity", "Folder", &["name"]).await?, escape_name(name));
        Ok(children.into_iter().find(|child| [name, &stored].contains(&child.text("name"))).map(|child| child.moref))
    }
}

/// `group-a` is a name that people give, and `group-v12` is not.
fn is_reference(text: &str) -> bool {
    text.starts_with("Folder:") || text.strip_prefix("group-v").is_some_and(|id| id.parse::<u64>().is_ok())
}
