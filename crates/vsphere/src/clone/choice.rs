//! Which of the usable hosts and datastores a VM goes to. No I/O.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use super::Siblings;
use crate::{MoRef, server::Load};

#[derive(Clone, Debug)]
pub struct Datastore {
    pub moref: MoRef,
    /// In bytes.
    pub free: i64,
    /// Its place among Storage DRS's recommendations.
    pub rank: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub moref: MoRef,
    pub name: String,
    pub datastores: Vec<MoRef>,
    pub used_mib: i64,
    pub memory_mib: i64,
    pub used_mhz: i64,
    pub cpu_mhz: i64,
}

/// The host with the fewest siblings, and of those the one with the least load.
pub fn host<'a>(hosts: &'a [Host], siblings: &Siblings, booked: &[Arc<Load>]) -> Option<&'a Host> {
    hosts.iter().min_by_key(|host| {
        let coming = || booked.iter().filter(|load| load.host.as_ref() == Some(&host.moref));
        let there = siblings.hosts.iter().filter(|(_, its)| **its == host.name).map(|(vm, _)| vm);
        let related = coming().filter(|load| !load.group.is_empty() && load.group == siblings.group);
        let used_mib = coming().map(|load| load.memory_mib).fold(host.used_mib, i64::saturating_add);
        let (memory, cpu) = (share(used_mib, host.memory_mib), share(host.used_mhz, host.cpu_mhz));
        (there.chain(related.map(|load| &load.vm)).collect::<BTreeSet<_>>().len(), memory.max(cpu), memory)
    })
}

/// In millionths.
fn share(used: i64, whole: i64) -> i64 {
    used.saturating_mul(1_000_000) / whole.max(1)
}

/// Of those that the host reaches, Storage DRS's first choice, or else the one with the most room.
pub fn datastore<'a>(all: &'a [Datastore], host: Option<&Host>, booked: &[Arc<Load>]) -> Option<&'a Datastore> {
    let reached = all.iter().filter(|it| host.is_none_or(|host| host.datastores.contains(&it.moref)));
    reached.min_by_key(|it| {
        let coming = booked.iter().filter(|load| load.datastore == it.moref).map(|load| load.bytes);
        (it.rank.unwrap_or(usize::MAX), Reverse(coming.fold(it.free, i64::saturating_sub)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moref(id: &str) -> MoRef {
        MoRef::new("Entity", id)
    }

    #[test]
    fn a_host_is_chosen_by_siblings_and_then_by_load() {
        let idle = |name: &str, used_mib, used_mhz| Host {
            moref: moref(name),
            name: name.into(),
            used_mib,
            memory_mib: 100,
            used_mhz,
            cpu_mhz: 100,
            ..Host::default()
        };
        let hosts = [idle("a", 30, 0), idle("b", 10, 0), idle("c", 0, 50)];
        let coming = |vm: &str, group: &str, to, memory_mib| {
            Arc::new(Load { vm: vm.into(), group: group.into(), host: Some(moref(to)), memory_mib, ..Load::default() })
        };
        for (running, booked, expected) in [
            (vec![], vec![], "b"),
            (vec![], vec![coming("x", "other", "b", 5)], "b"),
            (vec![], vec![coming("x", "other", "b", 25)], "a"),
            (vec![], vec![coming("x", "ours", "b", 1)], "a"),
            (vec![("x", "b")], vec![coming("y", "ours", "a", 1)], "c"),
            (vec![("x", "b"), ("y", "a"), ("z", "c")], vec![coming("x", "ours", "b", 1)], "b"),
        ] {
            let hosts_of = running.iter().map(|(vm, host)| (vm.to_string(), host.to_string()));
            let siblings = Siblings { group: "ours".into(), hosts: hosts_of.collect() };
            assert_eq!(host(&hosts, &siblings, &booked).unwrap().name, expected, "{running:?} {booked:?}");
        }
    }

    #[test]
    fn a_datastore_is_chosen_by_recommendation_and_then_by_room() {
        let all = |ranks: [Option<usize>; 3]| {
            let each = [("a", 100), ("b", 90), ("c", 10)].into_iter().zip(ranks);
            each.map(|((id, free), rank)| Datastore { moref: moref(id), free, rank }).collect::<Vec<_>>()
        };
        let coming = [Arc::new(Load { datastore: moref("a"), bytes: 20, ..Load::default() })];
        let host = Host { datastores: vec![moref("b"), moref("c")], ..Host::default() };
        for (ranks, host, booked, expected) in [
            ([None; 3], None, &[][..], "a"),
            ([None; 3], None, &coming[..], "b"),
            ([None; 3], Some(&host), &[], "b"),
            ([Some(1), None, Some(0)], None, &[], "c"),
            ([Some(0), None, Some(1)], Some(&host), &[], "c"),
        ] {
            assert_eq!(datastore(&all(ranks), host, booked).unwrap().moref.id, expected, "{ranks:?}");
        }
    }
}
