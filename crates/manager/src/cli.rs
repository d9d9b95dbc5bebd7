//! Turns a command line, written as Go's pflag would accept it, into the command to run.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches, Subcommand};
use clap_complete::Shell;

use crate::commands::Operation;
use crate::flags::{Flags, unused};
use crate::notice::Notice;

const COMPLETION: &str = "completion";

/// What the process was asked to do.
#[derive(Debug)]
pub enum Command {
    /// No subcommand.
    Manager {
        flags: Box<Flags>,
        unused: Vec<Notice>,
    },
    Operation(Operation),
    /// Print this completion script.
    Completion(Vec<u8>),
}

fn definition() -> clap::Command {
    Operation::augment_subcommands(Flags::augment_args(clap::Command::new("capv-rs")))
        .subcommand(
            clap::Command::new(COMPLETION)
                .about("Print the script that completes these commands in a shell")
                .arg(clap::Arg::new("shell").required(true).value_parser(clap::value_parser!(Shell))),
        )
        .version(env!("CARGO_PKG_VERSION"))
        .about("A Cluster API infrastructure provider for vSphere. With no command it runs the controller manager, with CAPV's flags.")
        .after_help(
            "Durations are written as in Go (90s, 1h30m). `_` in a flag's name equals `-`.\n\
             Environment: POD_NAMESPACE (the manager's namespace), POD_NAME, KUBECONFIG, HTTPS_PROXY, NO_PROXY.",
        )
        .args(unused::arguments())
        .args_override_self(true)
        .args_conflicts_with_subcommands(true)
        .mut_args(|arg| {
            let takes_value = arg.get_action().takes_values();
            arg.allow_negative_numbers(takes_value)
        })
}

pub fn parse(args: impl IntoIterator<Item = OsString>) -> Result<Command, clap::Error> {
    let mut definition = definition();
    let matches = definition.try_get_matches_from_mut(args.into_iter().map(with_dashes))?;
    if let Some(shell) = matches.subcommand_matches(COMPLETION).and_then(|it| it.get_one::<Shell>("shell")) {
        let mut script = Vec::new();
        clap_complete::generate(*shell, &mut definition, "capv-rs", &mut script);
        return Ok(Command::Completion(script));
    }
    if matches.subcommand().is_some() {
        return Operation::from_arg_matches(&matches).map(Command::Operation);
    }
    let flags = Flags::from_arg_matches(&matches)?;
    flags.check().map_err(|problem| definition.error(ErrorKind::ValueValidation, problem))?;
    let unused = unused::notices(&matches, &flags);
    Ok(Command::Manager { flags: Box::new(flags), unused })
}

/// `--sync_period=a_b` becomes `--sync-period=a_b`.
fn with_dashes(arg: OsString) -> OsString {
    match arg.to_str() {
        Some(text) if text.starts_with("--") => {
            let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
            (name.replace('_', "-") + value).into()
        }
        _ => arg,
    }
}

#[cfg(test)]
mod tests;
