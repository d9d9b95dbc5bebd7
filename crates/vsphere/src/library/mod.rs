//! Content libraries. An item is imported once, as a cached template with a snapshot, and VMs are cloned from that.

mod cached;
mod item;
mod removal;

use std::time::Duration;

use tokio::time::Instant;

pub use cached::CachedTemplate;
use cached::{Namesake, Step};
pub(crate) use item::Item;
pub use item::is_library_item;

use crate::{CloneRequest, Error, MoRef, Result, Session, Targets, server::Load, vm::OWNER, wire::soap::method};

/// How long a failed deployment is reported before it is tried again.
const AFTER_FAILURE: Duration = Duration::from_secs(30);

/// A library item, and where its cached template goes.
#[derive(Clone)]
pub struct Import {
    pub cached: CachedTemplate,
    pub targets: Targets,
    item: Item,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// In percent, if vCenter says.
    Running(Option<u8>),
    Ready(MoRef),
}

/// A deployment that this login has requested.
#[derive(Clone)]
pub(crate) enum Deployment {
    Running,
    Ended(Instant, Result<()>),
}

impl Session {
    /// `None` unless the request's template is a library item. Changes nothing.
    pub async fn plan_import(&self, request: &CloneRequest) -> Result<Option<Import>> {
        if !is_library_item(&request.template) {
            return Ok(None);
        }
        let item = self.library_item(&request.template).await?;
        let plan = || async {
            let place = self.resolve_place(request).await?;
            let (targets, _) = self.book(request, &place, &[], Load::default()).await?;
            let storage = place.storage.named.as_ref().map_or(&request.storage_policy, |named| &named.id);
            let cluster = self.pool_owner(&place.pool).await?;
            let cached =
                CachedTemplate::new(&place.folder, &item.name, &item.version, [&item.id, &cluster.id, storage]);
            Ok(Some(Import { cached, targets, item: item.clone() }))
        };
        self.redoing_lookups(plan).await
    }

    /// The cached template, if it is finished.
    pub async fn imported(&self, cached: &CachedTemplate) -> Result<Option<MoRef>> {
        let step = cached::next_step(self.namesake(cached).await?.as_ref(), false);
        Ok(if let Step::Ready(template) = step { Some(template) } else { None })
    }

    /// Takes the import as far as it can go now. Callers who ask at about the same time share the work and the answer.
    pub async fn import(&self, import: &Import) -> Result<Progress> {
        self.caches.imports.get(import.cached.clone(), || self.advance(import)).await
    }

    async fn advance(&self, import: &Import) -> Result<Progress> {
        let (cached, mut last) = (&import.cached, None);
        let log = |action: &'static str, vm: &MoRef| {
            self.logged(action, "a library item is being imported").on_vm(&cached.name, Some(vm))
        };
        loop {
            let deployment = self.caches.deployments.lock().get(cached).cloned();
            let is_deploying = matches!(deployment, Some(Deployment::Running));
            let step = cached::next_step(self.namesake(cached).await?.as_ref(), is_deploying);
            match &step {
                Step::Wait(percent) => return Ok(Progress::Running(*percent)),
                Step::Ready(template) => {
                    self.caches.deployments.lock().remove(cached);
                    return Ok(Progress::Ready(template.clone()));
                }
                Step::Refuse(why) => {
                    return Err(Error::invalid(
                        "template",
                        "",
                        format!("is cached as {}, but that {why}", cached.name),
                    ));
                }
                Step::Deploy => {
                    match deployment {
                        Some(Deployment::Ended(at, result)) if at.elapsed() < AFTER_FAILURE => result?,
                        _ => self.start_deployment(import.clone()),
                    }
                    return Ok(Progress::Running(None));
                }
                // vCenter does not show the last step's effect yet.
                _ if last.as_ref() == Some(&step) => return Ok(Progress::Running(None)),
                Step::Snapshot(vm) => {
                    let call = method("CreateSnapshot_Task", vm).set("name", "capv-rs");
                    self.run_task(&log("snapshot", vm), &call.set("memory", false).set("quiesce", false)).await?;
                }
                Step::MarkAsTemplate(vm) => {
                    let call = method("MarkAsTemplate", vm);
                    log("mark-as-template", vm).answered(self.call_naming_denial(&call).await)?;
                }
            }
            last = Some(step);
        }
    }

    /// It takes minutes, so it runs on a task of its own, and outside the task limit.
    fn start_deployment(&self, Import { cached, targets, item }: Import) {
        self.caches.deployments.lock().insert(cached.clone(), Deployment::Running);
        let session = self.clone();
        self.client.connection.context.spawn(async move {
            let why = format!("version {} of the library item {} has no cached template here", item.version, item.name);
            let log = session.logged("import", why).on_vm(&cached.name, None);
            let result = log.run_long(session.deploy(&item, &cached, &targets)).await;
            session.caches.deployments.lock().insert(cached, Deployment::Ended(Instant::now(), result));
        });
    }

    async fn namesake(&self, cached: &CachedTemplate) -> Result<Option<Namesake>> {
        let read = async {
            let Some(moref) = self.client.find_child(&cached.folder, &cached.name).await? else { return Ok(None) };
            if moref.kind != "VirtualMachine" {
                return Ok(Some(Namesake { moref, ..Namesake::default() }));
            }
            // Tasks first: a VM that is read after its last task has ended is whole.
            let tasks = self.client.related(&moref, "recentTask", "Task", &["info.state", "info.progress"]).await?;
            let running = tasks.iter().find(|task| matches!(task.text("info.state"), "queued" | "running"));
            let paths = ["config.annotation", "config.template", "config.uuid", OWNER];
            let paths =
                [&paths[..], &["rootSnapshot", "runtime.powerState", "runtime.connectionState", "disabledMethod"]]
                    .concat();
            let vm = self.client.properties(&moref, &paths).await?;
            let is_template = vm.text("config.template") == "true";
            let has_owner = vm.get(OWNER).is_some_and(|record| !record.text_at("value").is_empty());
            // While disks are uploaded, vCenter disables the VM's methods.
            let is_locked =
                !is_template && vm.list("disabledMethod").iter().any(|it| it.text() == "CreateSnapshot_Task");
            let is_broken = !matches!(vm.text("runtime.connectionState"), "connected" | "");
            Ok(Some(Namesake {
                is_ours: vm.text("config.annotation").contains(&cached.mark())
                    && !has_owner
                    && (is_template || !is_broken),
                is_template,
                has_snapshot: !vm.list("rootSnapshot").is_empty(),
                is_off: vm.text("runtime.powerState") == "poweredOff",
                is_busy: running.is_some() || !is_broken && (is_locked || vm.text("config.uuid").is_empty()),
                percent: running.and_then(|task| task.text("info.progress").parse().ok()),
                moref,
            }))
        };
        match read.await {
            Err(error) if Error::is_missing_object(&error) => {
                self.forget_lookups();
                Ok(None)
            }
            result => result,
        }
    }

    /// Every VM in the folder that is named like a cached template.
    pub(crate) async fn cached_templates_in(&self, folder: &MoRef) -> Result<Vec<MoRef>> {
        let vms = self.client.related(folder, "childEntity", "VirtualMachine", &["name"]).await?.into_iter();
        Ok(vms.filter(|vm| vm.text("name").starts_with(cached::PREFIX)).map(|vm| vm.moref).collect())
    }
}
