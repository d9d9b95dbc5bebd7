//! The change stream, and losing it.

use std::time::Duration;

use capv_vsphere::*;
use futures::future::join_all;
use serde_json::json;

use crate::bed::*;

#[tokio::test]
async fn a_watched_vm_follows_its_state_without_reads_until_it_is_unwatched() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    seen(&session, &vm).await;
    bed.viewing("VirtualMachine", 1).await;
    bed.control("PowerOn", json!([vm.id]));
    eventually("it sees the change", async || seen(&session, &vm).await.power == Power::On).await;
    bed.woken(USER).await;
    assert_eq!(bed.calls("RetrievePropertiesEx"), 1);
    // A new configuration is read, since the stream need not report our keys.
    bed.control("Rename", json!([vm.id, "b"]));
    eventually("it sees the name", async || seen(&session, &vm).await.name == "b").await;
    assert!(!bed.last_request("CreateFilter").contains("config.extraConfig<"));
    session.unwatch(USER, &vm);
    bed.viewing("VirtualMachine", 0).await;
}

#[tokio::test]
async fn unknown_references_do_not_fail_the_rest_of_a_batch() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    for odd in ["vm-404", "\0"] {
        let vms = [bed.foreign(&format!("a{}", odd.len())), MoRef::vm(odd), bed.foreign(&format!("b{}", odd.len()))];
        let answers = join_all(vms.iter().map(|vm| session.vm(USER, vm))).await;
        let exist: Vec<_> = answers.into_iter().map(|answer| answer.ok().map(|vm| vm.is_some())).collect();
        assert_eq!(exist, [Some(true), (odd != "\0").then_some(false), Some(true)]);
    }
    assert_eq!(session.task(USER, &MoRef::task("task-404")).await, Ok(None));
    bed.viewing("VirtualMachine", 4).await;
}

#[tokio::test]
async fn a_hidden_vm_is_gone_until_it_is_found_again() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let uuid = seen(&session, &vm).await.bios_uuid.clone();
    bed.viewing("VirtualMachine", 1).await;
    bed.control("Hide", json!([vm.id]));
    bed.woken(USER).await;
    assert_eq!(session.vm(USER, &vm).await, Ok(None));

    bed.control("Unhide", json!([vm.id]));
    session.find_by_uuid(&uuid, false).await.unwrap();
    assert_eq!(seen(&session, &vm).await.name, "a");
    bed.viewing("VirtualMachine", 1).await;
    bed.control("PowerOn", json!([vm.id]));
    eventually("changes show again", async || seen(&session, &vm).await.power == Power::On).await;
}

#[tokio::test]
async fn a_denied_read_is_an_error_and_not_an_absence() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    bed.inject(json!({"kind": "refuse", "method": "RetrievePropertiesEx", "privilege": "System.Read"}));
    assert_error(session.vm(USER, &vm).await, "NoPermission");
    assert_error(session.read_vm(&vm).await, "NoPermission");
    bed.ask("ClearFaults");
    eventually("it can be read", async || session.vm(USER, &vm).await.is_ok_and(|vm| vm.is_some())).await;
}

#[tokio::test]
async fn a_live_read_refreshes_a_lagging_mirror() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    seen(&session, &vm).await;
    bed.inject(json!({"kind": "hang", "method": "WaitForUpdatesEx"}));
    bed.control("Rename", json!([vm.id, "b"]));
    assert_eq!(session.read_vm(&vm).await.unwrap().unwrap().name, "b");
    assert_eq!(seen(&session, &vm).await.name, "b");
}

