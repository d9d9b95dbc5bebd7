//! Random draws. They come from the thread's generator, which a run seeds and the provider shares.

use std::ops::RangeInclusive;
use std::time::Duration;

use uuid::Uuid;

/// True this many times in a thousand.
pub fn per_mille(rate: u32) -> bool {
    rate > 0 && fastrand::u32(..1000) < rate
}

pub fn millis(range: RangeInclusive<u64>) -> Duration {
    Duration::from_millis(fastrand::u64(range))
}

pub fn uuid() -> Uuid {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid()
}
