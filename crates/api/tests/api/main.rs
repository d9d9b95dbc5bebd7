//! Tests of the public interface, in one binary so that it is linked once.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod admission;
mod conversion;
mod crds;
mod generate;
mod naming;
mod properties;
mod quantity;
mod types;

use capv_api::names::{V1BETA1, V1BETA2};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn samples_v1beta1() -> Vec<Value> {
    serde_saphyr::from_multiple(include_str!("../samples/objects-v1beta1.yaml")).unwrap()
}

fn samples_v1beta2() -> Vec<Value> {
    serde_saphyr::from_multiple(include_str!("../samples/objects-v1beta2.yaml")).unwrap()
}

fn v1beta1(kind: &str, body: Value) -> Value {
    merged(json!({"apiVersion": V1BETA1, "kind": kind, "metadata": {"name": "a", "namespace": "ns"}}), &body)
}

fn v1beta2(kind: &str, body: Value) -> Value {
    merged(v1beta1(kind, body), &json!({"apiVersion": V1BETA2}))
}

/// A valid machine spec with `patch` merged in.
fn machine_spec(patch: Value) -> Value {
    merged(json!({"template": "ubuntu", "network": {"devices": []}}), &patch)
}

/// A JSON merge patch: null removes a field.
fn merged(mut base: Value, patch: &Value) -> Value {
    let (Some(fields), Some(patches)) = (base.as_object_mut(), patch.as_object()) else { return patch.clone() };
    for (name, patch) in patches {
        let old = fields.remove(name).unwrap_or_default();
        if !patch.is_null() {
            fields.insert(name.clone(), merged(old, patch));
        }
    }
    base
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
