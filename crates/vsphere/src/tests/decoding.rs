//! Replies, including those that the simulator never gives.

use proptest::prelude::*;
use reqwest::StatusCode;

use crate::{
    Disk, Error, MoRef, Nic, PciDevice, Power, Result, TaskState, Vm,
    mirror::facts::Facts,
    properties::Object,
    wire::{http::Reply, soap, xml},
};

const VM: &str = include_str!("vm.xml");

fn read(reply: &str) -> Result<Facts> {
    let reply = Reply { status: StatusCode::OK, cookie: None, body: reply.into() };
    let response = soap::response("RetrievePropertiesEx", &reply)?;
    Ok(Facts::from_read(&Object::decode(response.at("returnval.objects").cloned().unwrap_or_default())?))
}

fn vm_of(facts: Facts) -> Vm {
    let Facts::Vm(facts) = facts else { panic!("not a VM: {facts:?}") };
    Vm::clone(&facts.vm)
}

fn with_missing(path: &str, fault: &str) -> Result<Facts> {
    let missing = format!("<missingSet><path>{path}</path><fault><fault xsi:type=\"{fault}\"/></fault></missingSet>");
    read(&VM.replace("</objects>", &(missing + "</objects>")))
}

fn changed(changes: &str) -> Option<Vm> {
    let update = xml::parse(&format!("<objectSet><kind>modify</kind>{changes}</objectSet>")).unwrap();
    read(VM).unwrap().after(&MoRef::vm("vm-1042"), &update).map(vm_of)
}

fn passthrough(label: &str) -> PciDevice {
    PciDevice::Passthrough { vendor_id: 4318, device_id: 7864, custom_label: label.into() }
}

fn disk(key: i32, uuid: &str, file: &str, first_class: bool) -> Disk {
    Disk { key, uuid: uuid.into(), file: file.into(), first_class }
}

#[test]
fn a_running_node_decodes() {
    let expected = Vm {
        moref: MoRef::vm("vm-1042"),
        name: "web-0".into(),
        bios_uuid: "42305f0b-dad7-1d3d-5727-0eafffffbbbf".into(),
        instance_uuid: "7e2679b3-66db-4a51-94b6-947c61a58411".into(),
        stamp: Some("s-1".into()),
        owner: None,
        request: None,
        refused: Vec::new(),
        metadata: Some("a: b\n".into()),
        has_bootstrap_data: false,
        recorded_disks: None,
        is_template: false,
        accessible: true,
        orphaned: false,
        has_snapshot: false,
        hardware_version: 19,
        power: Power::On,
        host: Some(MoRef::new("HostSystem", "host-21")),
        can_shut_down: true,
        nics: vec![
            Nic {
                mac: "00:50:56:AA:00:01".into(),
                addresses: vec!["2001:db8::10".into(), "192.0.2.10".into()],
                network_name: "R&D 10.0.0.0%2f24".into(),
                connected: true,
                ..Nic::default()
            },
            Nic { mac: "00:50:56:aa:00:02".into(), ..Nic::default() },
        ],
        disks: vec![
            disk(2000, "6000C291-boot", "[vsanDatastore] 5f1e2b63-aa10/web-0-000001.vmdk", false),
            disk(2001, "6000C292-volume", "[vsanDatastore] fcd/9b1c.vmdk", true),
        ],
        home: "[vsanDatastore] 5f1e2b63-aa10".into(),
        pci_devices: vec![passthrough("left"), PciDevice::Vgpu { profile: "grid_t4-1a".into() }],
    };
    assert_eq!(vm_of(read(VM).unwrap()), expected);
}

