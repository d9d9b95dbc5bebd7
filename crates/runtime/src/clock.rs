//! The time of day. Intervals and deadlines use tokio's clock instead.

use std::cell::Cell;

use jiff::Timestamp;

thread_local! {
    static SOURCE: Cell<fn() -> Timestamp> = const { Cell::new(Timestamp::now) };
}

pub fn now() -> Timestamp {
    SOURCE.get()()
}

/// Replaces the system clock on this thread, as `tokio::time::pause` replaces tokio's.
pub fn set_source(source: fn() -> Timestamp) {
    SOURCE.set(source);
}
