//! The `capv-rs` command: flags, wiring, webhooks, probes and metrics.

mod call;
mod cli;
mod commands;
mod crds;
mod diagnostics;
mod environment;
mod flags;
mod leadership;
mod logging;
mod manager;
mod migration;
mod notice;
mod probes;
mod server;
mod values;
mod webhooks;
mod worker;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use cli::Command;

/// Runs a command line, whose first item is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let outcome = match cli::parse(args).unwrap_or_else(|error| error.exit()) {
        Command::Operation(operation) => return commands::run(&operation),
        Command::Completion(script) => std::io::stdout().write_all(&script).map_err(Into::into),
        Command::Manager { flags, unused } => {
            logging::start(flags.logging_format, flags.v);
            manager::run(&flags, &unused)
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
