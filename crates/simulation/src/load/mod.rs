//! What a large fleet costs at real latencies, in calls and virtual time. docs/performance.md has the figures.

mod controllers;
mod fleet;

use std::io;
use std::time::Duration;

use fleet::{Fleet, Tally};
use tokio::time::{Instant, sleep};

use crate::api::Actor;
use crate::run::simulate;
use crate::trace;

/// In milliseconds, to an API server or a vCenter.
const ONE_WAY: u64 = 25;
const CLONE_TIME: Duration = Duration::from_secs(30);
const BOOT_TIME: Duration = Duration::from_secs(20);
/// Of any other task.
const TASK_TIME: Duration = Duration::from_secs(1);
/// The default of `--vcenter-task-limit`.
const TASK_LIMIT: usize = 20;
const CLUSTER_SIZE: usize = 20;
/// Long enough for the clusters to be provisioned, or for the last steps of a phase.
const SETTLE: Duration = Duration::from_secs(60);
const MINUTES: u32 = 5;
const GIVE_UP: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub machines: usize,
    pub vcenters: usize,
    /// How often each guest's `guest.net` changes.
    pub pod_churn: Option<Duration>,
}

/// Events and Leases count as neither writes nor reads.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub time: Duration,
    pub vcenter_calls: u64,
    pub writes: u64,
    pub reads: u64,
}

#[derive(Debug)]
pub struct Life {
    /// Until every machine reports its Node.
    pub create: Cost,
    /// How long that would take if the task limit were all that held it up.
    pub floor: Duration,
    pub idle: Cost,
    pub delete: Cost,
}

#[derive(Debug)]
pub struct FullDatastore {
    /// The most clones in any minute but the first.
    pub clones_per_minute: usize,
    /// From the cure until as many clones run as the task limit allows.
    pub recovery: Duration,
}

fn measure<T>(size: Size, story: impl AsyncFnOnce(&Fleet) -> io::Result<T>) -> io::Result<T> {
    let mut result = None;
    let outcome = simulate(0, false, async {
        trace::allow_any_number_of_passes();
        result = Some(story(&Fleet::start(size)).await);
    })?;
    result.unwrap_or_else(|| Err(io::Error::other(outcome.violation.map(|it| it.to_string()).unwrap_or_default())))
}

/// How long it takes until `holds`.
async fn until(fleet: &Fleet, what: &str, holds: impl Fn(&Tally) -> bool) -> io::Result<Duration> {
    let start = Instant::now();
    while !holds(&fleet.tally.lock()) {
        if start.elapsed() > GIVE_UP {
            return Err(io::Error::other(format!("gave up waiting until {what}")));
        }
        sleep(Duration::from_millis(100)).await;
    }
    Ok(start.elapsed())
}

/// `phase` says how long it took, and may go on after that.
async fn cost(fleet: &Fleet, phase: impl Future<Output = io::Result<Duration>>) -> io::Result<Cost> {
    let totals = || [fleet.vcenter_calls(), fleet.tally.lock().writes, fleet.api.lock().reads];
    let before = totals();
    let (time, after) = (phase.await?, totals());
    let [vcenter_calls, writes, reads] = std::array::from_fn(|at| after[at] - before[at]);
    Ok(Cost { time, vcenter_calls, writes, reads })
}

/// All machines are created at once, left alone, and deleted at once.
pub fn life(size: Size) -> io::Result<Life> {
    measure(size, async |fleet| {
        sleep(SETTLE).await;
        let create = async {
            fleet.add_machines();
            let time = until(fleet, "every machine has its Node", |tally| tally.joined.len() == size.machines).await;
            sleep(SETTLE).await;
            time
        };
        let idle = async {
            let time = Duration::from_secs(60) * MINUTES;
            sleep(time).await;
            Ok(time)
        };
        let delete = async {
            fleet.delete_machines();
            until(fleet, "every machine is gone", |tally| tally.machines.is_empty()).await
        };
        let (create, idle) = (cost(fleet, create).await?, cost(fleet, idle).await?);
        Ok(Life { create, floor: floor(size), idle, delete: cost(fleet, delete).await? })
    })
}

/// A machine has a slot for its clone, its metadata and its power-on, and once more to erase its bootstrap data.
fn floor(size: Size) -> Duration {
    let rounds = size.machines.div_ceil(size.vcenters).div_ceil(TASK_LIMIT) as u32;
    (CLONE_TIME + TASK_TIME * 3) * rounds - TASK_TIME + BOOT_TIME
}

/// The machines are created on a datastore that is full for `time`.
pub fn full_datastore(machines: usize, time: Duration) -> io::Result<FullDatastore> {
    measure(Size { machines, vcenters: 1, pod_churn: None }, async |fleet| {
        sleep(SETTLE).await;
        let (minute, start) = (Duration::from_secs(60), Instant::now());
        fleet.vcenters.values().for_each(|vcenter| vcenter.set_datastore_full(true));
        fleet.add_machines();
        sleep(time).await;
        fleet.vcenters.values().for_each(|vcenter| vcenter.set_datastore_full(false));
        let failed = std::mem::take(&mut fleet.tally.lock().clones);
        let in_a_minute = |from: &Instant| failed.iter().filter(|at| (*from..=*from + minute).contains(at)).count();
        let clones_per_minute = failed.iter().filter(|at| **at > start + minute).map(in_a_minute).max().unwrap_or(0);
        let recovery = until(fleet, "the clones go on", |tally| tally.clones.len() >= machines.min(TASK_LIMIT)).await?;
        until(fleet, "every machine has its Node", |tally| tally.joined.len() == machines).await?;
        Ok(FullDatastore { clones_per_minute, recovery })
    })
}

/// How many calls it takes to list a workload cluster's Nodes.
pub fn node_list_calls(nodes: usize) -> io::Result<u64> {
    measure(Size { machines: 1, vcenters: 1, pod_churn: None }, async |fleet| {
        for (workload, number) in fleet.workloads.values().cycle().zip(0..nodes) {
            workload.lock().add(Actor::Kubelet, fleet::node(&format!("other-{number}"), &number.to_string()));
        }
        fleet.add_machines();
        until(fleet, "the machine has its Node", |tally| !tally.joined.is_empty()).await?;
        Ok(fleet.workloads.values().map(|workload| workload.lock().reads).sum())
    })
}
