//! The custom resources of capv-rs.
