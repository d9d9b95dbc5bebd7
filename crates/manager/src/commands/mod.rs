//! The operator's commands, `audit` and `check`. They change nothing.

mod audit;
mod check;
mod manifests;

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
    Audit(Common),
    /// Check manifests, or the live objects, against the schema, the admission rules and vCenter
    Check(check::Arguments),
}

#[derive(Debug, clap::Args)]
pub struct Common {
    /// The kubeconfig of the management cluster [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long)]
    context: Option<String>,
    /// The namespace [default: the context's]
    #[arg(short, long, value_parser = values::namespace)]
    namespace: Option<String>,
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

impl Common {
    async fn cluster(&self) -> Result<kube::Config> {
        crate::environment::cluster_in(self.kubeconfig.as_deref(), self.context.clone()).await
    }

    fn namespace(&self, cluster: Option<&kube::Config>) -> String {
        let named = self.namespace.clone().filter(|name| !name.is_empty());
        named.or(cluster.map(|config| config.default_namespace.clone())).unwrap_or_else(|| "default".to_owned())
    }

    fn scope(&self, cluster: Option<&kube::Config>) -> Scope {
        Scope {
            namespace: (!self.all_namespaces).then(|| self.namespace(cluster)),
            provider_namespace: self.provider_namespace.clone(),
            credentials_file: self.credentials_file.clone(),
            allow_unverified: self.allow_unverified_tls,
        }
    }

    fn print(&self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        progress("");
        let text = match self.output {
            Output::Json => serde_json::to_string_pretty(json)?,
            // Names come from files and from vCenter, and must not steer the terminal.
            Output::Text => text().replace(|it: char| it.is_control() && it != '\n', "\u{fffd}"),
        };
        match writeln!(std::io::stdout(), "{text}") {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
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

/// Exits with 0 if nothing was found, 1 if something was, and 2 if the command could not look.
pub fn run(operation: &Operation) -> ExitCode {
    let work = async {
        match operation {
            Operation::Audit(common) => audit::run(common).await,
            Operation::Check(arguments) => check::run(arguments).await,
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(work)) {
        Ok(findings) => ExitCode::from(u8::from(findings > 0)),
        Err(error) => {
            progress("");
            let _nowhere_else_to_say_it = writeln!(std::io::stderr(), "error: {error:#}");
            ExitCode::from(2)
        }
    }
}
