//! How long each phase of making a machine takes. It is kept in memory until the write of the providerID carries it
//! to the VSphereMachine, so it costs no write, and a machine that two managers made in turn has no record.

use std::collections::HashMap;

use capv_api::{Time, VSphereVM};
use capv_runtime::{Key, Object, clock};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::metrics::Metrics;

/// In order. Each begins where the one before it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// From the VSphereVM's creation until the clone that succeeds is started.
    Queue,
    Clone,
    /// Until the VM has its addresses and settings, and its power-on is started.
    Address,
    /// Until the guest reports an address.
    Boot,
    /// Until the Node has the providerID.
    Join,
}

const NAMES: [&str; 5] = ["queue", "clone", "address", "boot", "join"];

/// The value of the annotation, in seconds. The Node's age tells the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub queue: f64,
    pub clone: f64,
    pub address: f64,
    pub boot: f64,
    pub booted_at: Time,
}

/// The machines that this process is making, by the key of their VSphereVM.
pub struct Phases {
    metrics: Metrics,
    running: Mutex<HashMap<Key, Progress>>,
}

struct Progress {
    server: String,
    /// When the current phase began.
    since: Timestamp,
    /// Of the phases that have ended.
    seconds: Vec<f64>,
}

impl Phases {
    pub fn new(metrics: Metrics) -> Self {
        Self { metrics, running: Mutex::default() }
    }

    /// A clone has been started.
    pub fn begin(&self, object: &VSphereVM, server: &str) {
        let since = object.metadata.creation_timestamp.as_ref().map_or_else(clock::now, |created| created.0);
        self.running.lock().insert(object.key(), Progress { server: server.to_owned(), since, seconds: Vec::new() });
        self.end(&object.key(), Phase::Queue);
    }

    /// Does nothing unless `phase` is the current one.
    pub fn end(&self, vm: &Key, phase: Phase) {
        let mut running = self.running.lock();
        let Some(progress) = running.get_mut(vm).filter(|it| it.seconds.len() == phase as usize) else { return };
        let now = clock::now();
        progress.seconds.push(now.duration_since(progress.since).as_millis().max(0) as f64 / 1000.0);
        progress.since = now;
        // A clone that fails goes back to the queue, which is therefore counted only once one has succeeded.
        let first = match phase {
            Phase::Queue => return,
            Phase::Clone => Phase::Queue,
            phase => phase,
        };
        for (name, seconds) in NAMES.iter().zip(&progress.seconds).skip(first as usize) {
            self.metrics.phase(&progress.server, name, *seconds);
        }
        if phase == Phase::Join {
            running.remove(vm);
        }
    }

    /// The [`Record`] of a VM that has booted, as JSON.
    pub fn annotation(&self, vm: &Key) -> Option<String> {
        let running = self.running.lock();
        let progress = running.get(vm)?;
        let [queue, clone, address, boot] = progress.seconds[..] else { return None };
        let booted_at = crate::status::conditions::whole_seconds(progress.since);
        serde_json::to_string(&Record { queue, clone, address, boot, booted_at }).ok()
    }

    pub fn forget(&self, vm: &Key) {
        self.running.lock().remove(vm);
    }
}

#[cfg(test)]
mod tests {
    use prometheus_client::encoding::text::encode;
    use prometheus_client::registry::Registry;
    use serde_json::json;

    use super::*;
    use crate::testing::vm;

    #[test]
    fn each_phase_counts_once_whatever_is_repeated() {
        let (mut registry, object) = (Registry::default(), vm("a", json!({})));
        let (phases, key) = (Phases::new(Metrics::register(&mut registry)), object.key());
        phases.end(&key, Phase::Boot);
        (0..2).for_each(|_| phases.begin(&object, "vc"));
        for phase in [Phase::Clone, Phase::Address, Phase::Address] {
            phases.end(&key, phase);
            assert_eq!(phases.annotation(&key), None);
        }
        phases.end(&key, Phase::Boot);
        assert!(serde_json::from_str::<Record>(&phases.annotation(&key).unwrap()).is_ok());
        [Phase::Join, Phase::Boot, Phase::Join].into_iter().for_each(|phase| phases.end(&key, phase));

        let mut text = String::new();
        encode(&mut text, &registry).unwrap();
        for name in NAMES {
            let count = format!("capv_provisioning_phase_seconds_count{{server=\"vc\",phase=\"{name}\"}} 1\n");
            assert!(text.contains(&count), "{text}");
        }
    }
}
