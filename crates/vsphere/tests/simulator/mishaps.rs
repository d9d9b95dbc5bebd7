//! VMs that are orphaned, half built, snapshotted, or have a disk or an address that is another's.

use capv_vsphere::*;
use serde_json::json;

use crate::bed::*;

async fn fault_of(session: &Session, action: Action) -> String {
    match ended(session, USER, &session.start(USER, action).await.unwrap()).await {
        TaskState::Failed(fault) => fault.name,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn an_orphan_can_be_destroyed_and_a_disconnected_vm_cannot() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    let vm = clone(&session, &request("web-0")).await;
    bed.control("SetConnectionState", json!([vm.id, "disconnected"]));
    eventually("it is away", async || !seen(&session, &vm).await.accessible).await;
    assert!(!seen(&session, &vm).await.orphaned);
    assert_eq!(fault_of(&session, Action::Destroy(vm.clone())).await, "InvalidState");

    bed.control("Orphan", json!([vm.id]));
    eventually("it is orphaned", async || seen(&session, &vm).await.orphaned).await;
    let orphan = seen(&session, &vm).await;
    assert_eq!((orphan.accessible, orphan.stamp.as_deref()), (false, Some("stamp-of-web-0")));
    assert_eq!(fault_of(&session, Action::PowerOn(vm.clone())).await, "InvalidState");
    run(&session, Action::Destroy(vm.clone())).await;
    assert_eq!((session.vm(USER, &vm).await, bed.ask("VMs")), (Ok(None), json!([])));
}

#[tokio::test]
async fn a_vm_is_not_accessible_until_its_clone_has_ended() {
    let bed = Bed::new(&[]);
    bed.control("ShowUnfinishedClones", json!([true]));
    bed.inject(json!({"kind": "blockTask", "method": "CloneVM_Task"}));
    let session = bed.session(USER).await;
    let cloning = async |name| Action::Clone(session.prepare_clone(&request(name)).await.unwrap());
    session.start("another", cloning("web-0").await).await.unwrap();
    let vm = session.find_by_name("DC0", "", "web-0").await.unwrap().unwrap();
    let early = seen(&session, &vm).await;
    assert_eq!((early.accessible, early.orphaned, &early.stamp), (false, false, &None));
    assert_eq!(fault_of(&session, Action::Destroy(vm.clone())).await, "TaskInProgress");

    bed.ask("ClearFaults");
    eventually("it is whole", async || seen(&session, &vm).await.accessible).await;
    assert_eq!(seen(&session, &vm).await.stamp.as_deref(), Some("stamp-of-web-0"));

    let before = bed.ask("Snapshot");
    assert_eq!(fault_of(&session, cloning("web-0").await).await, "DuplicateName");
    bed.inject(json!({"kind": "failTask"}));
    fault_of(&session, cloning("web-1").await).await;
    assert_eq!(bed.ask("Snapshot"), before);
}

#[tokio::test]
async fn a_volume_comes_off_once_the_snapshots_are_gone() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let volume = bed.control("AttachForeignDisk", json!([vm.id]));
    assert!(!seen(&session, &vm).await.has_snapshot);
    bed.control("TakeSnapshot", json!([vm.id]));
    eventually("it has a snapshot", async || seen(&session, &vm).await.has_snapshot).await;
    let foreign = seen(&session, &vm).await.foreign_disks()[0].clone();
    assert_eq!(foreign.file, volume);

    let detach = Action::DetachDisks { vm: vm.clone(), keys: vec![foreign.key] };
    assert_eq!(fault_of(&session, detach.clone()).await, "InvalidDeviceSpec");
    run(&session, Action::RemoveSnapshots(vm.clone())).await;
    assert!(!seen(&session, &vm).await.has_snapshot);
    run(&session, detach).await;
    run(&session, Action::Destroy(vm)).await;
    assert_eq!(bed.control("FileExists", json!([volume])), true);
}

#[tokio::test]
async fn a_linked_siblings_disk_is_foreign_under_either_record_and_so_is_a_first_class_disk() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    let linked = |name| CloneRequest { template: bed.inventory("snapshotTemplate"), ..request(name) };
    let (vm, sibling) = (clone(&session, &linked("web-0")).await, clone(&session, &linked("web-1")).await);
    run(&session, dhcp(&*seen(&session, &vm).await)).await;
    let rescued = text(&bed.control("AttachDiskOf", json!([vm.id, sibling.id])));
    let foreign = async || {
        let vm = session.read_vm(&vm).await.unwrap().unwrap();
        assert_eq!(vm.disks[0].uuid, vm.disks[1].uuid);
        vm.foreign_disks().iter().map(|disk| disk.file.clone()).collect::<Vec<_>>()
    };
    assert_eq!(foreign().await, [&*rescued]);

    let own = seen(&session, &vm).await.disks[0].clone();
    bed.control("SetExtraConfig", json!([vm.id, {DISKS_KEY: own.uuid}]));
    assert_eq!(foreign().await, [&*rescued]);
    bed.control("MakeFirstClass", json!([vm.id, own.key]));
    assert_eq!(foreign().await, [own.file, rescued]);
}

#[tokio::test]
async fn guests_are_found_by_address_and_told_apart_by_network() {
    let bed = Bed::new(&["-rich"]);
    let session = bed.session(USER).await;
    let mut vms = Vec::new();
    for (name, network) in [("a", "VM Network"), ("b", "VM Network"), ("c", "DC0_DVPG0"), ("d", "DC0_DVPG0")] {
        let nics = vec![NicRequest { network_name: network.into(), mac: String::new() }];
        vms.push(seen(&session, &clone(&session, &CloneRequest { nics, ..request(name) }).await).await);
    }
    let sharing = |vm: &Vm| vms.iter().map(|other| vm.shares_network_with(other)).collect::<Vec<_>>();
    assert_eq!([sharing(&vms[0]), sharing(&vms[2])], [[true, true, false, false], [false, false, true, true]]);

    let vm = &vms[0].moref;
    run(&session, dhcp(&vms[0])).await;
    run(&session, Action::PowerOn(vm.clone())).await;
    eventually("it has an address", async || !seen(&session, vm).await.nics[0].addresses.is_empty()).await;
    let running = seen(&session, vm).await;
    assert!(running.shares_network_with(&vms[1]));
    assert_eq!((running.metadata_hostname().as_deref(), vms[1].metadata_hostname()), (Some("a"), None));
    assert_eq!(session.vms_with_address(running.nics[0].addresses[0].parse().unwrap()).await, Ok(vec![vm.clone()]));
    assert_eq!(session.vms_with_address([192, 0, 2, 99].into()).await, Ok(vec![]));
}
