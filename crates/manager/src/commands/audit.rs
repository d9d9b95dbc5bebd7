//! `capv-rs audit`: prints each cluster as a tree.

use anyhow::{Result, ensure};
use capv_commands::audit::{self, Audit, Code, Entry, Facts, Finding, PhaseSeconds, VmFacts};
use termtree::Tree;

use super::{Common, counted, progress};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The name of one Cluster [default: all of them]
    cluster: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// Returns the number of findings.
pub async fn run(Arguments { cluster, common }: &Arguments) -> Result<usize> {
    let config = common.connection.cluster()?;
    let scope = common.scope(Some(&config));
    let audit = audit::run(&config, &scope, cluster.as_deref(), &progress).await?;
    common.print(&audit, || render(&audit, scope.namespace.as_deref()))?;
    let findings = audit.findings();
    ensure!(
        findings.iter().all(|it| it.code != Code::Unreachable),
        "vCenter did not answer, so the audit is incomplete"
    );
    Ok(findings.len())
}

fn tree(entry: &Entry) -> Tree<String> {
    let facts = match &entry.facts {
        None => String::new(),
        Some(Facts::Cluster { server: fact } | Facts::Address { address: fact }) => format!(" ({fact})"),
        Some(Facts::Machine { reason, phase_seconds }) => {
            reason.iter().map(|reason| format!(" ({reason})")).chain(phase_seconds.iter().map(phases)).collect()
        }
        Some(Facts::Vm(facts)) => vm(facts),
    };
    let findings: String = entry.findings.iter().map(|finding| format!("\n✗ {}", finding.message)).collect();
    let label = format!("{} {}{facts}{findings}", entry.kind, entry.name);
    Tree::new(label).with_multiline(true).with_leaves(entry.children.iter().map(tree))
}

fn phases(PhaseSeconds { queue, clone, address, boot, join }: &PhaseSeconds) -> String {
    let join = join.map(|join| format!(", join {join:.0} s")).unwrap_or_default();
    format!("\ntook: queue {queue:.0} s, clone {clone:.0} s, address {address:.0} s, boot {boot:.0} s{join}")
}

fn vm(vm: &VmFacts) -> String {
    let addresses: String = vm.addresses.iter().map(|address| format!(", {address}")).collect();
    let mut text = format!(" ({}, {}{addresses})", vm.id, vm.power);
    if let Some((cpus, memory)) = vm.cpus.zip(vm.memory_mib) {
        let disks: Vec<_> = vm.disks_gib.iter().map(u64::to_string).collect();
        text += &format!("\nsize: {cpus} CPUs, {memory} MiB of memory, {} GiB of disk", disks.join(" + "));
    }
    let datastores = Some(vm.datastores.join(", ")).filter(|all| !all.is_empty());
    for (name, value) in
        [("host", &vm.host), ("pool", &vm.resource_pool), ("folder", &vm.folder), ("datastore", &datastores)]
    {
        text.extend(value.iter().map(|value| format!("\n{name}: {value}")));
    }
    text
}

fn verdict(action: &str, obstacles: &[Finding]) -> String {
    let listed: String = obstacles.iter().map(|obstacle| format!("  ✗ {}\n", obstacle.message)).collect();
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
        counted(audit.findings().len(), "finding")
    )
}
