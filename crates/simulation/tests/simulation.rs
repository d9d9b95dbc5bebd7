//! The simulation, as `cargo test` runs it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use capv_simulation::scenario::Scenario;
use capv_simulation::{Invariant, Schedule, Setup, Step, Wait, batch, run};

const SCHEDULES: u64 = 2000;

#[test]
fn no_schedule_breaks_a_promise() {
    let tally = batch::run_all(0..SCHEDULES, 1, |_, _| Ok(())).unwrap();
    if let Some(seed) = tally.failures.keys().next() {
        panic!("{}", batch::account(*seed).unwrap().0);
    }
    assert_eq!(tally.schedules, SCHEDULES);
}

#[test]
fn rare_races_break_no_promise() {
    let races = [
        (13_638, "a copy cancels the tombstone of its original, whose VM is hidden"),
        (14_770, "a tombstone meets the request of an object that is gone"),
        (16_834, "a copy outlives the tombstone of its original, and the cluster is deleted"),
        (18_624, "a machine arrives when only the garbage collector's finalizer keeps the VSphereCluster"),
        (73_447, "a machine gets the address of a VM that is newer than the backup and still booting"),
        (90_720, "the session lapses twice while the first survey asks for the clones that run"),
        (115_642, "a backup is taken just after the stamp of a machine in a remote zone, and lacks its Machine"),
        (119_066, "a library item gets a new version while a clone that vCenter has forgotten reads the old one"),
        (319_093, "a restored VSphereVM leaves its VM in a pass that began before the cache showed the Cluster"),
        (417_602, "a held machine searches while its VM is hidden"),
        (490_964, "a restore gives two machines one address, and both VMs are started together"),
        (506_318, "a restored machine in a remote zone is deleted before the cache shows its Machine"),
        (540_257, "a new leader starts a VM on the address of one that is hidden"),
        (579_731, "an old export has the MachineSet collected before the cache shows the VSphereCluster's stale owner"),
        (644_149, "a VSphereCluster is deleted while its only clone fails unseen"),
        (644_177, "a late request does the work of a task that has failed"),
        (658_681, "a new leader looks at a machine that waits for an address before it has seen the VM that has it"),
        (701_521, "an old export gives only a MachineSet and its Machine stale owners, and the set is collected first"),
        (880_383, "a machine gets the address of a VM that a lost management cluster is still powering on"),
        (
            1_064_660,
            "an old export loses an address before the manager starts, and its VM is hidden before the first look",
        ),
        (1_065_929, "a VM is destroyed by hand during its power-on, and another machine gets its address"),
    ];
    for (seed, race) in races {
        let (account, has_failed) = batch::account(seed).unwrap();
        assert!(!has_failed, "{race}:\n{account}");
    }
}

/// Hash maps, task IDs and tokio's own generator differ between threads and processes, and must not matter.
#[test]
fn a_seed_replays_exactly_in_another_process() {
    for seed in 0..20 {
        let (here, _) = batch::account(seed).unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_simulate"));
        let there = String::from_utf8(command.arg(format!("--seed={seed}")).output().unwrap().stdout).unwrap();
        assert_eq!(here.lines().zip(there.lines()).find(|(here, there)| here != there), None, "seed {seed}");
        assert_eq!(here, there.trim_end());
        assert!(here.contains("STEP") && here.contains(&format!("SEED={seed}")), "{here}");
    }
}

/// It breaks a promise by a stated limit: an owner that cannot reach vCenter looks like one that is lost.
fn drill_beside_an_isolated_manager(seed: u64) -> Schedule {
    let steps = [
        (Wait::Rest, Step::Add { name: "c-a".into() }),
        (Wait::Rest, Step::Isolate { seconds: 600 }),
        (Wait::Changes(0), Step::Drill { seconds: 120 }),
    ];
    Schedule { seed, setup: Setup::CALM, steps: steps.into() }
}

