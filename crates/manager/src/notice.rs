//! A setting that was given and has no effect, for the log.

pub const SUPERVISOR: &str = "it belongs to CAPV's supervisor mode";
pub const PROFILER: &str = "there is no Go profiler";

#[derive(Debug)]
pub struct Notice {
    pub setting: String,
    pub why: &'static str,
}
