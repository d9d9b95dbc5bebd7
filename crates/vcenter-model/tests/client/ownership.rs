//! Owner records, and the states in which an administrator can leave a VM.

use std::time::Duration;

use capv_vcenter_model::{CallFault, Disk, FINGERPRINT, Operation, Settings, TaskFault};
use capv_vsphere::{Action, CloneRequest, Marks, MoRef, Options, OwnerRecord, Power};
use tokio::time::Instant;

use crate::fixture::*;

fn owner() -> OwnerRecord {
    let [namespace, cluster, name, uid, instance_uuid] = ["team", "prod", "a", "uid-1", "uid-of-a"].map(String::from);
    OwnerRecord { namespace, cluster, name, uid, instance_uuid }
}

fn asking(uid: &str) -> Marks {
    Marks { request: Some(uid.into()), ..Marks::default() }
}

async fn owned_vm(it: &Fixture) -> MoRef {
    let prepared = it.session.prepare_clone(&CloneRequest { owner: owner(), ..request("a") }).await.unwrap();
    it.succeed(Action::Clone(prepared)).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn marks_show_as_soon_as_they_are_written() {
    for seed in 0..50 {
        let it = Fixture::new(Settings { seed, latency: 1..=500, task_time: 0..=300, ..Settings::default() }).await;
        let vm = it.model.create_vm("a").unwrap();
        for uid in ["uid-2", "uid-3", ""] {
            it.session.write_marks(USER, &vm, asking(uid)).await.unwrap();
            let shown = it.session.vm(USER, &vm).await.unwrap().unwrap();
            assert_eq!(shown.request.as_deref().unwrap_or_default(), uid, "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_outcome_is_unknown_says_so_within_the_call_timeout() {
    let it = Fixture::new(Settings::default()).await;
    let slow = Fixture::new(Settings { task_time: 60_000..=60_000, ..Settings::default() }).await;
    it.model.disturb_call("ReconfigVM_Task", CallFault::LostReply);
    let unknown = async |it: &Fixture, name| {
        let (vm, began) = (it.model.create_vm(name).unwrap(), Instant::now());
        let error = it.session.write_marks(USER, &vm, asking("uid-2")).await.unwrap_err();
        assert!(error.may_have_started(), "{name}: {error}");
        assert!(began.elapsed() <= Options::default().call_timeout + Duration::from_millis(1), "{name}");
        it.until_vm(&vm, |vm| vm.request.is_some()).await;
    };
    unknown(&it, "lost").await;
    it.model.disturb_task(Operation::Reconfigure, TaskFault::Forgotten { takes_effect: true });
    unknown(&it, "forgotten").await;
    unknown(&slow, "slow").await;
}

#[tokio::test(start_paused = true)]
async fn only_the_original_is_recorded_whatever_becomes_of_it() {
    let it = Fixture::new(Settings::default()).await;
    let vm = owned_vm(&it).await;
    let copy = it.model.copy_vm(&vm, "copy").unwrap();
    assert_eq!(it.model.vm(&copy).unwrap().owner(), Some(owner()));
    let fresh = it.model.change_bios_uuid(&vm).unwrap();
    it.until_vm(&vm, |vm| vm.bios_uuid == fresh).await;

    it.model.hide_vm(&vm);
    assert_eq!(it.session.recorded_vms(|_| true).await, Ok(vec![]));
    it.until(async || it.session.vm(USER, &vm).await.unwrap().is_none().then_some(())).await;
    it.model.unhide_vm(&vm);
    assert_eq!(it.session.recorded_vms(|record| *record == owner()).await, Ok(vec![vm.clone()]));
    assert_eq!(it.session.vm(USER, &vm).await.unwrap().unwrap().owner, Some(owner()));
    assert_eq!(it.session.fingerprint().as_deref(), Some(FINGERPRINT));
}

#[tokio::test(start_paused = true)]
async fn an_orphan_can_be_destroyed_and_a_disconnected_vm_cannot() {
    let it = Fixture::new(Settings::default()).await;
    let (orphan, away) = (owned_vm(&it).await, it.model.create_vm("b").unwrap());
    it.model.power_on(&orphan);
    it.model.orphan_vm(&orphan);
    it.model.edit_vm(&away, |vm| vm.is_disconnected = true);
    let shown = it.until_vm(&orphan, |vm| vm.orphaned).await;
    assert_eq!((shown.accessible, shown.power, &shown.owner), (false, Power::Off, &Some(owner())));
    assert!(!it.until_vm(&away, |vm| !vm.accessible).await.orphaned);

    assert_failed(it.run(Action::PowerOn(orphan.clone())).await, "InvalidState");
    assert_failed(it.run(Action::Destroy(away)).await, "InvalidState");
    it.succeed(Action::Destroy(orphan.clone())).await;
    assert_eq!(it.model.vm(&orphan), None);
}

#[tokio::test(start_paused = true)]
async fn a_siblings_disk_comes_off_once_the_snapshots_are_gone() {
    let it = Fixture::new(Settings::default()).await;
    let (vm, sibling) = (owned_vm(&it).await, it.succeed(it.cloning("b").await).await.unwrap());
    let record_disks = Some(it.until_vm(&vm, |_| true).await.disk_record());
    it.succeed(Action::SetMetadata { vm: vm.clone(), text: "a: b".into(), record_disks }).await;
    let rescued = Disk { key: 2001, ..it.model.vm(&sibling).unwrap().disks.remove(0) };
    it.model.edit_vm(&vm, |vm| {
        vm.disks.push(rescued);
        vm.has_snapshot = true;
    });
    let shown = it.until_vm(&vm, |vm| vm.has_snapshot).await;
    assert_eq!((&shown.disks[0].uuid, shown.foreign_disks()), (&shown.disks[1].uuid, vec![&shown.disks[1]]));

    let detach = Action::DetachDisks { vm: vm.clone(), keys: vec![2001] };
    assert_failed(it.run(detach.clone()).await, "InvalidDeviceSpec");
    it.succeed(Action::RemoveSnapshots(vm.clone())).await;
    it.succeed(detach).await;
    let shown = it.until_vm(&vm, |_| true).await;
    assert_eq!((shown.has_snapshot, shown.disks.len()), (false, 1));
}

#[tokio::test(start_paused = true)]
async fn a_running_guest_is_found_by_its_address() {
    let it = Fixture::new(Settings::default()).await;
    let vms = ["a", "b"].map(|name| it.model.create_vm(name).unwrap());
    assert!(vms.iter().all(|vm| it.model.power_on(vm)));
    let (a, b) = (it.until_vm(&vms[0], |vm| vm.can_shut_down).await, it.until_vm(&vms[1], |vm| vm.can_shut_down).await);
    assert_eq!(it.session.vms_with_address(a.nics[0].addresses[0].parse().unwrap()).await, Ok(vec![a.moref.clone()]));
    assert!(a.shares_network_with(&b));
}