#[test]
fn a_failure_replays_exactly_with_or_without_its_trace() {
    let [plain, traced, again] = [false, true, true].map(|it| run(&drill_beside_an_isolated_manager(7), it).unwrap());
    assert_eq!((&plain.violation, &traced.trace), (&traced.violation, &again.trace));
    let violation = plain.violation.unwrap();
    assert_eq!(violation.invariant, Invariant::EndedOnlyIfMeant);
    assert!(traced.trace.trim_end().ends_with(&violation.to_string()), "{}", traced.trace);
    assert_ne!(run(&drill_beside_an_isolated_manager(8), true).unwrap().trace, traced.trace);
}

#[test]
fn the_models_end_each_scenario_as_the_real_parts_do() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../e2e/tests/conformance/scenarios");
    let files: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let name = file.display();
        let scenario: Scenario = serde_saphyr::from_str(&fs::read_to_string(&file).unwrap())
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        for seed in 0..5 {
            let (states, outcome) = scenario.play(seed).unwrap();
            assert!(outcome.violation.is_none(), "{name}, seed {seed}:\n{}", outcome.trace);
            for (at, (stage, state)) in scenario.stages.iter().zip(states).enumerate() {
                let mut wanted = stage.state.clone();
                wanted.sort();
                assert_eq!(state, wanted, "{name}, stage {}, seed {seed}", at + 1);
            }
        }
    }
}

#[test]
fn a_vm_that_is_newer_than_the_backup_is_named_once_its_namesake_is_deleted() {
    let step = |text| serde_saphyr::from_str::<Step>(text).unwrap();
    let steps = [
        (Wait::Rest, step("{do: Add, name: c-a}")),
        (Wait::Changes(0), step("{do: Backup}")),
        (Wait::Rest, step("{do: Restore, owners: Stripped, paused: false}")),
        (Wait::Rest, step("{do: Delete, kind: Machine, name: c-a, cascade: Background}")),
    ];
    for seed in 0..5 {
        let outcome = run(&Schedule { seed, setup: Setup::CALM, steps: steps.to_vec() }, true).unwrap();
        assert!(outcome.violation.is_none() && outcome.trace.contains("NameTaken"), "{}", outcome.trace);
    }
}

/// Plays the steps, each after so many seconds, on a calm cluster that has the machine `c-a`. Returns the traces.
#[cfg(test)]
fn play(steps: &[(u64, &str)]) -> Vec<String> {
    play_in(Setup::CALM, vec![(Wait::Rest, Step::Add { name: "c-a".into() })], steps)
}

#[cfg(test)]
fn play_in(setup: Setup, mut all: Vec<(Wait, Step)>, steps: &[(u64, &str)]) -> Vec<String> {
    let step = |text: &str| serde_saphyr::from_str::<Step>(text).unwrap();
    all.extend(steps.iter().map(|(seconds, text)| (Wait::Time(Duration::from_secs(*seconds)), step(text))));
    let trace = |seed| {
        let outcome = run(&Schedule { seed, setup, steps: all.clone() }, true).unwrap();
        assert!(outcome.violation.is_none(), "{}", outcome.trace);
        outcome.trace
    };
    (0..5).map(trace).collect()
}