#[test]
fn only_a_missing_object_counts_as_gone() {
    assert_eq!(with_missing("name", "ManagedObjectNotFound"), Ok(Facts::Gone));
    assert!(matches!(with_missing("name", "NoPermission"), Ok(Facts::Failed(error)) if error.is_fault("NoPermission")));
    assert!(with_missing("name", "NotAuthenticated").unwrap_err().is_fault("NotAuthenticated"));
    assert!(!vm_of(with_missing("config.hardware.device", "SystemError").unwrap()).accessible);
    assert!(vm_of(with_missing("config.extraConfig[\"capv-rs.disks\"]", "InvalidProperty").unwrap()).accessible);
    for state in ["orphaned", "inaccessible", "disconnected", "invalid"] {
        assert!(!vm_of(read(&VM.replace("State\">connected<", &format!("State\">{state}<"))).unwrap()).accessible);
    }
}

#[test]
fn whole_values_are_applied_and_partial_ones_call_for_a_read() {
    let change = |name: &str, op: &str, val: &str| {
        changed(&format!("<changeSet><name>{name}</name><op>{op}</op>{val}</changeSet>"))
    };
    let stamp = r#"config.extraConfig["capv-rs.stamp"]"#;
    assert_eq!(change("runtime.powerState", "assign", "<val>suspended</val>").unwrap().power, Power::Suspended);
    assert_eq!(change("runtime.host", "assign", "").unwrap().host, None);
    assert_eq!(change("guest.net", "assign", "<val/>").unwrap().nics[0].addresses, [""; 0]);
    assert_eq!(change(stamp, "add", "<val><value>s-2</value></val>").unwrap().stamp.as_deref(), Some("s-2"));
    assert_eq!(change(stamp, "remove", "").unwrap().stamp, None);
    assert_eq!(change(stamp, "indirectRemove", "").unwrap().stamp, None);
    assert_eq!(change("config.uuidOfAnotherKind", "assign", "<val>x</val>"), Some(vm_of(read(VM).unwrap())));
    for (name, op) in [
        ("config.hardware.device[2001]", "remove"),
        ("config.hardware.device[4000].macAddress", "assign"),
        ("config.hardware.device", "add"),
        ("config.extraConfig", "assign"),
        ("guest", "assign"),
    ] {
        assert_eq!(change(name, op, "<val/>"), None, "{op} {name}");
    }
    assert_eq!(
        changed("<missingSet><path>name</path><fault><fault xsi:type=\"NoPermission\"/></fault></missingSet>"),
        None
    );
}

#[test]
fn a_failed_task_gives_its_fault_unless_the_power_state_was_reached() {
    let state = |error: &str| {
        let mut task = crate::task::TaskFacts::default();
        task.set("info.descriptionId", Some(&xml::leaf("val", "VirtualMachine.powerOn")));
        task.set("info.state", Some(&xml::leaf("val", "error")));
        task.set("info.error", Some(&xml::parse(&format!("<val>{error}</val>")).unwrap()));
        task.task().state
    };
    let power = |existing: &str| {
        state(&format!(
            "<fault xsi:type=\"InvalidPowerState\"><requestedState>poweredOff</requestedState>\
             <existingState>{existing}</existingState></fault><localizedMessage>Not now.</localizedMessage>"
        ))
    };
    assert_eq!(power("poweredOn"), TaskState::Succeeded { result: None });
    assert!(
        matches!(power("suspended"), TaskState::Failed(fault) if fault.to_string() == "InvalidPowerState: Not now.")
    );
    let TaskState::Failed(fault) = state(
        "<fault xsi:type=\"GenericVmConfigFault\"><faultMessage><key>msg.disk</key><message>No space.</message>\
         </faultMessage><reason>No space.</reason></fault><localizedMessage>Power-on failed.</localizedMessage>",
    ) else {
        panic!("the task did not fail")
    };
    assert_eq!(fault.message, "Power-on failed. No space.");
}

