//! Whatever govmomi's finder resolves, we resolve to the same object.

use std::collections::{BTreeMap, BTreeSet};

use capv_vsphere::Kind::{self, *};
use serde_json::json;

use crate::bed::*;

/// An inventory with nesting, twins, names that repeat a part of their path, and odd characters.
fn odd_inventory() -> Bed {
    let bed = Bed::new(&["-rich"]);
    for path in ["vm/ubuntu", "team/vm/team/deep", "team/50%25 [old]", "a%2fb/é *", "team/a/x%2fy"] {
        bed.control("AddTemplate", json!([format!("/DC0/vm/odd/{path}")]));
    }
    bed.control("AddTemplate", json!(["/DC0/vm/vm/inner"]));
    bed.control("AddFolder", json!(["/DC0/host/odd"]));
    bed.control("AddDatastore", json!(["/DC0/datastore/tier 1/ds (a)"]));
    bed.control("AddResourcePool", json!(["/DC0/host/DC0_C0/Resources/Resources"]));
    bed.control("AddPortGroup", json!(["/DC0", "10.0.0.0%2f24"]));
    bed
}

/// Every tail of a path, and the usual variations of each.
fn spellings(path: &str) -> Vec<String> {
    let elements: Vec<_> = path.split('/').skip(1).collect();
    let tails = (0..elements.len()).map(|skipped| &elements[skipped..]);
    let variations = tails.flat_map(|tail| {
        let (text, starred) = (tail.join("/"), [&["*"], &tail[1..]].concat().join("/"));
        [format!("./{text}"), format!("/{text}"), format!("{text}/"), starred, text]
    });
    variations.collect()
}

#[tokio::test]
async fn whatever_govmomi_resolves_we_resolve_to_the_same_object() {
    let bed = odd_inventory();
    let session = bed.session(USER).await;
    let paths: BTreeMap<String, String> = serde_json::from_value(bed.ask("IDs")).unwrap();
    let (mut resolved, mut differences) = (0, Vec::new());
    for kind in [Datacenter, VirtualMachine, Folder, ResourcePool, Datastore, Network, ComputeCluster] {
        let own = session.paths(kind).await.unwrap();
        let texts: BTreeSet<_> = own.iter().flat_map(|path| spellings(path)).collect();
        let theirs = bed.control("FindAsGovmomi", json!([format!("{kind:?}"), "DC0", texts]));
        // govmomi also finds what no clone can use, such as a switch for a network.
        let usable: BTreeSet<_> = own.iter().filter_map(|path| paths.get(path)).collect();
        for (text, id) in texts.iter().zip(theirs.as_array().unwrap().iter().map(crate::bed::text)) {
            if usable.contains(&id) {
                resolved += 1;
                let ours = session.lookup(kind, "DC0", text, "field").await.map(|moref| moref.id);
                differences
                    .extend((ours.as_ref() != Ok(&id)).then(|| format!("{kind:?} {text:?}: {id}, not {ours:?}")));
            }
        }
    }
    assert!(differences.is_empty() && resolved > 300, "of {resolved}:\n{}", differences.join("\n"));
}

#[tokio::test]
async fn a_name_works_as_vcenters_client_shows_it() {
    let bed = odd_inventory();
    let session = bed.session(USER).await;
    let cases: [(Kind, _, _); 5] = [
        (VirtualMachine, "50% [old]", "/DC0/vm/odd/team/50%25 [old]"),
        (VirtualMachine, "odd/team/50% [old]", "/DC0/vm/odd/team/50%25 [old]"),
        (VirtualMachine, "x/y", "/DC0/vm/odd/team/a/x%2fy"),
        (Folder, "a/b", "/DC0/vm/odd/a%2fb"),
        // Its twin is a folder for hosts.
        (Folder, "odd", "/DC0/vm/odd"),
    ];
    for (kind, text, path) in cases {
        assert_eq!(session.lookup(kind, "DC0", text, "f").await.map(|moref| moref.id), Ok(bed.id_of(path)), "{text}");
    }
}

#[tokio::test]
async fn a_twin_that_the_pools_hosts_cannot_reach_makes_nothing_ambiguous() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    bed.control("AddDatastore", json!(["/DC0/datastore/LocalDS_9"]));
    bed.control("Unmount", json!([CLUSTER, bed.id_of("/DC0/datastore/LocalDS_9")]));
    bed.control("AddPortGroup", json!(["/DC0", "DC0_DVPG9"]));
    bed.control("Unmount", json!([CLUSTER, bed.id_of("/DC0/network/DC0_DVPG9")]));
    let mut request = request("web-0");
    (request.datastore, request.nics[0].network_name) = ("LocalDS_?".into(), "DC0_DVPG?".into());
    let vm = bed.actual(&clone(&session, &request).await);
    assert_eq!(vm["nics"][0]["network"], "DC0_DVPG0");
    assert!(text(&vm["disks"][0]["file"]).starts_with("[LocalDS_0]"), "{vm}");
}
