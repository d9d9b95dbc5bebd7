//! `capv-rs restore`: prints the plan to standard output, and its progress to standard error.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use capv_commands::check::is_encrypted;
use capv_commands::restore::{Document, Restore, Stage, Step, Verdict};

use super::{Connection, counted, manifests, print, progress, say};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Backups or exports in YAML or JSON, folders of them, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// Print the plan and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Arguments { files, dry_run, connection }: &Arguments) -> Result<()> {
    let documents = read(files)?;
    let config = connection.cluster()?;
    let namespace = connection.namespace(Some(&config));
    progress("Reading the live objects");
    let mut restore = Restore::prepare(config, documents, &namespace).await?;
    // Somebody who takes the flag for a way to make a copy must not restore over the original.
    if let Some(cluster) = restore.clusters().find(|it| connection.namespace.is_some() && it.namespace != namespace) {
        bail!("the file has {cluster}, and --namespace {namespace} does not move it; leave the flag out");
    }
    print(&render(&restore))?;
    restore.plan().warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    restore.check()?;
    let outcome = if *dry_run {
        "Dry run: nothing was changed."
    } else if restore.is_complete() {
        "Nothing to do."
    } else {
        let current = Cell::new(None);
        let result = restore.run(&|step| show(&step, &current)).await;
        result.context("the restore is unfinished, and its Clusters stay paused until you run it again")?;
        "Restored."
    };
    let paused = restore.plan().left_paused.iter();
    print(&paused.fold(outcome.to_owned(), |text, cluster| {
        format!("{text}\n{cluster} stays paused, as it was. To start it, set its spec.paused to false.")
    }))
}

fn read(files: &[PathBuf]) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in files {
        let manifests = manifests::read(path)?;
        // A failed backup leaves an empty file.
        ensure!(!manifests.is_empty(), "there are no objects in {}", path.display());
        for manifest in manifests {
            let place = format!("{}:{}", manifest.file, manifest.line_of(""));
            ensure!(!is_encrypted(&manifest.object), "{place}: this is encrypted with SOPS; decrypt it first");
            documents.push(Document { place, object: manifest.object });
        }
    }
    Ok(documents)
}

/// The word for a verdict, and the reason for it.
fn describe(verdict: Verdict) -> (&'static str, &'static str) {
    match verdict {
        Verdict::Create => ("create", ""),
        Verdict::Replace => ("replace", " (it is being deleted)"),
        Verdict::Readdress => ("replace", " (it has another address than its VM)"),
        Verdict::Repair => ("repair", " (its owner references and marks)"),
        Verdict::Keep => ("keep", ""),
        Verdict::Omit => ("omit", " (the cluster has replaced this machine, or scaled down)"),
    }
}

fn render(restore: &Restore) -> String {
    let (mut text, mut counts) = (String::new(), BTreeMap::<_, usize>::new());
    for (id, verdict) in restore.verdicts() {
        let (word, reason) = describe(verdict);
        *counts.entry(word).or_default() += 1;
        if verdict != Verdict::Keep {
            text += &format!("{word:<8}{id}{reason}\n");
        }
    }
    let counts: Vec<_> = counts.iter().map(|(word, count)| format!("{count} to {word}")).collect();
    format!("{text}Plan: {}.", counts.join(", "))
}

/// A line for each stage, and on a terminal a count below it.
fn show(Step { stage, object, done, total }: &Step<'_>, current: &Cell<Option<Stage>>) {
    if current.replace(Some(*stage)) != Some(*stage) {
        let (clusters, objects) = (counted(*total, "cluster"), counted(*total, "object"));
        say(&match stage {
            Stage::Pause => format!("Pausing {clusters}"),
            Stage::Detach => format!("Taking stale owner references off {objects}"),
            Stage::Remove => format!("Removing {objects}, and leaving every VM as it is"),
            Stage::Create => format!("Creating {objects}"),
            Stage::Link => format!("Setting the owners of {objects}"),
            Stage::Unpause => format!("Ending the restore of {clusters}"),
        });
    }
    progress(&format!("{done}/{total} {object}"));
}
