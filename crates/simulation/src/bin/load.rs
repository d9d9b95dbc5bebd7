//! `make load`: what a large fleet costs at real latencies, on the models and a virtual clock.

use std::io::{self, Write};
use std::num::NonZero;
use std::process::ExitCode;
use std::time::Duration;

use capv_simulation::load::{self, Cost, Size};
use clap::{Parser, Subcommand};

/// Measures the reconcilers against models with real latencies.
#[derive(Parser)]
#[command(name = "load")]
struct Options {
    #[command(subcommand)]
    scenario: Scenario,
}

#[derive(Subcommand)]
enum Scenario {
    /// Creates the machines at once, leaves them alone, and deletes them.
    Life {
        #[arg(long, default_value = "10000")]
        machines: NonZero<usize>,
        #[arg(long, default_value = "5")]
        vcenters: NonZero<usize>,
        /// The seconds between two changes of a guest's network interfaces; 0 means never.
        #[arg(long, default_value_t = 30)]
        churn: u64,
    },
    /// Creates machines on a datastore that is full for five minutes.
    FullDatastore {
        #[arg(long, default_value = "50")]
        machines: NonZero<usize>,
    },
    /// Connects to a workload cluster that has many Nodes.
    Nodes {
        #[arg(long, default_value_t = 1000)]
        nodes: usize,
    },
}

fn main() -> ExitCode {
    match report(Options::parse().scenario).and_then(|text| writeln!(io::stdout(), "{text}")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("load: {error}");
            ExitCode::FAILURE
        }
    }
}

fn report(scenario: Scenario) -> io::Result<String> {
    Ok(match scenario {
        Scenario::Life { machines, vcenters, churn } => {
            let pod_churn = (churn > 0).then(|| Duration::from_secs(churn));
            let life = load::life(Size { machines: machines.get(), vcenters: vcenters.get(), pod_churn })?;
            let (count, times_floor) = (machines.get() as f64, life.create.time.div_duration_f64(life.floor));
            format!(
                "create: {:.0?}, {times_floor:.3} times the floor; per machine {}\n\
                 idle: per minute {}\n\
                 delete: {:.0?}; per machine {}",
                life.create.time,
                share(life.create, count),
                share(life.idle, life.idle.time.as_secs_f64() / 60.0),
                life.delete.time,
                share(life.delete, count),
            )
        }
        Scenario::FullDatastore { machines } => {
            let found = load::full_datastore(machines.get(), Duration::from_secs(300))?;
            format!(
                "at most {} clones a minute; all go on {:.0?} after the cure",
                found.clones_per_minute, found.recovery
            )
        }
        Scenario::Nodes { nodes } => format!("listed in {} calls", load::node_list_calls(nodes)?),
    })
}

fn share(cost: Cost, among: f64) -> String {
    let [calls, writes, reads] = [cost.vcenter_calls, cost.writes, cost.reads].map(|count| count as f64 / among);
    format!("{calls:.1} vCenter calls, {writes:.1} writes, {reads:.1} reads")
}
