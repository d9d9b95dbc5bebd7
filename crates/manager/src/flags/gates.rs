//! `--feature-gates`: the gates of every CAPV release since v1.16, of which one has an effect.

use crate::notice::SUPERVISOR;
use crate::values::{boolean, items};

const ANTI_AFFINITY: &str = "NodeAntiAffinity";
const ALL_ALPHA: &str = "AllAlpha";
const QUEUE: &str = "there is one work queue, with backoff for each object";

/// Each gate, and why it has no effect if it has none. CAPV v1.16 passes supervisor gates in either mode.
pub const GATES: &[(&str, Option<&str>)] = &[
    (ANTI_AFFINITY, None),
    (ALL_ALPHA, None),
    ("AllBeta", Some(QUEUE)),
    ("PriorityQueue", Some(QUEUE)),
    ("ReconcilerRateLimiting", Some(QUEUE)),
    ("ClusterNetworkProvider", Some(SUPERVISOR)),
    ("IPv6DualStack", Some(SUPERVISOR)),
    ("InfrastructurePolicies", Some(SUPERVISOR)),
    ("MultiNetworks", Some(SUPERVISOR)),
    ("NamespaceScopedZones", Some(SUPERVISOR)),
    ("NodeAutoPlacement", Some(SUPERVISOR)),
    ("VLANSubinterface", Some(SUPERVISOR)),
];

/// What one occurrence of the flag sets.
#[derive(Clone, Debug)]
pub struct Choices(Vec<(&'static str, bool)>);

pub fn parse(text: &str) -> Result<Choices, String> {
    let choice = |item: &str| {
        let (name, value) = item.split_once('=').ok_or_else(|| format!("expected {item}=true or {item}=false"))?;
        let Some((gate, _)) = GATES.iter().find(|(gate, _)| *gate == name.trim()) else {
            let known: Vec<_> = GATES.iter().map(|(gate, _)| *gate).collect();
            return Err(format!("unknown gate {name}; the gates are {}", known.join(", ")));
        };
        Ok((*gate, boolean(value.trim()).map_err(|problem| format!("{gate}: {problem}"))?))
    };
    items(text).map(choice).collect::<Result<_, _>>().map(Choices)
}

/// The last value given to a gate.
pub fn chosen(all: &[Choices], gate: &str) -> Option<bool> {
    all.iter().flat_map(|choices| &choices.0).rfind(|(name, _)| *name == gate).map(|(_, on)| *on)
}

pub fn anti_affinity(all: &[Choices]) -> bool {
    chosen(all, ANTI_AFFINITY).or(chosen(all, ALL_ALPHA)).unwrap_or(false)
}