#[test]
fn a_denial_names_every_privilege_and_object() {
    let body = r#"<s:Envelope><s:Body><s:Fault><faultcode>ServerFaultCode</faultcode>
        <faultstring>Permission to perform this operation was denied.</faultstring><detail>
        <NoPermissionFault xmlns="urn:vim25" xsi:type="NoPermission"><object type="Folder">group-v4</object>
        <privilegeId>A.Create</privilegeId><missingPrivileges><entity type="Datastore">datastore-15</entity>
        <privilegeIds>B.Allocate</privilegeIds><privilegeIds>B.Browse</privilegeIds></missingPrivileges>
        </NoPermissionFault></detail></s:Fault></s:Body></s:Envelope>"#;
    let error = read(body).unwrap_err();
    assert_eq!(
        error.to_string(),
        "NoPermission: Permission to perform this operation was denied. Missing privilege A.Create on Folder:group-v4. \
         Missing privilege B.Allocate, B.Browse on Datastore:datastore-15."
    );
    assert!(!error.may_have_started());
}

#[test]
fn a_vm_without_its_uuids_or_a_host_is_not_accessible() {
    for path in ["config.uuid", "config.instanceUuid", "runtime.host"] {
        let vm = changed(&format!("<changeSet><name>{path}</name><op>assign</op></changeSet>")).unwrap();
        assert!(!vm.accessible, "{path}");
    }
}

#[test]
fn an_orphan_whose_configuration_cannot_be_read_is_still_an_orphan() {
    let missing =
        "<missingSet><path>config.version</path><fault><fault xsi:type=\"SystemError\"/></fault></missingSet>";
    let reply =
        VM.replace(">connected</val>", ">orphaned</val>").replace("</objects>", &format!("{missing}</objects>"));
    let vm = vm_of(read(&reply).unwrap());
    assert_eq!((vm.orphaned, vm.accessible, vm.stamp.as_deref()), (true, false, Some("s-1")));
}

#[test]
fn standard_networks_are_told_apart_by_reference_and_else_by_name() {
    let on = |backing: &str, id: Option<&str>| {
        let nic = Nic { backing: backing.into(), network: id.map(|id| MoRef::new("Network", id)), ..Nic::default() };
        Vm { nics: vec![Nic::default(), nic], ..Vm::default() }
    };
    let ours = on("VM Network", Some("network-1"));
    let others = [
        on("VM Network", Some("network-1")),
        on("VM Network", None),
        on("VM Network", Some("network-2")),
        on("", None),
    ];
    assert_eq!(others.map(|other| ours.shares_network_with(&other)), [true, true, false, false]);
}

#[test]
fn pci_devices_are_counted_and_a_label_takes_its_own_first() {
    let vm = Vm { pci_devices: vec![passthrough("left"), passthrough("right")], ..Vm::default() };
    assert_eq!(vm.missing_pci(&[passthrough(""), passthrough("left")]), []);
    assert_eq!(vm.missing_pci(&[passthrough("left"), passthrough("left")]), [passthrough("left")]);
    assert_eq!(vm.missing_pci(&[passthrough(""), passthrough(""), passthrough("")]), [passthrough("")]);
}

#[test]
fn what_is_not_an_answer_may_hide_a_started_task() {
    let deep = "<a>".repeat(200) + &"</a>".repeat(200);
    let entities = "<!DOCTYPE a [<!ENTITY e \"x\">]><a>&e;</a>";
    for body in ["", "<html><body>Welcome</body></html>", &VM[..VM.len() / 2], &deep, entities] {
        assert!(matches!(read(body), Err(Error::Protocol { sent: true, .. })), "{body}");
    }
    assert!(read(&deep).unwrap_err().to_string().contains("128 levels"));
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn a_damaged_reply_never_says_gone(at in 0..VM.len(), cut in 0..60_usize, junk in "[<>/&;#\"=a-z0-9é]{0,6}") {
        let damaged = format!("{}{junk}{}", &VM[..at], VM.get(at + cut..).unwrap_or_default());
        prop_assert_ne!(read(&damaged), Ok(Facts::Gone));
    }
}
