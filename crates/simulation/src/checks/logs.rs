//! Takes the provider's log and any panic into the run on this thread, and checks them.

use std::io;
use std::sync::Once;

use tracing::{Subscriber, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::api::CONFLICT;
use crate::fixture::PASSWORD;
use crate::trace::{self, MOST_PASSES, note};
use crate::violation::{Circumstance, Invariant};

/// Installs the logger and the panic hook, once for the process. Outside a run, panics are reported as usual.
pub fn capture() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing_subscriber::fmt()
            .without_time()
            .with_target(false)
            .with_writer(|| LogLine)
            .finish()
            .with(Passes)
            .init();
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| match trace::is_running() {
            true => trace::violate(Invariant::NoPanic, &[], panic.to_string().replace('\n', " ")),
            false => usual(panic),
        }));
    });
}

/// Counts the passes by their spans. One that wakes itself and calls nobody would otherwise stop the virtual clock.
struct Passes;

impl<S: Subscriber> Layer<S> for Passes {
    fn on_new_span(&self, span: &span::Attributes<'_>, _: &span::Id, _: Context<'_, S>) {
        if span.metadata().name() == "reconcile" && trace::count_pass() {
            trace::violate(Invariant::NoBusyLoop, &[], format!("pass {MOST_PASSES} is of {}", span.values()));
        }
    }
}

/// The logger writes each line whole.
struct LogLine;

impl io::Write for LogLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        let line = line.trim();
        note!("log", "{line}");
        if line.contains(CONFLICT) {
            trace::violate(Invariant::NoLoggedConflict, &[], line.to_owned());
        }
        if line.contains("no longer looking for a VM") {
            let machine = line.split_once(" vm=\"").and_then(|(_, rest)| rest.split('"').next());
            machine.inspect(|machine| trace::remark(machine, Circumstance::Abandoned));
        }
        if line.contains(PASSWORD) {
            trace::violate(Invariant::PasswordKept, &[], line.to_owned());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
