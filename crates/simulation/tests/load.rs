//! Costs at real latencies. The clock is virtual, so no figure depends on the machine that runs the tests.

use std::time::Duration;

use capv_simulation::load::{self, Size};

#[test]
fn a_burst_keeps_to_the_task_limits_pace_and_pods_then_cost_few_calls_and_no_write() {
    let life = load::life(Size { machines: 200, vcenters: 1, pod_churn: Some(Duration::from_secs(30)) }).unwrap();
    assert!(life.create.time >= life.floor && life.create.time <= life.floor.mul_f64(1.1), "{life:?}");
    assert_eq!((life.idle.writes, life.idle.reads), (0, 0));
    assert!(life.idle.vcenter_calls <= life.idle.time.as_secs() / 4, "{life:?}");
}

#[test]
fn machines_on_a_full_datastore_try_in_turn_and_go_on_whenever_it_is_cured() {
    for seconds in (200..224).step_by(4) {
        let found = load::full_datastore(50, Duration::from_secs(seconds)).unwrap();
        assert!((1..=3).contains(&found.clones_per_minute), "{found:?}");
        assert!(found.recovery <= Duration::from_secs(30), "cured after {seconds} s: {found:?}");
    }
}

#[test]
fn a_thousand_nodes_are_listed_in_a_few_calls() {
    assert!((1..=10).contains(&load::node_list_calls(1000).unwrap()));
}
