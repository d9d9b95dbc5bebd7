//! The log: its form, its level, and whose lines reach it.

use std::sync::atomic::{AtomicU32, Ordering};

use tracing::{Level, Metadata};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

static VERBOSITY: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Sends the log, panics included, to standard error.
pub fn start(format: Format, verbosity: u32) {
    set_verbosity(verbosity);
    let filter = filter_fn(|line: &Metadata| wanted(line.target(), *line.level(), VERBOSITY.load(Ordering::Relaxed)));
    let subscriber = tracing_subscriber::registry().with(filter);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    match format {
        Format::Text => subscriber.with(lines).init(),
        Format::Json => subscriber.with(lines.json().flatten_event(true).with_span_list(false)).init(),
    }
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// Changes `--v` while running.
pub fn set_verbosity(verbosity: u32) {
    VERBOSITY.store(verbosity, Ordering::Relaxed);
    tracing::callsite::rebuild_interest_cache();
}

/// Libraries stay silent at every level: kube warns with the whole body of an answer that it cannot decode, which may
/// be a Secret. Their errors reach the log through our own lines.
fn wanted(target: &str, level: Level, verbosity: u32) -> bool {
    let finest = match verbosity {
        0..=3 => Level::INFO,
        4 => Level::DEBUG,
        _ => Level::TRACE,
    };
    target.starts_with("capv_") && level <= finest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbosity_opens_our_levels_and_never_a_librarys() {
        assert!(wanted("capv_runtime::leader", Level::INFO, 0));
        assert!(!wanted("capv_runtime::leader", Level::DEBUG, 3));
        assert!(wanted("capv_rs", Level::DEBUG, 4));
        assert!(!wanted("capv_rs", Level::TRACE, 4));
        assert!(wanted("capv_vsphere", Level::TRACE, 5));
        assert!(!wanted("kube_client::client", Level::WARN, 10));
    }
}
