//! Owner records, requests and refusals.

use std::time::Duration;

use capv_vsphere::*;
use serde_json::json;

use crate::bed::*;

const INSTANCE: &str = "7e2679b3-66db-4a51-94b6-947c61a58411";

fn owner(instance_uuid: &str) -> OwnerRecord {
    let [namespace, cluster, name, uid] = ["team", "prod", "web-0", "uid-1"].map(String::from);
    OwnerRecord { namespace, cluster, name, uid, instance_uuid: instance_uuid.into() }
}

fn owned() -> CloneRequest {
    CloneRequest { instance_uuid: INSTANCE.into(), owner: owner("replaced"), ..request("web-0") }
}

fn asking(uid: &str) -> Marks {
    Marks { request: Some(uid.into()), ..Marks::default() }
}

#[tokio::test]
async fn a_clone_gets_its_own_record_and_none_of_the_templates_marks() {
    let bed = Bed::new(&[]);
    let inherited = json!({OWNER_KEY: owner("old").encode(), REQUEST_KEY: "a", REFUSED_KEY: "b", DISKS_KEY: "c"});
    bed.control("SetExtraConfig", json!([bed.id_of("/DC0/vm/ubuntu"), inherited]));
    let session = bed.session(USER).await;
    let vm = clone(&session, &owned()).await;
    let stored =
        format!(r#"{{"cluster":"prod","instanceUuid":"{INSTANCE}","name":"web-0","namespace":"team","uid":"uid-1"}}"#);
    assert_eq!(bed.actual(&vm)["extraConfig"], json!({OWNER_KEY: stored, STAMP_KEY: "stamp-of-web-0"}));
    assert_eq!(seen(&session, &vm).await.owner, Some(owner(INSTANCE)));
    assert_eq!(seen(&session, &clone(&session, &request("web-1")).await).await.owner, None);
}

#[tokio::test]
async fn a_record_that_cannot_be_read_is_never_taken_for_absent() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let nobody = OwnerRecord { instance_uuid: text(&bed.actual(&vm)["instanceUuid"]), ..OwnerRecord::default() };
    let stored = async |value: &str| {
        bed.control("SetExtraConfig", json!([vm.id, {OWNER_KEY: value}]));
        session.read_vm(&vm).await.unwrap().unwrap().owner.clone()
    };
    let whole = owner(INSTANCE).encode();
    let damaged = [&whole[..40], &whole.replace("uid-1", ""), &whole.replace("\"team\"", "7"), "{}", "null", "[]", "x"];
    for value in damaged.into_iter().chain([&*"[".repeat(10_000)]) {
        assert_eq!(stored(value).await, Some(nobody.clone()), "{value}");
    }
    assert_eq!(session.recorded_vms(|record| *record == nobody).await, Ok(vec![vm.clone()]));
    assert_eq!(stored(&whole.replace('{', r#"{"later":[1],"#)).await, Some(owner(INSTANCE)));
    assert_eq!(stored("").await, None);
}

#[tokio::test]
async fn marks_are_written_past_the_task_limit_and_wake_the_other_watchers() {
    let bed = Bed::with(&[], Options { task_limit: 1, ..Options::default() });
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    bed.inject(json!({"kind": "blockTask", "method": "PowerOnVM_Task"}));
    session.start("busy", Action::PowerOn(bed.foreign("b"))).await.unwrap();
    assert_eq!(session.reserve("queued"), Err(Error::Busy));
    bed.session("owner").await.vm("owner", &vm).await.unwrap();
    let written = async |marks| {
        session.write_marks(USER, &vm, marks).await.unwrap();
        let vm = seen(&session, &vm).await;
        (vm.owner.clone(), vm.request.clone(), vm.refused.clone())
    };
    let (record, refused) = (Some(owner(INSTANCE)), vec!["uid-2".to_owned(), "uid-3".to_owned()]);

    let all = Marks {
        owner: record.clone(),
        request: Some("uid-4".into()),
        refused: Some(refused.clone()),
        ..Marks::default()
    };
    assert_eq!(written(all).await, (record.clone(), Some("uid-4".into()), refused.clone()));
    bed.woken("owner").await;
    assert_eq!(written(asking("")).await, (record, None, refused));
    let removal = Marks { owner: Some(OwnerRecord::default()), refused: Some(Vec::new()), ..Marks::default() };
    assert_eq!(written(removal).await, (None, None, Vec::new()));
    assert_eq!((bed.calls("ReconfigVM_Task"), *bed.record.running.lock()), (3, 1));
    bed.viewing("Task", 1).await;
}

#[tokio::test]
async fn a_write_that_fails_or_hangs_says_whether_it_may_yet_succeed() {
    let bed = Bed::with(&[], Options { call_timeout: Duration::from_secs(5), ..Options::default() });
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    bed.inject(json!({"kind": "failTask", "message": "The file is locked.", "times": 1}));
    let failed = session.write_marks(USER, &vm, asking("uid-2")).await.unwrap_err();
    assert!(matches!(&failed, Error::Fault(fault) if fault.message == "The file is locked."), "{failed}");

    bed.inject(json!({"kind": "blockTask"}));
    assert!(session.write_marks(USER, &vm, asking("uid-3")).await.unwrap_err().may_have_started());
    bed.ask("ClearFaults");
    eventually("it shows", async || seen(&session, &vm).await.request.as_deref() == Some("uid-3")).await;
    bed.viewing("Task", 0).await;

    bed.control("Destroy", json!([vm.id]));
    assert!(session.write_marks(USER, &vm, asking("uid-4")).await.unwrap_err().is_fault("ManagedObjectNotFound"));
}

#[tokio::test]
async fn the_scan_finds_originals_and_neither_copies_nor_templates() {
    let bed = Bed::new(&["-unrelated-vms", "600"]);
    let session = bed.session(USER).await;
    let vm = clone(&session, &owned()).await;
    let copy = bed.control("CloneForeign", json!([{"name": "copy", "source": vm.id}]));
    assert_eq!(seen(&session, &MoRef::vm(text(&copy["id"]))).await.owner, Some(owner(INSTANCE)));
    let template = bed.control("VM", json!(["ubuntu"]));
    let record = owner(&text(&template["instanceUuid"])).encode();
    bed.control("SetExtraConfig", json!([template["id"], {OWNER_KEY: record}]));
    bed.control("Rename", json!([vm.id, "renamed"]));
    let fresh = bed.control("ChangeBIOSUUID", json!([vm.id]));
    eventually("the BIOS UUID changes", async || seen(&session, &vm).await.bios_uuid == fresh).await;

    bed.control("Hide", json!([vm.id]));
    eventually("it seems gone", async || session.vm(USER, &vm).await == Ok(None)).await;
    assert_eq!(session.recorded_vms(|_| true).await, Ok(vec![]));
    bed.control("Unhide", json!([vm.id]));
    assert_eq!(session.recorded_vms(|record| *record == owner(INSTANCE)).await, Ok(vec![vm.clone()]));
    assert_eq!(seen(&session, &vm).await.name, "renamed");
    assert_eq!(bed.calls("ContinueRetrievePropertiesEx"), 2);
}
