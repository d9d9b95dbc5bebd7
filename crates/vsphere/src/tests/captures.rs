//! Recorded replies of real vCenters, against what govmomi finds in them. `make captures` runs this.

use std::process::Command;

use reqwest::StatusCode;
use serde_json::Value;

use crate::{
    Error, MoRef, Power, TaskState,
    properties::Object,
    task::TaskFacts,
    vm::{DEVICES, VmFacts},
    wire::{
        http::Reply,
        soap,
        xml::{Node, el},
    },
};

#[test]
#[ignore = "needs recorded replies; run `make captures`"]
fn we_find_in_real_replies_what_govmomi_finds() {
    let folder = std::env::var("CAPTURES").expect("CAPTURES must name the folder of recordings");
    let e2e = concat!(env!("CARGO_MANIFEST_DIR"), "/../../e2e");
    let output = Command::new("go").args(["-C", e2e, "run", "./cmd/captures", &folder]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (mut replies, mut compared) = (0, 0);
    for capture in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap) {
        let reply = Reply { status: StatusCode::OK, cookie: None, body: capture["body"].as_str().unwrap().into() };
        let mut theirs: Vec<String> = serde_json::from_value(capture["facts"].clone()).unwrap();
        let mut ours = facts(capture["method"].as_str().unwrap(), &reply);
        theirs.sort();
        ours.sort();
        assert_eq!(ours, theirs, "{}", capture["source"]);
        (replies, compared) = (replies + 1, compared + ours.len());
    }
    println!("{compared} facts in {replies} replies agree");
    assert!(compared > 0, "{folder} has no recordings");
}

fn facts(method: &str, reply: &Reply) -> Vec<String> {
    let response = match soap::response(method, reply) {
        Err(Error::Fault(fault)) => return vec![format!("fault {fault}")],
        Err(error) => return vec![error.to_string()],
        Ok(response) => response,
    };
    let text = |path: &str| response.text_at(&format!("returnval.{path}"));
    match method {
        "RetrieveServiceContent" => {
            let root = response.required("returnval.rootFolder").unwrap();
            vec![format!("{} {} at {root}", text("about.apiType"), text("about.version"))]
        }
        "Login" => vec![format!("session {}", text("key"))],
        "RetrieveProperties" => {
            let objects: Vec<_> = response.into_each("returnval").map(|it| Object::decode(it).unwrap()).collect();
            let values = objects.iter().flat_map(|it| it.values.iter().map(|(path, value)| (&it.moref, path, value)));
            values.flat_map(|(of, path, value)| property(of, path, value)).collect()
        }
        "WaitForUpdates" | "WaitForUpdatesEx" => {
            let objects = response.at("returnval").unwrap().each("filterSet").flat_map(|it| it.each("objectSet"));
            let changes = objects.flat_map(|it| it.each("changeSet").map(move |change| (it.required("obj"), change)));
            changes
                .filter_map(|(of, it)| Some(property(&of.unwrap(), it.text_at("name"), it.at("val")?)))
                .flatten()
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Others ask for whole structures, of which we ask for parts.
fn property(of: &MoRef, path: &str, value: &Node) -> Vec<String> {
    let part =
        |name: &str| value.at(name).map(|part| property(of, &format!("{path}.{name}"), part)).unwrap_or_default();
    let list = |name: &str| property(of, &format!("{path}.{name}"), &el("val").with_all(value.each(name).cloned()));
    match (of.kind.as_str(), path) {
        ("VirtualMachine", "config") => [part("uuid"), part("version"), part("hardware")].concat(),
        ("VirtualMachine", "config.hardware") => list("device"),
        ("VirtualMachine", "guest") => list("net"),
        ("VirtualMachine", "runtime") => part("powerState"),
        ("VirtualMachine", _) => of_vm(of, path, value).iter().map(|fact| format!("{of} {fact}")).collect(),
        ("Task", "info.state") => {
            let mut task = TaskFacts::default();
            task.set(path, Some(value));
            let state = match task.task().state {
                TaskState::Succeeded { .. } => "success",
                TaskState::Failed(_) => "error",
                TaskState::Running => "running",
            };
            vec![format!("{of} {path} {state}")]
        }
        _ => Vec::new(),
    }
}

fn of_vm(of: &MoRef, path: &str, value: &Node) -> Vec<String> {
    let mut facts = VmFacts::new(of);
    if path == "guest.net" {
        // The guest's report is shown on the cards, so each of its MAC addresses gets one.
        let mut macs: Vec<_> = value.children().iter().map(|nic| nic.text_at("macAddress")).collect();
        macs.dedup();
        facts.set(DEVICES, Some(&el("val").with_all(macs.iter().map(|mac| el("device").set("macAddress", mac)))));
    }
    facts.set(path, Some(value));
    let vm = &facts.vm;
    let one = |value: &str| vec![format!("{path} {value}")];
    match path {
        "name" => one(&vm.name),
        "config.uuid" => one(&vm.bios_uuid),
        "config.version" => one(&format!("vmx-{:02}", vm.hardware_version)),
        "runtime.powerState" if vm.power == Power::Suspended => one("suspended"),
        "runtime.powerState" => one(&format!("powered{:?}", vm.power)),
        DEVICES => {
            let disks = vm.disks.iter().map(|disk| format!("disk {} {} {}", disk.key, disk.uuid, disk.file));
            disks.chain(vm.nics.iter().map(|nic| format!("nic {}", nic.mac))).collect()
        }
        "guest.net" => {
            vm.nics.iter().flat_map(|nic| nic.addresses.iter().map(|it| format!("guest {} {it}", nic.mac))).collect()
        }
        _ => Vec::new(),
    }
}
