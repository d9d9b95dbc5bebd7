//! What a clone asks for, and what it refuses.

use capv_vsphere::*;
use serde_json::json;

use crate::bed::*;

fn nic(network: &str, mac: &str) -> NicRequest {
    NicRequest { network_name: network.into(), mac: mac.into() }
}

#[track_caller]
fn assert_holds(request: &str, parts: &[&str]) {
    for part in parts {
        assert!(request.contains(part), "no {part} in {request}");
    }
}

#[tokio::test]
async fn a_full_clone_gets_everything_that_was_asked() {
    let bed = Bed::new(&["-rich"]);
    let session = bed.session(USER).await;
    let modes =
        [Some(Provisioning::Thin), Some(Provisioning::Thick), Some(Provisioning::EagerlyZeroed), None, None, None];
    let keys = [("a.b", "<x> & \"y\"\r\n"), ("CAPV-RS.Stamp", "forged"), ("capv-rs.disks", "forged")];
    let request = CloneRequest {
        instance_uuid: "7e2679b3-66db-4a51-94b6-947c61a58411".into(),
        template: "two-disks".into(),
        folder: "team".into(),
        resource_pool: "web".into(),
        num_cpus: 8,
        cores_per_socket: Some(0),
        memory_mib: 4096,
        cpu: Allocation { reservation: 100, limit: 2000, shares: 7 },
        memory: Allocation { limit: 512, ..Allocation::default() },
        disk_gib: 25,
        additional_disks_gib: vec![6, 99],
        data_disks: modes.map(|provisioning| DataDisk { size_gib: 1, provisioning }).into(),
        nics: vec![nic("DC0_DVPG0", ""), nic("VM Network", "00:50:56:00:00:07"), nic("DC0_NSX0", "")],
        nested_hv: Some(true),
        ft_encryption_mode: "ftEncryptionRequired".into(),
        migrate_encryption: "required".into(),
        crypto_profile: "VM Encryption Policy".into(),
        crypto_key_id: "kms".into(),
        has_pci_devices: true,
        custom_vmx_keys: keys.map(|(key, value)| (key.into(), value.into())).into(),
        bootstrap: Some(Bootstrap { format: BootstrapFormat::CloudConfig, bytes: b"#cloud-config\n".into() }),
        ..request("web-0")
    };
    let prepared = session.prepare_clone(&request).await.unwrap();
    assert_eq!((&prepared.snapshot, prepared.ignored_disk_sizes, bed.calls("GenerateKey")), (&None, false, 0));
    let vm = bed.actual(&run(&session, Action::Clone(prepared)).await.unwrap());

    let each = |list: &str, member: &str| {
        json!(vm[list].as_array().unwrap().iter().map(|item| &item[member]).collect::<Vec<_>>())
    };
    assert_eq!(json!([vm["folder"], vm["pool"]]), json!(["/DC0/vm/team", "/DC0/host/DC0_C0/Resources/prod/web"]));
    assert_eq!(json!([vm["cpus"], vm["memoryMib"], vm["power"]]), json!([8, 4096, "poweredOff"]));
    assert_eq!(vm["instanceUuid"], request.instance_uuid);
    assert_eq!(each("disks", "capacityKib"), json!([25, 6, 1, 1, 1, 1, 1, 1].map(|gib| gib << 20)));
    assert_eq!(each("disks", "unit"), json!([0, 1, 2, 3, 4, 5, 6, 8]));
    assert_eq!(each("nics", "network"), json!(["DC0_DVPG0", "VM Network", "DC0_NSX0_backing"]));
    assert_eq!(vm["nics"][1]["mac"], "00:50:56:00:00:07");
    assert_eq!(vm["extraConfig"]["a.b"], keys[0].1);
    assert_eq!(vm["extraConfig"][STAMP_KEY], "stamp-of-web-0");
    assert_eq!(vm["extraConfig"]["guestinfo.userdata"], "I2Nsb3VkLWNvbmZpZwo=");
    assert_eq!(vm["extraConfig"]["guestinfo.userdata.encoding"], "base64");

    let sent = bed.last_request("CloneVM_Task");
    assert!(!sent.contains("forged"));
    assert_holds(
        &sent,
        &[
            "<diskMoveType>moveAllDiskBackingsAndConsolidate</diskMoveType>",
            "<diskMoveType>moveAllDiskBackingsAndDisallowSharing</diskMoveType><diskBackingInfo",
            "<diskUuidEnabled>true</diskUuidEnabled>",
            "<numCoresPerSocket>0</numCoresPerSocket>",
            "<capacityInKB>26214400</capacityInKB><capacityInBytes>26843545600</capacityInBytes>",
            "persistent</diskMode><thinProvisioned>true</thinProvisioned></backing>",
            "persistent</diskMode><thinProvisioned>false</thinProvisioned></backing>",
            "persistent</diskMode><thinProvisioned>false</thinProvisioned><eagerlyScrub>true</eagerlyScrub></backing>",
            "persistent</diskMode></backing>",
            "<cpuAllocation><reservation>100</reservation><limit>2000</limit><shares><shares>7</shares><level>custom</level>",
            "<memoryAllocation><limit>512</limit></memoryAllocation>",
            "<vAppConfigRemoved>true</vAppConfigRemoved><memoryReservationLockedToMax>true<",
            "<nestedHVEnabled>true</nestedHVEnabled><vmProfile",
            "<crypto xsi:type=\"CryptoSpecEncrypt\"><cryptoKeyId><keyId>",
            "</crypto><migrateEncryption>required</migrateEncryption><ftEncryptionMode>ftEncryptionRequired<",
        ],
    );
}

