//! Tests without a server. The replies here are written after VMware's API reference, in vCenter's own style.

mod captures;
mod decoding;
mod disks;
mod metadata;
mod text;

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
