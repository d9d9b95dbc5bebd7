//! Plays the scenarios of e2e/tests/conformance on the models. A Go test plays the same files on the real parts.

use std::io;

use serde::Deserialize;

use crate::api::{Kind, Object, text};
use crate::fixture::{self, NAMESPACE, SET};
use crate::run::{Outcome, simulate};
use crate::schedule::{Setup, Step};
use crate::world::World;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub stages: Vec<Stage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    steps: Vec<Step>,
    /// All that there is once the steps have had their effect, in any order.
    pub state: Vec<String>,
}

impl Scenario {
    /// Returns the state after each stage, sorted.
    pub fn play(&self, seed: u64) -> io::Result<(Vec<Vec<String>>, Outcome)> {
        let mut states = Vec::new();
        let outcome = simulate(seed, true, async {
            let mut world = World::new(Setup::CALM);
            world.begin();
            world.come_to_rest().await;
            for stage in &self.stages {
                for step in &stage.steps {
                    world.take(step).await;
                }
                world.come_to_rest().await;
                states.push(state(&world));
            }
        })?;
        Ok((states, outcome))
    }
}

fn state(world: &World) -> Vec<String> {
    let mut lines: Vec<_> = world.site.api.lock().all().filter_map(|object| describe(object)).collect();
    let nodes = world.common.workloads[NAMESPACE].lock().list(Kind::Node);
    lines.extend(nodes.iter().map(|node| format!("Node {}", plain(node.name()))));
    lines.extend(world.common.ledger.lock().existing().map(|vm| {
        let address = vm.address.as_deref().filter(|_| vm.is_on).unwrap_or("off");
        format!("VM {} {address}", plain(&vm.machine))
    }));
    lines.sort();
    lines
}

/// The kind and the name; `of` and the owners' kinds; and the words that apply.
fn describe(object: &Object) -> Option<String> {
    let finalizer = fixture::our_finalizer(object);
    let is_core = matches!(object.kind, Kind::Cluster | Kind::MachineSet | Kind::Machine | Kind::IPAddress);
    if finalizer.is_none() && !is_core {
        return None;
    }
    let mut words = vec![object.kind.name().to_owned(), plain(object.name())];
    let owners = object.metadata.owner_references.iter();
    words.extend(
        owners.map(|it| format!("of-{}{}", it.kind, if it.api_version.ends_with("v1beta1") { "(old)" } else { "" })),
    );
    let facts = [
        (finalizer.is_some_and(|it| !object.has_finalizer(it)), "unprotected"),
        (object.is_terminating(), "deleting"),
        (object.kind == Kind::Machine && !object.status["nodeRef"].is_null(), "joined"),
        (object.kind == Kind::IPAddress, text(&object.spec["address"])),
        (!is_core && object.is_true("Paused"), "paused"),
        (object.kind == Kind::VSphereMachine, object.reason("VirtualMachineProvisioned")),
    ];
    words.extend(
        facts.iter().filter(|(applies, word)| *applies && !word.is_empty()).map(|(_, word)| (*word).to_owned()),
    );
    Some(words.join(" "))
}

/// A name without what a MachineSet adds at random.
fn plain(name: &str) -> String {
    if name.len() > SET.len() && name.starts_with(SET) { format!("{SET}-*") } else { name.to_owned() }
}
