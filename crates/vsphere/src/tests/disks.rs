//! Which disks are ours.

use crate::{Disk, Vm};

fn disk(key: i32, uuid: &str, file: &str, first_class: bool) -> Disk {
    Disk { key, uuid: uuid.into(), file: file.into(), first_class }
}

#[test]
fn foreign_disks_are_those_outside_the_record_or_else_outside_the_home() {
    let mut vm = Vm { home: "[a] web".into(), ..Vm::default() };
    vm.disks = vec![
        disk(1, "attached", "[a] kubevols/pv.vmdk", false),
        disk(2, "volume", "[a] web/pv.vmdk", true),
        disk(3, "boot", "[b] web/web.vmdk", false),
        disk(4, "data", "[a] web/web_1.vmdk", false),
        disk(5, "neighbour", "[a] web-2/web.vmdk", false),
    ];
    let foreign = |vm: &Vm| vm.foreign_disks().iter().map(|disk| disk.key).collect::<Vec<_>>();
    assert_eq!(foreign(&vm), [1, 2, 5]);
    assert_eq!(vm.disk_record(), ["3:boot", "4:data"]);
    vm.recorded_disks = Some(vec!["boot".into(), "neighbour".into()]);
    assert_eq!(foreign(&vm), [1, 2, 4]);
}

#[test]
fn a_record_never_takes_in_a_siblings_disk_or_a_volume() {
    let (home, moved, sibling) = ("[a] web/web.vmdk", "[b] web/web.vmdk", "[a] db/db.vmdk");
    // The record, the files of disks with keys from 1 and one UUID, and the keys of those that are foreign.
    let cases: [(&[&str], &[&str], &[i32]); 10] = [
        (&["1:u"], &[home, sibling], &[2]),
        (&["2:u"], &[sibling, "[c] 5f1e/web.vmdk"], &[1]),
        (&["3:u", "1:other"], &[home], &[1]),
        (&["u"], &["[c] 5f1e/web.vmdk"], &[]),
        (&["u"], &[sibling, home], &[1]),
        (&["u"], &[sibling, moved], &[1]),
        (&["u"], &[moved, home], &[1]),
        (&["u"], &[sibling, "[c] 5f1e/web.vmdk"], &[1, 2]),
        (&["u"], &[home, "[a] web/db.vmdk"], &[1, 2]),
        (&["u", "u"], &[home, "[a] web/web_1.vmdk", sibling], &[3]),
    ];
    for (record, files, expected) in cases {
        let mut vm = Vm {
            home: "[a] web".into(),
            recorded_disks: Some(record.iter().map(ToString::to_string).collect()),
            disks: files.iter().zip(1..).map(|(file, key)| disk(key, "u", file, false)).collect(),
            ..Vm::default()
        };
        let foreign: Vec<i32> = vm.foreign_disks().iter().map(|disk| disk.key).collect();
        assert_eq!(foreign, expected, "{record:?} {files:?}");
        vm.disks.iter_mut().for_each(|disk| disk.first_class = true);
        assert_eq!(vm.foreign_disks().len(), files.len(), "{record:?} {files:?}");
    }
}
