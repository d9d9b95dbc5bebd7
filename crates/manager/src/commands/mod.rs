//! The operator's commands: their flags, and how they print.

mod audit;
mod backup;
mod check;
mod manifests;
mod restore;
mod selftest;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use capv_commands::Scope;
use serde::Serialize;

use crate::values;

#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    /// Show each cluster's objects, VMs and Nodes, what is wrong with them, and whether a move or backup is safe
    Audit(audit::Arguments),
    /// Check manifests, or the live objects, against the schema, the admission rules and vCenter
    Check(check::Arguments),
    /// Write all that a cluster needs to standard output, in a form that is safe to apply
    Backup(backup::Arguments),
    /// Bring back the objects of a backup or an export, also over live or held ones, without touching a VM
    Restore(restore::Arguments),
    /// Take one throwaway VM through its life on your vCenter, and check what capv-rs assumes of that
    Selftest(selftest::Arguments),
}

#[derive(Debug, clap::Args)]
struct Connection {
    /// The kubeconfig of the management cluster [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long)]
    context: Option<String>,
    /// The namespace [default: the context's]
    #[arg(short, long, value_parser = values::namespace)]
    namespace: Option<String>,
}

#[derive(Debug, clap::Args)]
struct Common {
    #[command(flatten)]
    connection: Connection,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Where the provider is installed
    #[arg(long, default_value = "capv-system", value_name = "NAMESPACE", value_parser = values::namespace)]
    provider_namespace: String,
    /// The account of clusters without an identityRef [default: the manager's Secret]
    #[arg(long, value_name = "FILE")]
    credentials_file: Option<PathBuf>,
    /// Log in to a vCenter that neither a thumbprint nor a CA vouches for, as CAPV does
    #[arg(long)]
    allow_unverified_tls: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

impl Connection {
    fn cluster(&self) -> Result<kube::Config> {
        crate::environment::cluster_in(self.kubeconfig.as_deref(), self.context.as_deref())
    }

    fn namespace(&self, cluster: Option<&kube::Config>) -> String {
        let named = self.namespace.clone().filter(|name| !name.is_empty());
        named.or(cluster.map(|config| config.default_namespace.clone())).unwrap_or_else(|| "default".to_owned())
    }
}

impl Common {
    fn scope(&self, cluster: Option<&kube::Config>) -> Scope {
        Scope {
            namespace: (!self.all_namespaces).then(|| self.connection.namespace(cluster)),
            provider_namespace: self.provider_namespace.clone(),
            credentials_file: self.credentials_file.clone(),
            allow_unverified: self.allow_unverified_tls,
        }
    }

    fn print(&self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        match self.output {
            Output::Json => write_line(&serde_json::to_string_pretty(json)?),
            Output::Text => print(&text()),
        }
    }
}

/// Names come from files and from vCenter, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|it: char| it.is_control() && it != '\n', "\u{fffd}")
}

fn print(text: &str) -> Result<()> {
    write_line(&printable(text))
}

fn write_line(text: &str) -> Result<()> {
    progress("");
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// A line on standard error that stays.
fn say(text: &str) {
    progress("");
    let _nowhere_else_to_say_it = writeln!(std::io::stderr(), "{}", printable(text));
}

/// One line on a terminal, which each step overwrites.
fn progress(step: &str) {
    let mut stderr = std::io::stderr();
    if stderr.is_terminal() {
        let step: String = step.chars().filter(|it| !it.is_control()).take(78).collect();
        let _only_a_courtesy = write!(stderr, "\r\x1b[2K{step}");
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Exits with 0 if nothing was found, 1 if something was, and 2 if the command failed.
pub fn run(operation: &Operation) -> ExitCode {
    let work = async {
        match operation {
            Operation::Audit(arguments) => audit::run(arguments).await,
            Operation::Check(arguments) => check::run(arguments).await,
            Operation::Selftest(arguments) => selftest::run(arguments).await,
            Operation::Backup(arguments) => backup::run(arguments).await.map(|()| 0),
            Operation::Restore(arguments) => restore::run(arguments).await.map(|()| 0),
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(work)) {
        Ok(findings) => ExitCode::from(u8::from(findings > 0)),
        Err(error) => {
            say(&format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
