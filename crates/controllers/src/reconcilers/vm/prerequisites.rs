//! What is made in vCenter before a clone: its folder, and the cached template of a library item.

use std::time::Duration;

use capv_api::names::annotation::{self, CACHED_TEMPLATE, CREATE_FOLDERS};
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{CachedTemplate, CloneRequest, Import, MissingFolders, MoRef, Progress, Session};
use serde_json::json;

use super::halt::Flow;
use super::memory::LastClone;
use super::reconcile::VmReconcile;
use crate::reconcilers::shared::created::{self, Created, Kind};
use crate::status::reasons::provisioned;

/// How often an import is asked after. Machines that wait for the same one share the calls.
const LOOK_AGAIN: Duration = Duration::from_secs(3);
/// Each step of progress is a write for every machine that waits.
const PERCENT_STEP: u8 = 20;

impl VmReconcile<'_> {
    pub async fn create_folders(&mut self, session: &Session, request: &CloneRequest) -> Flow<()> {
        if !self.infra.as_ref().is_some_and(|infra| annotation::is_on(infra.annotation(CREATE_FOLDERS))) {
            return Ok(());
        }
        let missing = session.missing_folders(&request.datacenter, &request.folder, "folder").await?;
        let Some(MissingFolders { mut parent, names }) = missing else { return Ok(()) };
        self.confirm().await?;
        for name in names {
            let (folder, is_new) = session.create_folder(&parent, &name).await?;
            // Recorded afterwards, so that a crash can leave our folder behind, and never make another's ours.
            if is_new {
                self.record(self.created(Kind::Folder, &folder, name)).await?;
            }
            parent = folder;
        }
        Ok(())
    }

    /// The cached template. Until there is one, the pass ends.
    pub async fn import(&mut self, session: &Session, import: &Import) -> Flow<MoRef> {
        let cached = &import.cached;
        if let Some(earlier) = self.template_of_lost_clone(cached)
            && let Some(template) = session.imported(&earlier).await?
        {
            return Ok(template);
        }
        // Recorded beforehand, since the template's own mark shows that it is ours.
        let is_new = self.pass.object.annotation(CACHED_TEMPLATE) != Some(&cached.name);
        if is_new {
            self.confirm().await?;
            self.annotate(json!({CACHED_TEMPLATE: cached.name})).await?;
        }
        let created = self.created(Kind::Template, &cached.folder, cached.name.clone());
        // Each machine brings its way to log in only once, or two that wait together would replace each other's.
        if is_new || self.infra.as_ref().is_some_and(|infra| !created::is_listed(infra, &created)) {
            self.record(created).await?;
        }
        let percent = match session.import(import).await? {
            Progress::Ready(template) => return Ok(template),
            Progress::Running(percent) => percent.unwrap_or_default() / PERCENT_STEP * PERCENT_STEP,
        };
        let done = if percent == 0 { String::new() } else { format!(": {percent}% done") };
        let why = format!("Importing {} as the template {}{done}", self.pass.object.spec.clone.template, cached.name);
        Err(self.halt(provisioned::IMPORTING, why, Outcome::WaitingFor(LOOK_AGAIN)))
    }

    /// A clone whose end nobody saw may still read the template of an earlier version. That stays while the object names it.
    fn template_of_lost_clone(&self, newest: &CachedTemplate) -> Option<CachedTemplate> {
        let name = self.pass.object.annotation(CACHED_TEMPLATE).filter(|name| *name != newest.name)?;
        let is_first = self.machine.as_ref().is_some_and(|machine| machine.is_marked(annotation::NEVER_CLONED));
        (!is_first && self.memory.last_clone != LastClone::Failed)
            .then(|| CachedTemplate { folder: newest.folder.clone(), name: name.to_owned() })
    }

    fn created(&self, kind: Kind, folder: &MoRef, name: String) -> Created {
        let mut site = self.site();
        // The cluster's thumbprint is tried anyway, and may be withdrawn.
        site.thumbprint.take_if(|its| self.account().thumbprint() == Some(its));
        Created { kind, site, folder: folder.id.clone(), name }
    }

    async fn record(&mut self, created: Created) -> Flow<()> {
        if let Some(infra) = &self.infra {
            if created.kind == Kind::Folder {
                self.vms.made_folders.note(infra, &created);
            }
            self.infra = Some(created::add(self.caches, infra, created).await?);
        }
        Ok(())
    }
}
