//! Where VMs go: storage policies (PBM), tags and cluster modules (REST), and DRS groups.

mod groups;
mod modules;
mod storage;
mod tags;

pub use tags::check_tag_ids;