#[tokio::test]
async fn a_rebuilt_stream_wakes_only_those_whose_vm_changed() {
    for (loss, logins) in [("ExpireSessions", 2), ("CutConnections", 1)] {
        let bed = Bed::new(&[]);
        let session = bed.session(USER).await;
        let vms = ["same", "renamed", "destroyed"].map(|name| (name, bed.foreign(name)));
        join_all(vms.iter().map(|(user, vm)| session.vm(user, vm))).await;
        bed.viewing("VirtualMachine", 3).await;
        bed.inject(json!({"kind": "hang", "method": "CreateFilter"}));
        bed.lose_stream(loss).await;
        bed.control("Rename", json!([vms[1].1.id, "new"]));
        bed.control("Destroy", json!([vms[2].1.id]));
        bed.ask("ClearFaults");

        assert_eq!(session.vm("renamed", &vms[1].1).await.unwrap().unwrap().name, "new");
        assert_eq!(session.vm("destroyed", &vms[2].1).await, Ok(None));
        bed.viewing("VirtualMachine", 2).await;
        bed.record.woken.lock().sort();
        assert_eq!(*bed.record.woken.lock(), ["destroyed", "renamed"]);
        assert_eq!((bed.calls("Login"), bed.calls("DestroyPropertyCollector")), (logins, 2 - logins));
    }
}

#[tokio::test]
async fn without_a_stream_there_are_errors_but_a_task_still_starts() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    seen(&session, &vm).await;
    bed.inject(json!({"kind": "refuse", "method": "WaitForUpdatesEx"}));
    bed.control("Rename", json!([vm.id, "ends the open wait"]));
    eventually("the stream is down", async || session.vm(USER, &vm).await.is_err()).await;
    bed.woken(USER).await;
    assert_error(session.vm(USER, &vm).await, "SystemError");
    let task = session.start(USER, Action::PowerOn(vm.clone())).await.unwrap();
    assert_error(session.task(USER, &task).await, "SystemError");

    bed.ask("ClearFaults");
    bed.woken(USER).await;
    assert_eq!(ended(&session, USER, &task).await, TaskState::Succeeded { result: None });
    assert_eq!((seen(&session, &vm).await.power, *bed.record.running.lock()), (Power::On, 0));
}

#[tokio::test]
async fn silence_is_noticed_while_a_task_runs() {
    // The second case falls silent in the middle of a long wait.
    for method in ["", "WaitForUpdatesEx"] {
        let bed = Bed::with(&[], Options { call_timeout: Duration::from_secs(4), task_limit: 1 });
        let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
        seen(&session, &vm).await;
        bed.viewing("VirtualMachine", 1).await;
        bed.inject(json!({"kind": "blockTask"}));
        if !method.is_empty() {
            bed.inject(json!({"kind": "hang", "method": method}));
        }
        let task = session.start(USER, Action::PowerOn(vm.clone())).await.unwrap();
        bed.viewing("Task", 1).await;
        bed.ask("Silence");
        bed.woken(USER).await;
        assert!(matches!(session.task(USER, &task).await, Err(Error::Unreachable { .. })));
        assert!(matches!(session.vm(USER, &vm).await, Err(Error::Unreachable { .. })));
        bed.ask("ClearFaults");
        assert_eq!(ended(&session, USER, &task).await, TaskState::Succeeded { result: None });
    }
}

#[tokio::test]
async fn an_update_set_that_comes_in_parts_is_applied_whole() {
    let bed = Bed::new(&["-unrelated-vms", "120"]);
    let session = bed.session(USER).await;
    let ids = bed.ask("IDs");
    let unrelated = ids.as_object().unwrap().iter().filter(|(path, _)| path.contains("/unrelated-"));
    let vms: Vec<MoRef> = unrelated.map(|(_, id)| MoRef::vm(text(id))).collect();
    join_all(vms.iter().map(|vm| seen(&session, vm))).await;
    bed.viewing("VirtualMachine", 120).await;
    bed.inject(json!({"kind": "hang", "method": "WaitForUpdatesEx"}));
    for vm in &vms {
        bed.control("Rename", json!([vm.id, vm.id]));
    }
    bed.ask("ClearFaults");
    for vm in &vms {
        eventually("every VM shows its new name", async || seen(&session, vm).await.name == vm.id).await;
    }
}