#[test]
fn a_copy_that_is_deleted_while_the_vm_is_hidden_leaves_its_originals_node() {
    let traces = play(&[
        (60, "{do: HideVm, name: c-a, seconds: 90}"),
        (1, "{do: Copy, name: c-a, with_provider_id: true}"),
        (5, "{do: Delete, kind: Machine, name: c-copy, cascade: Background}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("AwaitingTombstones") && !trace.contains("removes Node")));
}

#[test]
fn a_hidden_vm_is_destroyed_once_the_copy_that_outlived_its_machine_is_gone() {
    let traces = play(&[
        (60, "{do: HideVm, name: c-a, seconds: 90}"),
        (1, "{do: Copy, name: c-a, with_provider_id: true}"),
        (5, "{do: Delete, kind: Machine, name: c-a, cascade: Background}"),
        (200, "{do: Delete, kind: Cluster, name: c, cascade: Background}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("Done(Destroy) c-a")));
}

#[test]
fn a_copy_finds_its_vm_again_after_a_restore_from_before_it_had_a_stamp_of_its_own() {
    for meanwhile in ["{do: Unpause}", "{do: DestroyVm, name: c-a}"] {
        let traces = play(&[
            (60, "{do: Copy, name: c-a, with_provider_id: false}"),
            (0, "{do: Backup}"),
            (120, meanwhile),
            (0, "{do: Restore, owners: Stripped, paused: false}"),
        ]);
        let words = ["mgmt2/provider   updates VSphereVM c-copy: stamp=", "Took charge of VM c-copy"];
        assert!(traces.iter().all(|trace| words.iter().all(|word| trace.contains(word))), "{meanwhile}");
    }
}

#[test]
fn a_machine_whose_vm_is_gone_does_not_take_that_of_its_copy_for_it() {
    let traces = play(&[
        (60, "{do: DestroyVm, name: c-a}"),
        (1, "{do: Copy, name: c-a, with_provider_id: false}"),
        (120, "{do: Restart}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("Done(Clone) c-copy") && !trace.contains("ManagedElsewhere")));
}

#[test]
fn a_vsphere_cluster_that_is_being_deleted_gets_a_vm_only_while_another_keeps_it() {
    let delete = "{do: Delete, kind: VSphereCluster, name: c, cascade: Background}";
    let kept = play(&[(60, delete), (0, "{do: Add, name: c-b}")]);
    assert!(kept.iter().all(|trace| trace.contains("Done(Clone) c-b")));
    // This young, it waits for machines that a restore may bring.
    let alone = play_in(Setup::CALM, Vec::new(), &[(5, delete), (1, "{do: Add, name: c-a}")]);
    assert!(alone.iter().all(|trace| !trace.contains("Requested(Clone)")));
}

#[test]
fn the_request_of_a_lost_management_cluster_does_not_end_a_tombstone() {
    let traces = play(&[
        (60, "{do: Backup}"),
        (0, "{do: Restore, owners: Stripped, paused: false}"),
        (20, "{do: HideVm, name: c-a, seconds: 90}"),
        (0, "{do: Restore, owners: Stripped, paused: false}"),
        (10, "{do: Delete, kind: Machine, name: c-a, cascade: Background}"),
        (400, "{do: Unpause}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("AwaitingTombstones") && trace.contains("Done(Destroy) c-a")));
}

#[test]
fn a_deletion_is_held_on_evidence_that_the_cache_does_not_show_yet() {
    let steps = [
        (60, "{do: Backup}"),
        (0, "{do: Restore, owners: Stripped, paused: false}"),
        (60, "{do: Add, name: c-a}"),
        (60, "{do: HoldWatch, kind: VSphereCluster, seconds: 30}"),
        (0, "{do: Reapply}"),
        (0, "{do: Delete, kind: Machine, name: c-a, cascade: Background}"),
    ];
    let traces = play_in(Setup::CALM, Vec::new(), &steps);
    assert!(traces.iter().all(|trace| trace.contains("DeletionHeld") && !trace.contains("Requested(PowerOff)")));
}

#[test]
fn a_vm_whose_object_is_forced_out_under_a_pause_is_named_afterwards() {
    let traces = play(&[
        (60, "{do: Delete, kind: VSphereMachine, name: c-a, cascade: Background}"),
        (0, "{do: Pause}"),
        (5, "{do: Delete, kind: VSphereVM, name: c-a, cascade: Background}"),
        (5, "{do: Damage, kind: VSphereVM, name: c-a, how: DropFinalizers}"),
        (5, "{do: Damage, kind: VSphereMachine, name: c-a, how: DropFinalizers}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("UnknownVirtualMachines")));
}

/// A clone takes 50 s at least.
#[cfg(test)]
fn play_with_slow_clones(steps: &[(u64, &str)]) -> Vec<String> {
    play_in(Setup { clone_time: 200_000, ..Setup::CALM }, Vec::new(), steps)
}

#[test]
fn a_vm_whose_clone_outlives_its_management_cluster_is_named() {
    let traces = play_with_slow_clones(&[
        (60, "{do: Backup}"),
        (0, "{do: Add, name: c-a}"),
        (5, "{do: Restore, owners: Stripped, paused: false}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("UnknownVirtualMachines")));
}

#[test]
fn a_namespace_that_is_deleted_after_a_restore_waits_for_a_clone_that_still_runs() {
    let traces = play_with_slow_clones(&[
        (60, "{do: Add, name: c-a}"),
        (2, "{do: Backup}"),
        (1, "{do: Restore, owners: Stripped, paused: false, late: true}"),
        (0, "{do: Damage, kind: VSphereVM, name: c-a, how: DropFinalizers}"),
        (0, "{do: Delete, kind: Namespace, name: prod, cascade: Background}"),
    ]);
    assert!(traces.iter().all(|trace| trace.contains("Done(Destroy) c-a")));
}

#[test]
fn a_folder_stays_for_a_retained_vm_that_is_still_being_cloned() {
    let mut setup = Setup { clone_time: 200_000, ..Setup::CALM };
    setup.style.extras.new_folder = true;
    let steps = [
        (60, "{do: Add, name: c-a}"),
        (5, "{do: Retire, name: c-a}"),
        (5, "{do: Delete, kind: Cluster, name: c, cascade: Background}"),
    ];
    let traces = play_in(setup, Vec::new(), &steps);
    assert!(traces.iter().all(|trace| trace.contains("LeftInVCenter") && !trace.contains("remove-folder")));
}

#[test]
fn a_machine_that_is_restored_without_its_machine_finds_its_vm_in_a_remote_zone() {
    let mut setup = Setup::CALM;
    (setup.style.extras.remote_zone, setup.style.identity) = (true, true);
    let steps = [
        (60, "{do: Pause}"),
        (5, "{do: Delete, kind: Machine, name: c-a, cascade: Background}"),
        (0, "{do: Delete, kind: VSphereVM, name: c-a, cascade: Background}"),
        (5, "{do: Backup}"),
        (0, "{do: Restore, owners: Stripped, paused: false}"),
        (60, "{do: Delete, kind: Cluster, name: c, cascade: Background}"),
    ];
    let traces = play_in(setup, vec![(Wait::Rest, Step::Add { name: "c-a".into() })], &steps);
    assert!(traces.iter().all(|trace| trace.contains("Done(Destroy) c-a")));
}

/// The checks see that the machine runs and that nothing is left. The trace shows the steps that a feature adds.
#[test]
fn each_feature_beyond_capvs_takes_a_machine_through_its_life() {
    type Case = (fn(&mut Setup), &'static [&'static str]);
    let cases: [Case; 7] = [
        (|it| it.style.extras.library = true, &["mark-as-template", "remove-template"]),
        (|it| it.style.extras.datastore_cluster = true, &["Done(Destroy)"]),
        (|it| it.style.extras.no_drs = true, &["Done(Destroy)"]),
        (|it| (it.style.extras.remote_zone, it.style.identity) = (true, true), &["VSphereDeploymentZone"]),
        (|it| it.style.extras.new_folder = true, &["create-folder", "remove-folder"]),
        (|it| it.style.extras.attributes = true, &["set-attribute"]),
        (|it| it.style.extras.no_tools = true, &["Done(Destroy)"]),
    ];
    for (turn_on, words) in cases {
        let mut setup = Setup::CALM;
        turn_on(&mut setup);
        let steps = ["{do: Add, name: c-a}", "{do: Delete, kind: Cluster, name: c, cascade: Background}"];
        let steps = steps.map(|text| (Wait::Rest, serde_saphyr::from_str(text).unwrap())).into();
        let outcome = run(&Schedule { seed: 0, setup, steps }, true).unwrap();
        let is_complete = words.iter().all(|word| outcome.trace.contains(word));
        assert!(outcome.violation.is_none() && is_complete, "{words:?}\n{}", outcome.trace);
    }
}
