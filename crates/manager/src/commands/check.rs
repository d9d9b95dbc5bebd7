//! `capv-rs check`: prints each finding with its file, line and field.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use capv_commands::check::{self, Finding, Severity};
use serde::Serialize;

use super::manifests::{self, Manifest};
use super::{Common, counted, progress};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A YAML or JSON file, a folder of them, or - for standard input; may be repeated [default: the live objects]
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check the files on their own: ask neither a cluster nor vCenter
    #[arg(long, requires = "files")]
    offline: bool,
    #[command(flatten)]
    common: Common,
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
    let Arguments { files, offline, common } = arguments;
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
        Some(kube) if files.is_empty() => check::live_objects(kube, &scope).await?,
        _ => manifests.iter_mut().map(|manifest| manifest.object.take()).collect(),
    };
    let count = objects.len();
    let findings = check::run(objects, &namespace, kube.as_ref(), &scope, !offline, &progress).await;
    let findings = findings.context("the management cluster cannot be read (--offline checks files without it)")?;

    let located = findings.iter().map(|finding| {
        let manifest = manifests.get(finding.index);
        Located {
            file: manifest.map(|it| it.file.as_str()),
            line: manifest.map(|it| it.line_of(&finding.field)),
            finding,
        }
    });
    let mut report = Report { objects: count, findings: located.collect() };
    report.findings.sort_by_key(|it| (it.finding.index, it.line));
    common.print(&report, || render(&report))?;
    Ok(findings.iter().filter(|finding| finding.severity != Severity::Note).count())
}

fn render(report: &Report<'_>) -> String {
    let mut text = String::new();
    for Located { file, line, finding: Finding { severity, object, field, message, .. } } in &report.findings {
        let place = file.zip(*line).map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
        let field = if field.is_empty() { String::new() } else { format!("{field}: ") };
        text += &format!("{place}{}: {object}: {field}{message}\n", format!("{severity:?}").to_lowercase());
    }
    let count = |severity| report.findings.iter().filter(|it| it.finding.severity == severity).count();
    let (errors, warnings) = (counted(count(Severity::Error), "error"), counted(count(Severity::Warning), "warning"));
    text + &format!("{} read: {errors}, {warnings}.", counted(report.objects, "object"))
}
