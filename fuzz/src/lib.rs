//! What must hold for any input to the parsers that we wrote.

use capv_api::names::{V1BETA1, V1BETA2};
use capv_api::{VSphereMachineSpec, admission, conversion, naming};
use serde_json::Value;

/// Panics if the input shows a fault. Otherwise it says whether the parser accepted the input.
pub type Target = fn(&str) -> bool;

pub const TARGETS: [(&str, Target); 4] = [
    ("conversion", convert),
    ("inventory", capv_vsphere::fuzzing::inventory_path),
    ("naming", name),
    ("xml", capv_vsphere::fuzzing::xml),
];

/// A template gives a valid object name, or a short error that names the field.
fn name(template: &str) -> bool {
    let mut spec = VSphereMachineSpec::default();
    spec.naming.template = Some(template.to_owned());
    let names = ["Linux", "Windows"].map(|os| {
        spec.clone.os = Some(os.to_owned());
        naming::vm_name("edge-win-md-0-7c9f-x2k4q", &spec)
    });
    for name in &names {
        match name {
            Ok(name) => {
                let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
                assert!(name.len() <= 63 && name.starts_with(is_plain) && name.ends_with(is_plain), "{name}");
                assert!(name.chars().all(|c| is_plain(c) || "-.".contains(c)), "{name}");
            }
            Err(error) => {
                let message = error.to_string();
                assert!(message.starts_with("spec.naming.template") && message.len() < 4096, "{message}");
            }
        }
    }
    names[0].is_ok()
}

/// Conversion keeps an object's identity whatever else the object holds, and its result can be converted back.
fn convert(text: &str) -> bool {
    let Ok(object) = serde_json::from_str::<Value>(text) else { return false };
    let (there, back) = if object["apiVersion"] == V1BETA1 { (V1BETA2, V1BETA1) } else { (V1BETA1, V1BETA2) };
    let Ok(converted) = conversion::convert(object.clone(), there) else { return false };
    assert_eq!((&converted["apiVersion"], &converted["kind"]), (&there.into(), &object["kind"]));
    for field in ["name", "namespace", "uid", "labels", "finalizers", "ownerReferences"] {
        assert_eq!(converted["metadata"][field], object["metadata"][field], "metadata.{field}");
    }
    let returned = conversion::convert(converted.clone(), back).expect("a converted object must convert back");

    let kind = object["kind"].as_str().unwrap_or_default();
    let (new, old) = if there == V1BETA2 { (&converted, &object) } else { (&returned, &object) };
    for old in [None, Some(old)] {
        if let Err(refusal) = admission::validate(kind, new, old, false) {
            assert!(!refusal.to_string().is_empty());
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A seed that its parser refuses would start the fuzzer far from the code that matters.
    #[test]
    fn every_seed_is_accepted() {
        for (name, target) in TARGETS {
            let seeds = std::fs::read_to_string(format!("{}/inputs/{name}.seeds", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert!(seeds.lines().count() > 2, "{name}");
            for seed in seeds.lines() {
                assert!(target(seed), "{name}: {seed}");
            }
        }
    }
}
