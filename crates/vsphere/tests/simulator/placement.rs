//! Storage policies, tags, groups and cluster modules.

use capv_vsphere::*;
use futures::future::join_all;
use serde_json::json;

use crate::bed::*;

fn cluster(bed: &Bed) -> MoRef {
    MoRef::new("ClusterComputeResource", bed.id_of(CLUSTER))
}

#[tokio::test]
async fn a_policy_picks_the_datastore_and_reaches_only_our_disks() {
    let bed = Bed::new(&["-rich"]);
    let session = bed.session(USER).await;
    let request = CloneRequest { datastore: String::new(), storage_policy: "silver".into(), ..request("web-0") };
    let vm = clone(&session, &request).await;
    bed.control("AttachForeignDisk", json!([vm.id]));
    let state = session.read_vm(&vm).await.unwrap().unwrap();
    assert_eq!(state.home, "[LocalDS_1] web-0");
    let disks = session.disks_without_policy(&state, "silver").await.unwrap();
    run(&session, Action::ApplyStoragePolicy { vm: vm.clone(), policy: "silver".into(), disks }).await;
    assert_eq!(session.disks_without_policy(&state, "silver").await, Ok(vec![]));
    let actual = bed.actual(&vm);
    assert_eq!(
        [&actual["policy"], &actual["disks"][0]["policy"], &actual["disks"][1]["policy"]],
        ["silver", "silver", ""]
    );

    bed.control("SetMaintenanceMode", json!(["/DC0/datastore/LocalDS_0", "inMaintenance"]));
    let gold = CloneRequest { storage_policy: "gold".into(), ..request };
    assert_error(session.prepare_clone(&gold).await, "storagePolicyName \"gold\" is met by no available datastore");
}

#[tokio::test]
async fn tags_are_found_checked_and_attached() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    bed.control("AddTag", json!(["region", "north"]));
    let tag = text(&bed.control("AddTag", json!(["zone", "a", [CLUSTER]])));
    let objects = [cluster(&bed), MoRef::new("Datacenter", bed.id_of("/DC0"))];
    assert_eq!(session.tag_id("zone", "a").await.as_ref(), Ok(&tag));
    assert_eq!(session.check_tag("zone", "a", &objects[..1]).await, Ok(()));
    assert_error(
        session.check_tag("zone", "a", &objects).await,
        "name \"a\" is a tag that is not attached to Datacenter DC0",
    );
    assert_error(session.tag_id("zone", "north").await, "name \"north\" was not found");
    assert_error(session.tag_id("rack", "a").await, "tagCategory \"rack\" was not found");
    assert!(session.tag_id("urn:none/?", "a").await.unwrap_err().is_not_found());

    assert_error(session.attach_tags(&vm, &[tag.clone(), "north".into()]).await, "tagIDs[1] \"north\"");
    assert_error(session.attach_tags(&vm, &["urn:none".into()]).await, "tagIDs \"urn:none\" could not be attached");
    for _ in 0..2 {
        session.attach_tags(&vm, std::slice::from_ref(&tag)).await.unwrap();
    }
    assert_eq!(bed.control("VMTags", json!([vm.id])), json!([tag]));
}

#[tokio::test]
async fn twenty_vms_join_a_group_at_once_and_none_is_lost() {
    let bed = Bed::new(&["-task-time", "50ms"]);
    bed.control("AddHostAffinity", json!([CLUSTER, "vms", "hosts", ["DC0_C0_H1"]]));
    let mut other_login = bed.login();
    other_login.trust.pins = vec![bed.fact("thumbprintSha1")];
    let sessions = [bed.session(USER).await, bed.vcenters.session("other", &other_login).await.unwrap()];
    let (session, cluster) = (&sessions[0], cluster(&bed));
    let host = MoRef::new("HostSystem", bed.id_of(&format!("{CLUSTER}/DC0_C0_H1")));
    assert_eq!(session.host_group_hosts(&cluster, "hosts").await, Ok(vec![host]));
    assert_error(session.host_group_hosts(&cluster, "vms").await, "hostGroupName \"vms\" was not found");
    assert_eq!(session.has_vm_host_rule(&cluster, "vms", "hosts").await, Ok(true));
    assert_eq!(session.has_vm_host_rule(&cluster, "vms", "others").await, Ok(false));

    let vms: Vec<MoRef> = (0..20).map(|n| bed.foreign(&format!("vm{n}"))).collect();
    let joins = vms.iter().zip(sessions.iter().cycle()).map(|(vm, session)| session.join_vm_group(&cluster, "vms", vm));
    assert_eq!(join_all(joins).await, vec![Ok(()); 20]);
    let members = bed.control("VMGroup", json!([CLUSTER, "vms"]));
    assert!(vms.iter().all(|vm| members.as_array().unwrap().contains(&json!(vm.id))), "{members}");
    bed.ask("ResetCalls");
    session.join_vm_group(&cluster, "vms", &vms[0]).await.unwrap();
    assert_eq!((bed.calls("RetrievePropertiesEx"), bed.record.woken.lock().len()), (0, 0));
    assert_error(session.join_vm_group(&cluster, "hosts", &vms[0]).await, "vmGroupName \"hosts\" was not found");
}

#[tokio::test]
async fn an_edit_of_a_group_whose_reply_was_lost_is_not_undone() {
    let bed = Bed::new(&[]);
    bed.control("AddHostAffinity", json!([CLUSTER, "vms", "hosts", ["DC0_C0_H1"]]));
    let (session, cluster, vms) = (bed.session(USER).await, cluster(&bed), ["a", "b"].map(|name| bed.foreign(name)));
    bed.inject(json!({"kind": "blockTask", "times": 1}));
    bed.inject(json!({"kind": "loseReply", "method": "ReconfigureComputeResource_Task", "times": 1}));
    assert!(session.join_vm_group(&cluster, "vms", &vms[0]).await.unwrap_err().may_have_started());
    let release = async {
        bed.viewing("Task", 1).await;
        bed.ask("ClearFaults");
    };
    assert_eq!(tokio::join!(session.join_vm_group(&cluster, "vms", &vms[1]), release).0, Ok(()));
    assert_eq!(bed.control("VMGroup", json!([CLUSTER, "vms"])), json!([vms[0].id, vms[1].id]));
}

#[tokio::test]
async fn module_changes_can_be_repeated() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let pool = session.lookup(Kind::ResourcePool, "", "", "resourcePool").await.unwrap();
    let id = session.create_module(&session.pool_owner(&pool).await.unwrap()).await.unwrap();
    assert_eq!(session.modules().await, Ok([(id.clone(), cluster(&bed))].into()));
    for _ in 0..2 {
        session.add_to_module(&id, &vm).await.unwrap();
        assert_eq!(session.module_members(&id).await, Ok(Some(vec![vm.clone()])));
    }
    for _ in 0..2 {
        session.remove_from_module(&id, &vm).await.unwrap();
        assert_eq!(bed.ask("ClusterModules"), json!({&id: []}));
    }
    assert_error(session.delete_module("..").await, "moduleUUID \"..\"");
    for _ in 0..2 {
        session.delete_module(&id).await.unwrap();
        assert_eq!(session.module_members(&id).await, Ok(None));
    }
    assert_eq!(session.remove_from_module(&id, &vm).await, Ok(()));
    assert!(session.add_to_module(&id, &vm).await.unwrap_err().is_not_found());
}
