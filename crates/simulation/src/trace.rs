//! The record of the run on this thread: its clock, its trace, and the first promise that was broken.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use jiff::Timestamp;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::violation::{Circumstance, Invariant, Violation};

/// Every run starts at 2030-01-01T00:00:00Z.
const EPOCH: Timestamp = Timestamp::constant(1_893_456_000, 0);

/// Several times what the busiest schedule needs.
pub const MOST_PASSES: u32 = 20_000;

thread_local! {
    static RECORD: RefCell<Option<Record>> = const { RefCell::new(None) };
}

struct Record {
    start: Instant,
    /// `None` in a run that keeps no trace, which is much faster.
    text: Option<String>,
    /// Each with the machine or the namespace that it concerns.
    circumstances: BTreeSet<(String, Circumstance)>,
    /// `None` if there is no limit.
    passes_left: Option<u32>,
    violation: Option<Violation>,
    ended: CancellationToken,
}

/// Starts a record. The token is cancelled when the run is to end early.
pub fn begin(traced: bool) -> CancellationToken {
    let ended = CancellationToken::new();
    let text = traced.then(String::new);
    let (start, circumstances) = (Instant::now(), BTreeSet::new());
    RECORD.set(Some(Record {
        start,
        text,
        circumstances,
        passes_left: Some(MOST_PASSES),
        violation: None,
        ended: ended.clone(),
    }));
    ended
}

/// Ends the record, and returns its violation and its trace.
pub fn end() -> (Option<Violation>, String) {
    RECORD.take().map(|record| (record.violation, record.text.unwrap_or_default())).unwrap_or_default()
}

pub fn is_running() -> bool {
    RECORD.with_borrow(Option::is_some)
}

pub fn is_kept() -> bool {
    RECORD.with_borrow(|record| record.as_ref().is_some_and(|record| record.text.is_some()))
}

/// Counts a pass of a reconciler, and returns whether it is the last that the run may have.
pub fn count_pass() -> bool {
    RECORD.with_borrow_mut(|record| {
        record.as_mut().is_some_and(|record| {
            record.passes_left = record.passes_left.and_then(|left| left.checked_sub(1));
            record.passes_left == Some(0)
        })
    })
}

pub fn allow_any_number_of_passes() {
    RECORD.with_borrow_mut(|record| record.iter_mut().for_each(|record| record.passes_left = None));
}

/// The simulated time of day.
pub fn now() -> Timestamp {
    EPOCH + RECORD.with_borrow(|record| record.as_ref().map(|record| record.start.elapsed())).unwrap_or_default()
}

/// Adds a line to the trace. The arguments are evaluated only if one is kept, so they must not draw a random number.
macro_rules! note {
    ($who:expr, $($what:tt)+) => {
        if $crate::trace::is_kept() {
            $crate::trace::write(&$who, format_args!($($what)+));
        }
    };
}
pub(crate) use note;

pub fn write(who: &dyn Display, what: fmt::Arguments<'_>) {
    let (who, what) = (who.to_string(), what.to_string());
    RECORD.with_borrow_mut(|record| {
        if let Some(Record { start, text: Some(text), violation: None, .. }) = record {
            let _a_string_cannot_fail = writeln!(text, "{:9.3}  {who:<16} {what}", start.elapsed().as_secs_f64());
        }
    });
}

/// Records something that has happened to a machine, or to a whole namespace.
pub fn remark(subject: &str, circumstance: Circumstance) {
    let entry = (subject.to_owned(), circumstance);
    if RECORD.with_borrow_mut(|record| record.as_mut().is_some_and(|record| record.circumstances.insert(entry))) {
        note!("circumstance", "{subject}: {circumstance:?}");
    }
}

pub fn has_happened(subjects: &[&str], circumstance: Circumstance) -> bool {
    circumstances(subjects).contains(&circumstance)
}

/// What has happened to any of these machines and namespaces.
fn circumstances(subjects: &[&str]) -> BTreeSet<Circumstance> {
    RECORD.with_borrow(|record| {
        let all = record.iter().flat_map(|record| &record.circumstances);
        all.filter(|(subject, _)| subjects.contains(&subject.as_str())).map(|(_, it)| *it).collect()
    })
}

/// Describes a broken promise about these machines and namespaces.
pub fn violation(invariant: Invariant, subjects: &[&str], account: String) -> Violation {
    Violation { invariant, account, circumstances: circumstances(subjects) }
}

/// Reports a broken promise, which ends the run.
pub fn violate(invariant: Invariant, subjects: &[&str], account: String) {
    report(violation(invariant, subjects, account));
}

/// Ends the run without a violation, since no promise holds from here on.
pub fn stop(why: &str) {
    note!("STOP", "{why}");
    RECORD.with_borrow(|record| record.as_ref().map(|record| record.ended.clone())).inspect(|token| token.cancel());
}

pub fn report(violation: Violation) {
    note!("VIOLATION", "{violation}");
    let ended = RECORD.with_borrow_mut(|record| {
        let record = record.as_mut()?;
        record.violation.get_or_insert(violation);
        Some(record.ended.clone())
    });
    ended.inspect(|token| token.cancel());
}
