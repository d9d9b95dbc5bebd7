//! One seed, one run: of the model and of the client.

use std::{collections::BTreeMap, time::Duration};

use capv_vcenter_model::{Change, Event, Faults, Settings, inventory::*};
use capv_vsphere::{Action, Power, Result};
use futures::future::join_all;
use tokio::time::sleep;

use crate::fixture::*;

const FAULTS: Faults = Faults {
    lost_request: 15,
    lost_reply: 15,
    late_request: 15,
    late_reply: 15,
    lapsed_session: 15,
    failed_task: 150,
    forgotten_task: 150,
    early_clone: 500,
    ignored_shutdown: 0,
};

/// One step towards a running VM. True once it is there.
async fn step(it: &Fixture, name: &str) -> Result<bool> {
    let action = match it.session.find_by_name(DATACENTER, FOLDER, name).await? {
        None => Action::Clone(it.session.prepare_clone(&request(name)).await?),
        Some(vm) => match it.session.vm(name, &vm).await? {
            Some(seen) if seen.power == Power::On => return Ok(seen.can_shut_down),
            _ => Action::PowerOn(vm),
        },
    };
    it.session.start(name, action).await.map(|_| false)
}

fn run(seed: u64) -> (Vec<Event>, BTreeMap<String, usize>) {
    fastrand::seed(seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let it = Fixture::new(Settings { seed, ..Settings::default() }).await;
        it.model.set_faults(FAULTS);
        let build = async |name| {
            for _ in 0..500 {
                if step(&it, name).await == Ok(true) {
                    return;
                }
                sleep(Duration::from_secs(15)).await;
            }
            panic!("with seed {seed}, {name} never ran: {:#?}", it.trace());
        };
        join_all(["a", "b", "c", "d"].map(build)).await;
        assert_eq!(it.model.vms().iter().map(|vm| vm.guest_running).collect::<Vec<_>>(), [true; 4], "seed {seed}");
        (it.model.log(), it.model.calls())
    })
}

#[test]
fn the_same_seed_gives_the_same_log_and_another_seed_another() {
    let mut runs = Vec::new();
    for seed in 0..20 {
        let first = run(seed);
        assert_eq!(first, run(seed), "seed {seed}");
        assert!(!runs.contains(&first), "seed {seed} repeats an earlier one");
        runs.push(first);
    }
    let seen = |wanted: fn(&Change) -> bool| runs.iter().flat_map(|(log, _)| log).any(|event| wanted(&event.change));
    assert!(seen(|change| matches!(change, Change::Disturbed(..))));
    assert!(seen(|change| matches!(change, Change::Failed(..))));
    assert!(seen(|change| matches!(change, Change::Forgotten(_))));
    assert!(!seen(|change| matches!(change, Change::Unsupported(_))));
}
