//! A VM's life, and the task limit.

use capv_vsphere::*;
use serde_json::json;

use crate::bed::*;

/// Each look at the VM follows its task's end at once, so the mirror must not lag.
async fn live_and_die(bed: &Bed) {
    let before = bed.ask("Snapshot");
    let session = bed.session(USER).await;
    let vm = clone(&session, &request("web-0")).await;
    let new = seen(&session, &vm).await;
    assert!(new.accessible && new.metadata.is_none() && !new.is_template);
    assert_eq!((new.stamp.as_deref(), new.hardware_version), (Some("stamp-of-web-0"), 15));

    run(&session, dhcp(&new)).await;
    let configured = seen(&session, &vm).await;
    assert_eq!(metadata::addresses(configured.metadata.as_ref().unwrap())[0].mac, new.nics[0].mac);
    assert_eq!(configured.recorded_disks, Some(vec![format!("2000:{}", new.disks[0].uuid)]));
    for _ in 0..2 {
        run(&session, Action::PowerOn(vm.clone())).await;
        assert_eq!(seen(&session, &vm).await.power, Power::On);
    }
    eventually("it has an address", async || seen(&session, &vm).await.nics[0].addresses.len() == 1).await;
    assert_eq!(session.name_of(new.host.as_ref().unwrap()).await.unwrap(), bed.actual(&vm)["host"]);

    run(&session, Action::PowerOff(vm.clone())).await;
    assert_eq!(seen(&session, &vm).await.power, Power::Off);
    run(&session, Action::Destroy(vm.clone())).await;
    assert_eq!(session.vm(USER, &vm).await, Ok(None));
    assert_eq!(session.running_tasks(&vm).await, Ok(vec![]));
    assert_eq!((bed.ask("Snapshot"), *bed.record.running.lock()), (before, 0));
}

#[tokio::test]
async fn a_vm_lives_and_leaves_nothing() {
    let bed = Bed::new(&[]);
    live_and_die(&bed).await;
    bed.viewing("Task", 0).await;
    assert_eq!(bed.ask("RESTSessions"), 0);
}

#[tokio::test]
#[ignore = "the simulator's stock change stream can deadlock"]
async fn a_vm_lives_on_the_stock_stream() {
    live_and_die(&Bed::new(&["-stock-stream"])).await;
}

#[tokio::test]
async fn hardware_is_upgraded_and_extended() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    seen(&session, &vm).await;
    let card = |label: &str| PciDevice::Passthrough { vendor_id: 4318, device_id: 7864, custom_label: label.into() };
    let devices = vec![card(""), card("left"), PciDevice::Vgpu { profile: "grid_t4-1a".into() }];
    run(&session, Action::Upgrade { vm: vm.clone(), version: 17 }).await;
    run(&session, Action::AddPci { vm: vm.clone(), devices: devices.clone() }).await;
    run(&session, Action::SetExtraConfig { vm: vm.clone(), pairs: vec![(STAMP_KEY.into(), "s".into())] }).await;
    let state = seen(&session, &vm).await;
    assert_eq!((state.hardware_version, &state.pci_devices, state.stamp.as_deref()), (17, &devices, Some("s")));
    run(&session, Action::SetExtraConfig { vm: vm.clone(), pairs: vec![(STAMP_KEY.into(), String::new())] }).await;
    assert_eq!(seen(&session, &vm).await.stamp, None);
}

#[tokio::test]
async fn a_guest_shuts_down_and_its_volume_survives_the_vm() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let volume = bed.control("AttachForeignDisk", json!([vm.id]));
    run(&session, Action::PowerOn(vm.clone())).await;
    eventually("its tools run", async || seen(&session, &vm).await.can_shut_down).await;
    session.shutdown_guest(&vm).await.unwrap();
    eventually("it is off", async || seen(&session, &vm).await.power == Power::Off).await;

    let state = seen(&session, &vm).await;
    run(&session, Action::DetachDisks { vm: vm.clone(), keys: state.foreign_disks().iter().map(|d| d.key).collect() })
        .await;
    assert_eq!(seen(&session, &vm).await.disks, state.disks[..1]);
    run(&session, Action::Destroy(vm)).await;
    assert_eq!(bed.control("FileExists", json!([volume])), true);
    assert_eq!(bed.control("FileExists", json!([state.disks[0].file])), false);
}

#[tokio::test]
async fn failures_say_why_and_free_their_slot() {
    let bed = Bed::with(&[], Options { task_limit: 1, ..Options::default() });
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let folder = MoRef::new("Folder", bed.id_of("/DC0/vm"));
    assert_error(session.start(USER, Action::Destroy(folder)).await, "vmRef \"Folder:");

    bed.inject(
        json!({"kind": "refuse", "method": "Destroy_Task", "privilege": "VirtualMachine.Inventory.Delete", "times": 1}),
    );
    let denied = assert_error(session.start(USER, Action::Destroy(vm.clone())).await, "NoPermission: ");
    assert!(
        denied
            .to_string()
            .ends_with(&format!("denied. Missing privilege VirtualMachine.Inventory.Delete on \"a\" ({vm})."))
    );

    bed.inject(json!({"kind": "failTask", "message": "The disk is locked."}));
    seen(&session, &vm).await;
    let task = session.start(USER, Action::Destroy(vm.clone())).await.unwrap();
    assert!(
        matches!(ended(&session, USER, &task).await, TaskState::Failed(fault) if fault.message == "The disk is locked.")
    );
    assert_eq!((seen(&session, &vm).await.name.as_str(), session.reserve("next")), ("a", Ok(())));
}

#[tokio::test]
async fn slots_pass_in_order_whatever_their_holders_do() {
    let bed = Bed::with(&[], Options { task_limit: 1, ..Options::default() });
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    bed.session("leaves").await;
    bed.inject(json!({"kind": "blockTask"}));
    let task = session.start(USER, Action::PowerOn(vm.clone())).await.unwrap();
    assert_eq!(session.running_tasks(&vm).await, Ok(vec![task]));
    for user in ["leaves", "declines", "forgets", "declines"] {
        assert_eq!(session.reserve(user), Err(Error::Busy));
    }
    assert_eq!(session.start("last", Action::PowerOn(vm.clone())).await, Err(Error::Busy));
    bed.session("last").await;
    bed.vcenters.release(USER);
    bed.vcenters.release("leaves");
    assert_eq!((*bed.record.running.lock(), bed.record.woken.lock().len()), (1, 0));

    bed.ask("ClearFaults");
    bed.woken("declines").await;
    session.unreserve("declines");
    assert_eq!(*bed.record.woken.lock(), ["forgets"]);
    bed.woken("last").await;
    assert_eq!(session.reserve("latecomer"), Err(Error::Busy));
    session.start("last", Action::PowerOn(vm)).await.unwrap();
    bed.woken("latecomer").await;
    assert_eq!(bed.ask("PeakRunningTasks"), 1);
}
