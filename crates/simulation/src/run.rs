//! Runs one schedule, on this thread and on a virtual clock.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::chance;
use crate::checks::logs;
use crate::schedule::{Schedule, Step, Wait};
use crate::trace::{self, note};
use crate::violation::Violation;
use crate::world::World;

/// A step that waits for changes goes ahead once there has been none for this long.
const LULL: Duration = Duration::from_secs(10);

pub struct Outcome {
    pub violation: Option<Violation>,
    /// Empty unless it was asked for.
    pub trace: String,
}

/// Runs the schedule up to its end or its first violation. Keeping the trace changes nothing in the run.
pub fn run(schedule: &Schedule, traced: bool) -> io::Result<Outcome> {
    simulate(schedule.seed, traced, async {
        note!("world", "{:?}", schedule.setup);
        let mut world = World::new(schedule.setup);
        world.begin();
        for (wait, step) in &schedule.steps {
            match *wait {
                Wait::Time(time) => sleep(time).await,
                Wait::Changes(count) => await_changes(&world, count).await,
                Wait::Rest => world.come_to_rest().await,
            }
            world.take(step).await;
        }
        await_changes(&world, fastrand::u32(..60)).await;
        world.take(&Step::Unpause).await;
        world.come_to_rest().await;
        if chance::per_mille(250) {
            world.check_new_leader().await;
        }
    })
}

/// Runs `story` with all time and all chance under the seed's control.
pub fn simulate(seed: u64, traced: bool, story: impl Future<Output = ()>) -> io::Result<Outcome> {
    logs::capture();
    capv_runtime::clock::set_source(trace::now);
    fastrand::seed(seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    let _inside = runtime.enter();
    let ended = trace::begin(traced);
    let _the_hook_has_reported_a_panic =
        catch_unwind(AssertUnwindSafe(|| runtime.block_on(ended.run_until_cancelled(Box::pin(story)))));
    let (violation, trace) = trace::end();
    Ok(Outcome { violation, trace })
}

async fn await_changes(world: &World, count: u32) {
    for _ in 0..count {
        if timeout(LULL, world.common.changed.notified()).await.is_err() {
            return;
        }
    }
}
