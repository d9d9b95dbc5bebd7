//! `restore`: brings back the objects of a backup or an export, whatever is there already.
//!
//! It works in rounds, as a reconciler does: read the live objects, plan, and carry out one stage of the plan.

mod addresses;
mod input;
mod observe;
mod omit;
mod plan;
mod stages;
mod state;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::time::Duration;

use capv_runtime::{Error, Result};
use futures::{StreamExt, stream};
pub use input::Document;
pub use plan::{Plan, Verdict};
pub use stages::Stage;
use stages::Write;
use state::{Live, Saved};
use tokio::time::Instant;

pub use crate::archive::Id;
use crate::archive::api::Api;
use crate::archive::order::rank;

const WRITES_AT_ONCE: usize = 8;
/// How long rounds may go by without fewer things left to do.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long Cluster API gets to confirm a pause. It may not be running.
const PAUSE_PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);

/// How far a stage has come.
pub struct Step<'a> {
    pub stage: Stage,
    pub object: &'a Id,
    pub done: usize,
    pub total: usize,
}

pub struct Restore {
    api: Api,
    saved: Saved,
    live: Live,
    plan: Plan,
}

fn failed(cause: String) -> Error {
    Error::Failed { action: "restore".to_owned(), cause }
}

impl Restore {
    /// Reads and plans, and writes nothing. `namespace` is for objects that name none.
    pub async fn prepare(config: kube::Config, documents: Vec<Document>, namespace: &str) -> Result<Self> {
        let mut api = Api::connect(config).await?;
        let saved = input::read(&mut api, documents, namespace).await?;
        let mut restore = Self { api, saved, live: Live::default(), plan: Plan::default() };
        restore.replan().await?;
        Ok(restore)
    }

    async fn replan(&mut self) -> Result<()> {
        self.live = observe::observe(&mut self.api, &self.saved).await?;
        self.saved.extend_from(&self.live);
        self.plan = plan::plan(&self.saved, &self.live);
        Ok(())
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Each object with what becomes of it, in the order of creation.
    pub fn verdicts(&self) -> Vec<(&Id, Verdict)> {
        let mut verdicts: Vec<_> = self.plan.verdicts.iter().map(|(id, verdict)| (id, *verdict)).collect();
        verdicts.sort_by_key(|(id, _)| rank(id));
        verdicts
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Id> {
        self.saved.clusters.iter()
    }

    pub fn is_complete(&self) -> bool {
        stages::next(&self.plan, &self.saved, &self.live).is_none()
    }

    /// Fails if the plan has obstacles.
    pub fn check(&self) -> Result<()> {
        if self.plan.obstacles.is_empty() { Ok(()) } else { Err(failed(self.plan.obstacles.join("\n"))) }
    }

    pub async fn run(&mut self, progress: &dyn Fn(Step<'_>)) -> Result<()> {
        let (mut furthest, mut deadline) = (None, Instant::now() + PATIENCE);
        loop {
            self.check()?;
            let Some((stage, writes)) = stages::next(&self.plan, &self.saved, &self.live) else { return Ok(()) };
            let reached = Some((stage, Reverse(writes.len())));
            if reached > furthest {
                (furthest, deadline) = (reached, Instant::now() + PATIENCE);
            } else if let Some(write) = writes.first().filter(|_| Instant::now() > deadline) {
                let why = if stage == Stage::Remove { "is still being deleted" } else { "keeps being changed" };
                return Err(failed(format!("{} {why} after {} s", write.item().id, PATIENCE.as_secs())));
            } else {
                tokio::time::sleep(POLL).await;
            }
            let started = Instant::now();
            write_all(&self.api, stage, &writes, progress).await?;
            deadline += started.elapsed();
            if stage == Stage::Pause {
                let paused: Vec<Id> = writes.iter().map(|write| write.item().id.clone()).collect();
                self.await_pause(&paused).await?;
            }
            self.replan().await?;
        }
    }

    /// A controller that has not seen the pause yet would replace what is removed next.
    async fn await_pause(&mut self, clusters: &[Id]) -> Result<()> {
        let deadline = Instant::now() + PAUSE_PATIENCE;
        for id in clusters {
            while let Some(cluster) = self.api.get(id).await?.filter(|_| Instant::now() < deadline) {
                let mut conditions = cluster.json["status"]["conditions"].as_array().into_iter().flatten();
                if conditions.any(|condition| condition["type"] == "Paused" && condition["status"] == "True") {
                    break;
                }
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(())
    }
}

/// A removal goes on to the next rank only when the objects of this one are gone. The next round sees to the rest.
async fn write_all(api: &Api, stage: Stage, writes: &[Write<'_>], progress: &dyn Fn(Step<'_>)) -> Result<()> {
    let mut done = 0;
    for peers in writes.chunk_by(|a, b| rank(&a.item().id) == rank(&b.item().id)) {
        let mut is_gone = true;
        let mut results =
            stream::iter(peers).map(|it| write(api, it)).buffered(WRITES_AT_ONCE).zip(stream::iter(peers));
        while let Some((result, write)) = results.next().await {
            match result {
                Ok(()) => is_gone &= write.ends_removal(),
                Err(Error::Stale) => is_gone = false,
                Err(error) => return Err(error),
            }
            done += 1;
            progress(Step { stage, object: &write.item().id, done, total: writes.len() });
        }
        if stage == Stage::Remove && !is_gone {
            break;
        }
    }
    Ok(())
}

async fn write(api: &Api, write: &Write<'_>) -> Result<()> {
    match write {
        Write::Create(item) => api.create(item).await,
        Write::Patch(item, patch) => api.patch(item, patch.clone()).await,
        Write::Delete(item) => api.delete(item).await,
        Write::Await(_) => Ok(()),
    }
}