#[tokio::test]
async fn a_linked_clone_takes_the_current_or_named_snapshot_and_keeps_disk_sizes() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    let patched = text(&bed.control("AddSnapshot", json!(["/DC0/vm/ubuntu-linked", "patched"])));
    let current = text(&bed.control("AddSnapshot", json!(["/DC0/vm/ubuntu-linked", "patched"])));
    let linked = |snapshot: &str, disk_gib| CloneRequest {
        template: "ubuntu-linked".into(),
        mode: CloneMode::Linked,
        snapshot: snapshot.into(),
        disk_gib,
        bootstrap: Some(Bootstrap { format: BootstrapFormat::Ignition, bytes: b"ZTMwPQ==\n".into() }),
        ..request("web-0")
    };
    for (name, gib, id, ignored) in
        [("", 0, &current, false), ("base/patched", 20, &patched, false), (&patched, 30, &patched, true)]
    {
        let prepared = session.prepare_clone(&linked(name, gib)).await.unwrap();
        assert_eq!((&prepared.snapshot.unwrap().id, prepared.ignored_disk_sizes), (id, ignored));
    }
    assert_error(session.prepare_clone(&linked("patched", 0)).await, "snapshot \"patched\" is ambiguous");
    let full = CloneRequest { mode: CloneMode::Full, ..linked("none", 0) };
    assert_eq!(session.prepare_clone(&full).await.unwrap().snapshot, None);

    let vm = bed.actual(&clone(&session, &linked("base", 30)).await);
    assert_eq!(json!([vm["cpus"], vm["memoryMib"], vm["disks"][0]["capacityKib"]]), json!([2, 2048, 20 << 20]));
    assert_ne!(vm["disks"][0]["parent"], "");
    assert_eq!(vm["extraConfig"]["guestinfo.ignition.config.data"], "e30=");
}

#[tokio::test]
async fn without_a_mode_only_a_larger_disk_makes_a_full_clone() {
    let bed = Bed::new(&["-rich"]);
    let session = bed.session(USER).await;
    let [old, current] =
        ["old", "new"].map(|name| text(&bed.control("AddSnapshot", json!(["/DC0/vm/two-disks", name]))));
    // The template's disks have 20 and 5 GiB.
    let cases = [
        ("", [0, 0], Some(&current), Some(&current), [20, 5]),
        ("", [20, 5], Some(&current), Some(&current), [20, 5]),
        ("old", [10, 1], Some(&old), Some(&old), [20, 5]),
        ("", [500, 0], None, None, [500, 5]),
        ("", [10, 6], None, None, [20, 6]),
        ("old", [500, 0], None, Some(&old), [500, 5]),
    ];
    for (n, (snapshot, asked, linked_to, source, sizes)) in cases.into_iter().enumerate() {
        let request = CloneRequest {
            template: "two-disks".into(),
            mode: CloneMode::Auto,
            snapshot: snapshot.into(),
            disk_gib: asked[0],
            additional_disks_gib: vec![asked[1]],
            ..request(&format!("web-{n}"))
        };
        let prepared = session.prepare_clone(&request).await.unwrap();
        assert_eq!(
            (prepared.snapshot.as_ref().map(|it| &it.id), prepared.ignored_disk_sizes),
            (linked_to, false),
            "{n}"
        );
        let vm = bed.actual(&run(&session, Action::Clone(prepared)).await.unwrap());
        assert_eq!(
            json!([0, 1].map(|disk| &vm["disks"][disk]["capacityKib"])),
            json!(sizes.map(|gib| gib << 20)),
            "{n}"
        );
        let sent = bed.last_request("CloneVM_Task");
        assert_eq!(sent.contains("createNewChildDiskBacking"), linked_to.is_some(), "{n}");
        let sent_source = sent.split_once("</snapshot>").and_then(|(before, _)| before.rsplit('>').next());
        assert_eq!(sent_source, source.map(String::as_str), "{n}");
    }
}

