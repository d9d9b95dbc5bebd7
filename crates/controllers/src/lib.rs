//! The reconcilers of capv-rs.
