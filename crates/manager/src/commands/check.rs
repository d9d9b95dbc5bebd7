//! `capv-rs check`: prints each finding with its file, line and field.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use capv_commands::check::{self, Code, Finding, Options, Provider, Severity};
use serde::Serialize;

use super::manifests::{self, Manifest};
use super::{Common, counted, progress};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// YAML or JSON files, folders of them at any depth, or - for standard input [default: the live objects]
    #[arg(short, long = "filename", value_name = "FILE", num_args = 1..)]
    files: Vec<PathBuf>,
    /// Check the files on their own: ask neither a cluster nor vCenter
    #[arg(long, requires = "files")]
    offline: bool,
    /// Also report what would behave differently after a swap to this provider
    #[arg(long, value_enum, value_name = "PROVIDER")]
    swap_to: Option<SwapTo>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SwapTo {
    Capv,
    CapvRs,
}

#[derive(Serialize)]
struct Located<'a> {
    file: Option<&'a str>,
    line: Option<u64>,
    #[serde(flatten)]
    finding: &'a Finding,
}

#[derive(Serialize)]
struct Report<'a> {
    objects: usize,
    findings: Vec<Located<'a>>,
}

/// Returns the number of errors and warnings.
pub async fn run(arguments: &Arguments) -> Result<usize> {
    let Arguments { files, offline, swap_to, common } = arguments;
    let mut manifests: Vec<Manifest> =
        files.iter().map(|path| manifests::read(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    // A failed export leaves an empty file, which must not pass for a clean one.
    ensure!(files.is_empty() || !manifests.is_empty(), "there are no objects in {}", files[0].display());
    // Manifests are often checked before there is a management cluster.
    let optional = !files.is_empty()
        && common.connection.kubeconfig.is_none()
        && common.connection.context.is_none()
        && !crate::environment::has_cluster();
    let config = if *offline || optional { None } else { Some(common.connection.cluster()?) };
    let (scope, namespace) = (common.scope(config.as_ref()), common.connection.namespace(config.as_ref()));
    let kube = config.map(capv_commands::connect).transpose()?;
    let objects = match &kube {
        Some(kube) if files.is_empty() => {
            scope.expect_namespace(kube).await?;
            check::live_objects(kube, &scope).await?
        }
        _ => manifests.iter_mut().map(|manifest| manifest.object.take()).collect(),
    };
    let count = objects.len();
    let options = Options {
        namespace: &namespace,
        kube: kube.as_ref(),
        scope: &scope,
        are_live: files.is_empty(),
        asks_vcenter: !offline,
        swap_to: swap_to.map(|to| match to {
            SwapTo::Capv => Provider::Capv,
            SwapTo::CapvRs => Provider::CapvRs,
        }),
        progress: &progress,
    };
    let findings = check::run(objects, &options).await;
    let findings = findings.context("the management cluster cannot be read (--offline checks files without it)")?;

    let located = findings.iter().map(|finding| {
        let manifest = finding.index.and_then(|index| manifests.get(index));
        Located {
            file: manifest.map(|it| it.file.as_str()),
            line: manifest.map(|it| it.line_of(&finding.field)),
            finding,
        }
    });
    let mut report = Report { objects: count, findings: located.collect() };
    report.findings.sort_by_key(|it| (it.finding.index, it.line));
    common.print(&report, || render(&report))?;
    ensure!(
        findings.iter().all(|it| it.code != Code::Unreachable),
        "vCenter did not answer, so the check is incomplete"
    );
    Ok(findings.iter().filter(|finding| finding.severity != Severity::Note).count())
}

fn render(report: &Report<'_>) -> String {
    let mut text = String::new();
    for Located { file, line, finding: Finding { severity, object, field, message, .. } } in &report.findings {
        let place = file.zip(*line).map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
        let about: String = [object, field].iter().filter(|it| !it.is_empty()).map(|it| format!("{it}: ")).collect();
        text += &format!("{place}{}: {about}{message}\n", format!("{severity:?}").to_lowercase());
    }
    let count = |severity| report.findings.iter().filter(|it| it.finding.severity == severity).count();
    let (errors, warnings) = (counted(count(Severity::Error), "error"), counted(count(Severity::Warning), "warning"));
    text + &format!("{} read: {errors}, {warnings}.", counted(report.objects, "object"))
}
