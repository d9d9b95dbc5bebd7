//! Which of a VM's disks are ours to destroy with it.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Disk, Vm};

/// The `extraConfig` key that lists the disks we created, joined by commas.
///
/// An entry is the disk's device key, a colon and its [`Disk::identity`]. Version 2.0 wrote the identity alone.
pub const DISKS_KEY: &str = "capv-rs.disks";

impl Disk {
    /// Its UUID, which survives snapshots and moves, or failing that its file. Linked clones share their template's.
    pub fn identity(&self) -> String {
        if self.uuid.is_empty() { BASE64_STANDARD.encode(&self.file) } else { self.uuid.clone() }
    }

    fn entry(&self) -> String {
        format!("{}:{}", self.key, self.identity())
    }
}

impl Vm {
    /// The disks that we did not create, which must be detached before the VM is destroyed.
    ///
    /// First-class disks always are. Without a record, so are all but the boot disk outside the VM's own directory.
    pub fn foreign_disks(&self) -> Vec<&Disk> {
        self.disks.iter().filter(|disk| !self.owns(disk)).collect()
    }

    /// The record to write for a new VM: an entry for each disk that is not foreign.
    pub fn disk_record(&self) -> Vec<String> {
        self.disks.iter().filter(|disk| self.owns(disk)).map(Disk::entry).collect()
    }

    fn owns(&self, disk: &Disk) -> bool {
        match &self.recorded_disks {
            _ if disk.first_class => false,
            Some(record) => record.contains(&disk.entry()) || self.is_recorded_without_key(disk, record),
            None => self.is_at_home(disk) || self.boot_disk() == Some(disk),
        }
    }

    /// If more disks have an identity than the record has entries for, some are a sibling's, and only their directories
    /// can tell which. Where even those do not, none is ours.
    fn is_recorded_without_key(&self, disk: &Disk, record: &[String]) -> bool {
        let identity = disk.identity();
        let entries = record.iter().filter(|entry| **entry == identity).count();
        let mut alike: Vec<&Disk> = self.disks.iter().filter(|other| other.identity() == identity).collect();
        for is_closer in [Self::is_in_namesake_of_home, Self::is_at_home] {
            if alike.len() > entries {
                alike.retain(|other| is_closer(self, other));
            }
        }
        alike.len() <= entries && alike.contains(&disk)
    }

    fn boot_disk(&self) -> Option<&Disk> {
        self.plain_disks().find(|disk| self.is_in_namesake_of_home(disk)).or_else(|| self.plain_disks().next())
    }

    fn plain_disks(&self) -> impl Iterator<Item = &Disk> {
        self.disks.iter().filter(|disk| !disk.first_class)
    }

    fn is_at_home(&self, disk: &Disk) -> bool {
        directory(&disk.file) == self.home
    }

    /// A disk that was moved to another datastore lands in a directory of the same name.
    fn is_in_namesake_of_home(&self, disk: &Disk) -> bool {
        let name = |directory: &str| directory.split_once(']').map(|(_, name)| name.trim().to_owned());
        name(directory(&disk.file)) == name(&self.home)
    }
}

pub(super) fn directory(file: &str) -> &str {
    match file.rsplit_once('/') {
        Some((directory, _)) => directory,
        None => file.find(']').map_or("", |end| &file[..=end]),
    }
}
