//! Removes the cached templates that a cluster no longer uses, and in the end the folders that were made for it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use capv_api::names::annotation::CACHED_TEMPLATE;
use capv_api::{IdentityKind, VSphereCluster};
use capv_runtime::reconcile::{Pass, confirm};
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{CachedTemplate, MoRef, Removal};

use super::Clusters;
use super::error::VisitError;
use crate::access;
use crate::reconcilers::shared::clones::AwaitedClones;
use crate::reconcilers::shared::created::{self, Created, Kind};
use crate::reconcilers::shared::made_folders;
use crate::reconcilers::shared::site::Site;

const RETRY: Duration = Duration::from_secs(15);

/// Those that ran in each vCenter when its first folder was due. A folder looks empty while a VM is cloned into it.
pub type Clones = BTreeMap<Site, AwaitedClones>;

pub fn user(infra: &Key) -> String {
    format!("{} removal", access::user::<VSphereCluster>(infra))
}

/// What is due, in order. The newest template stays while the cluster lives, so that a pool can scale from zero.
fn plan(all: Vec<Created>, is_deleting: bool, is_used: impl Fn(&Created) -> bool) -> Vec<Created> {
    let (mut templates, folders): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.kind == Kind::Template);
    if is_deleting {
        return templates.into_iter().chain(folders.into_iter().rev()).collect();
    }
    templates.pop();
    templates.retain(|template| !is_used(template));
    templates
}

/// A tenant who has the account could remove the folder without us.
fn is_borrowed(infra: &VSphereCluster, item: &Created) -> bool {
    item.site.identity.is_some() || infra.spec.identity_ref.as_ref().is_none_or(|it| it.kind != IdentityKind::Secret)
}

impl Clusters {
    /// Describes what is due and could not be settled yet.
    pub(super) async fn remove_created(&self, pass: &mut Pass<Self>, clones: &mut Clones) -> Result<Vec<String>> {
        let infra = pass.object.clone();
        let is_used = |it: &Created| self.vms(&infra).iter().any(|vm| vm.annotation(CACHED_TEMPLATE) == Some(&it.name));
        let mut due = VecDeque::from(plan(created::read(&infra), infra.is_terminating(), is_used));
        let (mut kept, mut waiting) = (Vec::new(), Vec::new());
        self.made_folders.report(&infra, &mut pass.status);
        while let Some(item) = due.pop_front() {
            if item.kind == Kind::Folder && is_borrowed(&infra, &item) && !made_folders::is_proven(&pass.status, &item)
            {
                kept.push((item, "the account is borrowed, and the status does not show that we made it".to_owned()));
                continue;
            }
            match self.remove_one(&pass.object, &item, clones).await {
                Ok(Removal::Gone) => {
                    pass.object = created::remove(&self.caches, &pass.object, &item).await?;
                    // A folder that was kept may have held nothing else.
                    due.extend(
                        kept.extract_if(.., |(it, _): &mut (Created, _)| it.kind == Kind::Folder).map(|(it, _)| it),
                    );
                }
                Ok(Removal::Kept(why)) => kept.push((item, why)),
                Ok(Removal::Busy) => waiting.push(format!("{} (a task may still need it)", item.name)),
                Err(VisitError::Kube(error)) => return Err(error),
                Err(error) if error.is_final() => kept.push((item, error.to_string())),
                Err(error) => waiting.push(format!("{} ({error})", item.name)),
            }
        }
        self.logins.release(&user(&infra.key()));
        if !waiting.is_empty() {
            pass.wake_within(RETRY);
            return Ok(waiting);
        }
        // A machine may have taken a template up meanwhile.
        kept.retain(|(item, _)| !is_used(item));
        for (item, why) in kept {
            let message = format!("{} stays on {}: {why}", item.name, item.site.server);
            tracing::info!("{message}");
            self.events.normal(&*infra, "LeftInVCenter", &message);
            pass.object = created::remove(&self.caches, &pass.object, &item).await?;
        }
        Ok(waiting)
    }

    async fn remove_one(
        &self,
        infra: &VSphereCluster,
        item: &Created,
        clones: &mut Clones,
    ) -> Result<Removal, VisitError> {
        // That machine's cluster lists the template too, and sees to it in its turn.
        if item.kind == Kind::Template
            && let vms = self.caches.everywhere(&self.caches.vms).await?
            && let Some(vm) = vms.iter().find(|vm| vm.annotation(CACHED_TEMPLATE) == Some(&item.name))
        {
            return Ok(Removal::Kept(format!("VSphereVM {} uses it", vm.key())));
        }
        let user = user(&infra.key());
        let session = self.log_in_at(&user, infra, &item.site).await?;
        let (folder, name) = (MoRef::new("Folder", &item.folder), item.name.clone());
        if item.kind == Kind::Folder
            && let awaited = clones.entry(item.site.clone()).or_default()
            && awaited.any_of_all_runs(&session, &user).await?
        {
            return Ok(session.settled_folder(&folder, &name).await?.unwrap_or(Removal::Busy));
        }
        confirm(self, infra).await?;
        Ok(match item.kind {
            Kind::Folder => session.remove_folder(&folder, &name).await?,
            Kind::Template => session.remove_cached_template(&CachedTemplate { folder, name }).await?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_go_last_and_a_living_cluster_keeps_the_templates_that_it_needs() {
        let item =
            |kind, name: &str| Created { kind, site: Default::default(), folder: String::new(), name: name.into() };
        let all = [
            (Kind::Folder, "top"),
            (Kind::Folder, "sub"),
            (Kind::Template, "old"),
            (Kind::Template, "used"),
            (Kind::Template, "new"),
        ];
        let due = |is_deleting| {
            let due = plan(all.map(|(kind, name)| item(kind, name)).to_vec(), is_deleting, |it| it.name == "used");
            due.into_iter().map(|it| it.name).collect::<Vec<_>>()
        };
        assert_eq!(due(false), ["old"]);
        assert_eq!(due(true), ["old", "used", "new", "sub", "top"]);
    }
}
