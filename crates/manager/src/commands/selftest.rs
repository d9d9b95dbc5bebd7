//! `capv-rs selftest`: asks, runs the test, and prints its table.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use capv_commands::Scope;
use capv_commands::selftest::{self, Options, Report, Step};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{counted, manifests, print, progress, say};
use crate::values;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A cluster's manifests, with its login Secret: a file, a folder, or - for standard input; may be repeated
    #[arg(short, long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Create the VM without asking
    #[arg(short, long)]
    yes: bool,
    /// A free address for the VM, such as 192.0.2.10/24 [default: DHCP]
    #[arg(long, value_name = "CIDR")]
    address: Option<ipnet::IpNet>,
    /// How long each step may take
    #[arg(long, default_value = "10m", value_parser = values::duration)]
    timeout: Duration,
    /// The account of a cluster without an identityRef
    #[arg(long, value_name = "FILE")]
    credentials_file: Option<PathBuf>,
    /// Log in to a vCenter that neither a thumbprint nor a CA vouches for, as CAPV does
    #[arg(long)]
    allow_unverified_tls: bool,
}

/// Returns the number of steps that failed.
pub async fn run(arguments: &Arguments) -> Result<usize> {
    let files = arguments.files.iter().map(|path| manifests::read(path)).collect::<Result<Vec<_>>>()?;
    let objects = files.into_iter().flatten().map(|manifest| manifest.object).collect();
    let scope = Scope {
        namespace: None,
        provider_namespace: "capv-system".to_owned(),
        credentials_file: arguments.credentials_file.clone(),
        allow_unverified: arguments.allow_unverified_tls,
    };
    let interrupted = CancellationToken::new();
    // Until there is something to clean up, a signal ends the process as usual.
    let confirm = |plan: &str| {
        say(plan);
        (arguments.yes || is_confirmed()) && catch_signals(&interrupted).is_ok()
    };
    let options = Options {
        address: arguments.address.map(|address| address.to_string()),
        timeout: arguments.timeout,
        confirm: &confirm,
        interrupted: interrupted.clone(),
        progress: &progress,
    };
    let report = selftest::run(objects, "default", &scope, &options).await.map_err(anyhow::Error::msg)?;
    let failures = report.steps.iter().filter(|step| step.problem.is_some()).count();
    print(&render(&report, failures))?;
    Ok(failures)
}

fn is_confirmed() -> bool {
    say("Go on? [y/N]");
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// The first signal ends the test, and a second one the process.
fn catch_signals(interrupted: &CancellationToken) -> std::io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, interrupted) = (signal(kind)?, interrupted.clone());
        tokio::spawn(async move {
            signals.recv().await;
            say("Destroying the VM first. Interrupt again to leave it behind.");
            interrupted.cancel();
            signals.recv().await;
            std::process::exit(2);
        });
    }
    Ok(())
}

/// A Markdown table.
fn render(Report { vcenter_version, steps }: &Report, failures: usize) -> String {
    let width = steps.iter().map(|step| step.name.len()).max().unwrap_or_default();
    let mut text = format!("capv-rs {} on vCenter {vcenter_version}\n\n", env!("CARGO_PKG_VERSION"));
    text += &format!("| {:width$} |  Seconds | Result |\n|-{:-<width$}-|---------:|--------|\n", "Step", "");
    for Step { name, seconds, problem } in steps {
        let result = problem.as_ref().map_or("ok".to_owned(), |it| format!("FAILED: {}", it.replace(['|', '\n'], " ")));
        text += &format!("| {name:width$} | {seconds:8.1} | {result:6} |\n");
    }
    text + &format!("\n{} failed.", counted(failures, "step"))
}
