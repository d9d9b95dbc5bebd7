//! `capv-rs audit`: prints each cluster as a tree.

use anyhow::Result;
use capv_commands::audit::{self, Audit, Entry};
use termtree::Tree;

use super::{Common, counted, progress};

/// Returns the number of findings.
pub async fn run(common: &Common) -> Result<usize> {
    let config = common.connection.cluster()?;
    let scope = common.scope(Some(&config));
    let audit = audit::run(&config, &scope, &progress).await?;
    common.print(&audit, || render(&audit, scope.namespace.as_deref()))?;
    Ok(audit.findings())
}

fn tree(entry: &Entry) -> Tree<String> {
    let detail = if entry.detail.is_empty() { String::new() } else { format!(" ({})", entry.detail) };
    let findings: String = entry.findings.iter().map(|finding| format!("\n✗ {finding}")).collect();
    let label = format!("{} {}{detail}{findings}", entry.kind, entry.name);
    Tree::new(label).with_multiline(true).with_leaves(entry.children.iter().map(tree))
}

fn verdict(action: &str, obstacles: &[String]) -> String {
    let listed: String = obstacles.iter().map(|obstacle| format!("  ✗ {obstacle}\n")).collect();
    if obstacles.is_empty() { format!("Safe to {action}.\n") } else { format!("Not safe to {action}:\n{listed}") }
}

fn render(audit: &Audit, namespace: Option<&str>) -> String {
    let mut text = String::new();
    for cluster in &audit.clusters {
        text += &format!(
            "{}{}{}\n",
            tree(&cluster.graph),
            verdict("move", &cluster.move_obstacles),
            verdict("back up", &cluster.backup_obstacles)
        );
    }
    if !audit.unattached.is_empty() {
        text += &format!("{}\n", Tree::new("In no cluster".to_owned()).with_leaves(audit.unattached.iter().map(tree)));
    }
    let place = namespace.map_or("every namespace".to_owned(), |namespace| format!("namespace {namespace}"));
    text + &format!(
        "{} in {place}, {}.",
        counted(audit.clusters.len(), "cluster"),
        counted(audit.findings(), "finding")
    )
}
