//! Plans as tables, and whole restores against a list of objects that has finalizers and a garbage collector.

use capv_api::names::annotation::{DELETION_HELD, ON_DELETE, RESTORING, SAVED_METADATA, STALE_OWNER};
use serde_json::{Value, json};

use super::plan::{Verdict, plan};
use super::stages::{Write, next};
use super::state::{Live, Saved};
use crate::archive::portable::{self, portable};
use crate::archive::testing::{id, object, reference, short};
use crate::archive::{Item, kind};

fn machine(name: &str, address: &str) -> Vec<Item> {
    let of = |kind: &str| format!("{kind}/{name}");
    let claim = format!("{name}-0-0");
    let spec = json!({"address": address, "claimRef": {"name": claim}, "poolRef": reference("Pool/p")});
    let parts = [
        object(&of("Machine")).controlled_by("MachineSet/s"),
        object(&of("VSphereMachine")).controlled_by(&of("Machine")),
        object(&of("VSphereVM")).owned_by(&of("VSphereMachine")).spec(json!({"biosUUID": name})),
        object(&format!("IPAddressClaim/{claim}")).owned_by(&of("VSphereVM")),
        object(&format!("IPAddress/{claim}"))
            .controlled_by(&format!("IPAddressClaim/{claim}"))
            .owned_by("Pool/p")
            .spec(spec),
    ];
    parts.map(|part| part.in_cluster("c").with(json!({"metadata": {"finalizers": ["some"]}}))).into()
}

/// A cluster as its management cluster has it.
fn original() -> Vec<Item> {
    let set = object("MachineSet/s").in_cluster("c").owned_by("Cluster/c").spec(json!({"replicas": 1}));
    [vec![object("Namespace/ns"), object("Pool/p"), object("Cluster/c"), set], machine("a", "192.0.2.1")].concat()
}

fn edit(items: Vec<Item>, name: &str, change: impl Fn(Item) -> Item) -> Vec<Item> {
    items.into_iter().map(|item| if item.id == id(name) { change(item) } else { item }).collect()
}

fn without(items: Vec<Item>, part: &str) -> Vec<Item> {
    items.into_iter().filter(|item| !short(&item.id).contains(part)).collect()
}

/// What applying an export leaves: new UIDs, and references to the old ones.
fn applied(items: Vec<Item>) -> Vec<Item> {
    let renew = |item: Item| item.clone().with(json!({"metadata": {"uid": format!("applied-{}", item.id)}}));
    items.into_iter().map(renew).collect()
}

/// The same, once the garbage collector has been there. An admission policy has kept it from the claim.
fn held() -> Vec<Item> {
    let is_collected = |item: &Item| !item.references().is_empty() && !item.id.is(kind::CLAIM);
    applied(original()).into_iter().map(|item| if is_collected(&item) { item.terminating() } else { item }).collect()
}

fn states(file: &[Item], live: Vec<Item>) -> (Saved, Live) {
    let mut saved = Saved::new(file.iter().map(portable).collect());
    let live = Live { items: live.into_iter().collect(), ..Live::default() };
    saved.extend_from(&live);
    (saved, live)
}