#[tokio::test]
async fn bad_input_names_its_field_and_starts_nothing() {
    let bed = Bed::new(&["-rich"]);
    let session = bed.session(USER).await;
    type Mistake = fn(&mut CloneRequest);
    let mistakes: &[(Mistake, &str)] = &[
        (|r| r.datacenter = "x".into(), "datacenter \"x\" was not found"),
        (|r| (r.template, r.folder) = ("x".into(), "x".into()), "template \"x\" was not found"),
        (|r| r.folder = "shared".into(), "folder \"shared\" is ambiguous"),
        (|r| r.resource_pool = "x".into(), "resourcePool \"x\" was not found"),
        (|r| r.datastore.clear(), "datastore must be set"),
        (|r| r.nics.push(nic("x", "")), "network.devices[1].networkName \"x\" was not found"),
        (|r| r.nics[0].mac = "00:50".into(), "network.devices[0].macAddr \"00:50\""),
        (|r| r.snapshot = "x".into(), "snapshot \"x\" was not found"),
        (|r| r.disk_gib = 19, "diskGiB \"19\" is smaller than the template's disk of 20 GiB"),
        (|r| (r.template, r.additional_disks_gib) = ("two-disks".into(), vec![-1]), "additionalDisksGiB[0] \"-1\""),
        (|r| r.data_disks = vec![DataDisk::default()], "dataDisks[0].sizeGiB \"0\""),
        (|r| r.data_disks = vec![DataDisk { size_gib: 1, provisioning: None }; 29], "dataDisks[28] finds no free unit"),
        (|r| r.storage_policy = "x".into(), "storagePolicyName \"x\" was not found"),
        (|r| r.storage_policy = "silver".into(), "datastore \"LocalDS_0\" is not compatible with storage policy"),
        (|r| r.crypto_profile = "x".into(), "cryptoProfile \"x\" was not found"),
        (|r| r.custom_vmx_keys = [("k".into(), "\0".into())].into(), "customVMXKeys[k] holds U+0000"),
    ];
    for (mistake, message) in mistakes {
        let mut request = request("web-0");
        mistake(&mut request);
        assert_error(session.prepare_clone(&request).await, message);
    }
    let keyless = session.prepare_clone(&CloneRequest { crypto_key_id: "x".into(), ..request("web-0") }).await.unwrap();
    assert_error(session.start(USER, Action::Clone(keyless)).await, "cryptoKeyID \"x\" gave no key");
    assert_eq!((bed.calls("CloneVM_Task"), *bed.record.running.lock()), (0, 0));
}

#[tokio::test]
async fn a_clone_whose_reply_is_lost_is_not_repeated_and_can_be_awaited() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    bed.inject(json!({"kind": "blockTask"}));
    bed.inject(json!({"kind": "loseReply", "method": "CloneVM_Task"}));
    let prepared = session.prepare_clone(&request("web-0")).await.unwrap();
    assert!(session.start(USER, Action::Clone(prepared)).await.unwrap_err().may_have_started());
    let running = session.running_clones("DC0", "", "ubuntu").await.unwrap();
    assert_eq!((running.len(), bed.calls("CloneVM_Task")), (1, 1));
    assert_eq!(session.task(USER, &running[0]).await.unwrap().unwrap().description_id, "VirtualMachine.clone");

    bed.ask("ClearFaults");
    bed.woken(USER).await;
    let result = session.find_by_name("DC0", "", "web-0").await.unwrap();
    assert!(result.is_some());
    assert_eq!(ended(&session, USER, &running[0]).await, TaskState::Succeeded { result });
    assert_eq!(session.running_clones("DC0", "", "ubuntu").await, Ok(vec![]));
}

#[tokio::test]
async fn a_replaced_pool_or_template_is_noticed() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    let (pool, old) = (json!([format!("{CLUSTER}/Resources/team")]), bed.foreign("image"));
    bed.control("AddResourcePool", pool.clone());
    let request = CloneRequest { template: "image".into(), resource_pool: "team".into(), ..request("web-0") };
    let stale = session.prepare_clone(&request).await.unwrap();
    bed.control("Remove", pool.clone());
    bed.control("AddResourcePool", pool);
    if let Ok(task) = session.start(USER, Action::Clone(stale)).await {
        assert!(matches!(ended(&session, USER, &task).await, TaskState::Failed(_)));
    }
    assert_eq!(session.lookup(Kind::VirtualMachine, "DC0", "image", "template").await.as_ref(), Ok(&old));

    bed.control("Rename", json!([old.id, "image-old"]));
    let new = bed.foreign("image");
    bed.control("SetExtraConfig", json!([new.id, {"release": "new", DISKS_KEY: "inherited"}]));
    let vm = clone(&session, &request).await;
    assert_eq!(bed.actual(&vm)["extraConfig"]["release"], "new");
    assert_eq!(seen(&session, &vm).await.recorded_disks, None);
}
