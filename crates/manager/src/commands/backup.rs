//! `capv-rs backup`: writes the objects to standard output, and everything else to standard error.

use std::io::Write;

use anyhow::{Context, Result};
use capv_commands::backup::{self, Subject};
use serde_json::Value;

use super::manifests::LARGEST_MIB;
use super::{Connection, counted, progress, say};
use crate::values;

const HEADER: &str = "\
# A backup by capv-rs. It holds passwords and the clusters' keys.
# Restore it with `capv-rs restore -f`. After `kubectl apply -f`, each Cluster stays paused until you unpause it.
";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The name of a Cluster [default: all of the namespace]
    cluster: Option<String>,
    #[command(flatten)]
    connection: Connection,
    /// Where the provider is installed
    #[arg(long, default_value = "capv-system", value_name = "NAMESPACE", value_parser = values::namespace)]
    provider_namespace: String,
}

pub async fn run(Arguments { cluster, connection, provider_namespace }: &Arguments) -> Result<()> {
    let config = connection.cluster()?;
    let namespace = connection.namespace(Some(&config));
    let subject = Subject { namespace, cluster: cluster.clone(), provider_namespace: provider_namespace.clone() };
    let mut backup = backup::run(config, &subject, &progress).await?;
    let text = render(&backup.objects)?;
    if text.len() as u64 > LARGEST_MIB << 20 {
        backup.warnings.push(format!(
            "restore reads files of up to {LARGEST_MIB} MiB: split this one at lines of `---`, and give it all the parts"
        ));
    }
    progress("");
    let mut stdout = std::io::stdout();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).context("the backup is incomplete")?;
    backup.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    say(&format!("Saved {} of {}.", counted(backup.objects.len(), "object"), counted(backup.clusters, "cluster")));
    Ok(())
}

/// Every string is quoted, because kubectl reads YAML 1.1, in which many more words are numbers or booleans.
fn render(objects: &[Value]) -> Result<String> {
    let mut text = HEADER.to_owned();
    for object in objects {
        text += "---\n";
        text += &serde_saphyr::to_string_with_options(object, serde_saphyr::ser_options! { quote_all: true })?;
    }
    Ok(text)
}