#[test]
fn each_object_gets_its_verdict() {
    use Verdict::*;
    let deleted = |items, name| edit(items, name, Item::terminating);
    let moved = |items| edit(items, "IPAddress/a-0-0", |it| it.spec(json!({"address": "192.0.2.9"})));
    let vm = |items, patch: Value| edit(items, "VSphereVM/a", |it| it.with(patch.clone()));
    let replaced = || [without(original(), "/a"), machine("b", "192.0.2.1")].concat();
    let scaling_down = || deleted(edit(original(), "MachineSet/s", |it| it.spec(json!({"replicas": 0}))), "Machine/a");
    let hold = json!({"metadata": {"annotations": {DELETION_HELD: "uid-VSphereVM/a"}}});
    let noted = json!({"metadata": {"annotations": {STALE_OWNER: "uid-VSphereVM/a"}}});
    let orphan = json!({"metadata": {"ownerReferences": null}});
    for (case, live, name, wanted) in [
        ("nothing there", vec![], "Namespace/ns", Create),
        ("healthy", original(), "VSphereVM/a", Keep),
        ("changed since", vm(original(), json!({"spec": {"numCPUs": 8}})), "VSphereVM/a", Keep),
        ("held", held(), "VSphereVM/a", Replace),
        ("held, and the claim protected", held(), "IPAddressClaim/a-0-0", Repair),
        ("held, without an owner", held(), "Cluster/c", Keep),
        ("not collected yet", applied(original()), "Machine/a", Repair),
        ("its owner is being deleted", deleted(original(), "Machine/a"), "VSphereMachine/a", Repair),
        ("its namespace is being deleted", deleted(original(), "Namespace/ns"), "Pool/p", Replace),
        ("orphaned", vm(original(), orphan), "VSphereVM/a", Repair),
        ("seen with a stale owner", vm(original(), noted), "VSphereVM/a", Repair),
        ("marked as held", vm(original(), hold.clone()), "VSphereVM/a", Repair),
        ("a backup was applied", applied(original().iter().map(portable).collect()), "Machine/a", Repair),
        ("given another address", moved(original()), "IPAddress/a-0-0", Readdress),
        (
            "which the VM uses",
            vm(moved(original()), json!({"status": {"addresses": ["192.0.2.9"]}})),
            "IPAddress/a-0-0",
            Keep,
        ),
        ("which is another VM's", vm(moved(original()), json!({"spec": {"biosUUID": "new"}})), "IPAddress/a-0-0", Keep),
        ("lost", without(original(), "/a"), "Machine/a", Create),
        ("replaced since", replaced(), "Machine/a", Omit),
        ("replaced since", replaced(), "IPAddress/a-0-0", Omit),
        (
            "replaced, but its VSphereVM is left",
            [replaced(), vec![machine("a", "").remove(2)]].concat(),
            "Machine/a",
            Create,
        ),
        ("being scaled away", scaling_down(), "VSphereVM/a", Omit),
        ("being scaled away, but held", vm(scaling_down(), hold), "Machine/a", Replace),
    ] {
        let (saved, live) = states(&original(), live);
        assert_eq!(plan(&saved, &live).verdicts[&id(name)], wanted, "{case}: {name}");
    }
}

#[test]
fn what_cannot_end_well_is_an_obstacle() {
    let taken = [without(original(), "/a"), vec![machine("b", "192.0.2.1").remove(4)]].concat();
    let going = |name| edit(original(), name, Item::terminating);
    for (file, live, obstacle) in [
        (original(), taken, "IPAddress ns/a-0-0 had 192.0.2.1, which the pool has since given to IPAddress ns/b-0-0"),
        (without(original(), "Cluster/"), going("Cluster/c"), "Cluster ns/c is being deleted and is not in the file"),
        (without(original(), "MachineSet/"), going("MachineSet/s"), "MachineSet ns/s is being deleted"),
    ] {
        let (saved, live) = states(&file, live);
        let obstacles = plan(&saved, &live).obstacles;
        assert!(matches!(&obstacles[..], [only] if only.starts_with(obstacle)), "{obstacles:?}");
    }
}

/// Runs a restore for at most this many writes, and returns how many it made.
fn restore(file: &[Item], objects: &mut Vec<Item>, most: usize) -> usize {
    let (mut saved, _) = states(file, objects.clone());
    for count in 0..most {
        let live = Live { items: objects.iter().cloned().collect(), ..Live::default() };
        saved.extend_from(&live);
        let plan = plan(&saved, &live);
        assert_eq!(plan.obstacles, [""; 0]);
        let Some((_, writes)) = next(&plan, &saved, &live) else { return count };
        let is_running = live.items.get(&id("Cluster/c")).is_some_and(|it| !portable::is_paused(it));
        assert!(!is_running || writes[0].item().id.is(kind::CLUSTER), "a write under a running Cluster");
        carry_out(&writes[0], objects);
    }
    most
}

fn carry_out(write: &Write<'_>, objects: &mut Vec<Item>) {
    let uids: Vec<String> = objects.iter().map(|item| item.uid().to_owned()).collect();
    let before = write.item().clone();
    objects.retain(|item| item.id != before.id);
    let after = match write {
        Write::Create(_) => Some(before.clone().with(json!({"metadata": {"uid": format!("new-{}", before.id)}}))),
        Write::Patch(_, patch) => {
            let mut after = before.clone().with(patch.clone());
            let is_new_spec = after.json["spec"] != before.json["spec"];
            after.json["metadata"]["generation"] = (portable::generation(&before) + i64::from(is_new_spec)).into();
            let mut added = after.references().into_iter().filter(|it| !before.references().contains(it));
            assert!(added.all(|it| uids.contains(&it.uid)), "{} was given a stale owner", before.id);
            Some(after)
        }
        Write::Await(_) if before.id.is(kind::NAMESPACE) => None,
        Write::Await(_) | Write::Delete(_) => Some(before.clone().terminating()),
    };
    let is_gone = |item: &Item| item.is_terminating() && item.json["metadata"]["finalizers"].is_null();
    objects.extend(after.filter(|item| !is_gone(item)));
    let is_namespace_going = objects.iter().any(|item| item.id.is(kind::NAMESPACE) && item.is_terminating());
    if !is_namespace_going && objects.iter().all(|item| item.id != before.id) {
        let depends =
            |item: &&Item| !item.is_terminating() && item.references().iter().any(|it| it.uid == before.uid());
        assert_eq!(objects.iter().find(depends).map(|it| &it.id), None, "it would be collected with {}", before.id);
    }
}

/// What must be the same after a restore: each object's spec, annotations and owners, and that those exist.
fn summary(objects: &[Item]) -> Vec<String> {
    let line = |item: &Item| {
        let owner = |uid: &str| objects.iter().find(|it| it.uid() == uid).map(|it| short(&it.id));
        let mut owners: Vec<_> = item.references().iter().map(|it| (owner(&it.uid), it.controller)).collect();
        owners.sort();
        let marks = [ON_DELETE, RESTORING, SAVED_METADATA].map(|name| item.annotation(name));
        let spec = item.json["spec"].as_object().cloned().unwrap_or_default();
        format!("{} {spec:?} {owners:?} {marks:?} {}", item.id, item.is_terminating())
    };
    let mut lines: Vec<_> = objects.iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn a_restore_that_stops_after_any_write_is_finished_by_the_next() {
    let paused = |items| edit(items, "Cluster/c", |it| it.spec(json!({"paused": true})));
    let retained = |items| edit(items, "VSphereMachine/a", |it| it.annotated(ON_DELETE, "retain"));
    let deleted = |items, name| edit(items, name, Item::terminating);
    let rancher = |items| [edit(items, "Cluster/c", |it| it.owned_by("Rancher/r")), vec![object("Rancher/r")]].concat();
    let moved = edit(original(), "IPAddress/a-0-0", |it| it.spec(json!({"address": "192.0.2.9"})));
    let replaced = || [without(original(), "/a"), machine("b", "192.0.2.1")].concat();
    // The MachineSet has made up for the held Machine, whose VM must get its objects back all the same.
    let surplus = |items| [items, machine("b", "192.0.2.2")].concat();
    let stale = |it: Item| {
        it.terminating().with(json!({"metadata": {"ownerReferences": [{"apiVersion": "cluster.x-k8s.io/v1", "kind": "MachineSet", "name": "s", "uid": "old"}]}}))
    };
    let lone_hold = deleted(deleted(edit(original(), "Machine/a", stale), "VSphereMachine/a"), "VSphereVM/a");
    for (case, file, live, wanted) in [
        ("empty", original(), vec![], original()),
        ("the user's pause in the file", paused(original()), vec![], paused(original())),
        ("the user's pause on the live Cluster", original(), paused(held()), paused(original())),
        ("unpaused since", paused(original()), held(), original()),
        ("held, with retain in the file", retained(original()), held(), retained(original())),
        ("held, and the Cluster deleted", original(), deleted(held(), "Cluster/c"), original()),
        ("held, and the namespace deleted", original(), deleted(held(), "Namespace/ns"), original()),
        ("not collected yet", original(), applied(original()), original()),
        (
            "the Cluster has an owner",
            without(rancher(original()), "Rancher/"),
            applied(rancher(original())),
            rancher(original()),
        ),
        ("a backup was applied", original(), applied(original().iter().map(portable).collect()), original()),
        ("the file lacks the claim", without(original(), "IPAddressClaim"), held(), original()),
        ("given another address", original(), moved, original()),
        ("replaced since, and the pool lost", original(), without(replaced(), "Pool/"), replaced()),
        ("held and made up for", original(), surplus(lone_hold), surplus(original())),
    ] {
        let total = restore(&file, &mut live.clone(), 100);
        assert!((1..100).contains(&total), "{case}: {total} writes");
        for stop in 0..=total {
            let mut objects = live.clone();
            restore(&file, &mut objects, stop);
            restore(&file, &mut objects, 100);
            assert_eq!(summary(&objects), summary(&wanted), "{case}, stopped after {stop} writes");
        }
    }
}

#[test]
fn a_healthy_cluster_is_not_written_to() {
    assert_eq!(restore(&original(), &mut original(), 100), 0);
}

#[test]
fn a_replaced_object_keeps_what_the_file_lacks_except_a_destroy() {
    for (value, kept) in [("retain", Some("retain")), ("retian", Some("retian")), ("destroy", None)] {
        let mut objects = edit(held(), "VSphereVM/a", |it| it.annotated(ON_DELETE, value));
        restore(&without(original(), "VSphereMachine/"), &mut objects, 100);
        let wanted =
            edit(original(), "VSphereVM/a", |it| it.with(json!({"metadata": {"annotations": {ON_DELETE: kept}}})));
        assert_eq!(summary(&objects), summary(&wanted), "{value}");
    }
}
