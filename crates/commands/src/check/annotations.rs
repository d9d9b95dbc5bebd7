//! Our annotations and labels, wherever a manifest puts them: a misspelt one would silently do nothing. No I/O.

use capv_api::names::annotation::{
    self, CREATE_FOLDERS, CUSTOM_ATTRIBUTES, ERASE_BOOTSTRAP_DATA, NO_GUEST_TOOLS, ON_DELETE, REMOTE_ZONES, TAGS,
};
use capv_api::names::{OUR_PREFIX, label};
use capv_api::{VSphereCluster, near_miss};
use capv_controllers::reconcilers::shared::delete_policy::{DeletePolicy, parse};
use capv_controllers::reconcilers::vm::attributes::parse_attributes;
use capv_controllers::reconcilers::vm::options::parse_tags;
use capv_runtime::Object;
use serde_json::Value;

use super::finding::{Code, Finding};
use super::subject::{Subject, at, items, text};

const METADATA: [&str; 5] = [
    "metadata",
    "spec.template.metadata",
    "spec.machineTemplate.metadata",
    "spec.topology.controlPlane.metadata",
    "spec.controlPlane.metadata",
];
const POOLS: [&str; 2] = ["spec.topology.workers.machineDeployments", "spec.workers.machineDeployments"];

/// The field, name and value of each entry. `sort` is `annotations` or `labels`.
pub fn entries<'a>(subject: &'a Subject, sort: &str) -> Vec<(String, &'a str, &'a Value)> {
    let mut places: Vec<_> = METADATA.iter().map(|path| (path.to_string(), at(&subject.value, path))).collect();
    for path in POOLS {
        let pools = items(at(&subject.value, path)).iter().enumerate();
        places.extend(pools.map(|(index, pool)| (format!("{path}[{index}].metadata"), &pool["metadata"])));
    }
    let mut found = Vec::new();
    for (path, metadata) in places {
        let all = metadata[sort].as_object().into_iter().flatten();
        found.extend(all.map(|(name, value)| (format!("{path}.{sort}.{name}"), name.as_str(), value)));
    }
    found
}

/// The value that a machine or template has for an annotation, or else its VSphereCluster.
pub fn asked<'a>(subject: &'a Subject, infra: Option<&'a VSphereCluster>, name: &str) -> Option<&'a str> {
    let own = entries(subject, "annotations").into_iter().find(|(_, its, _)| *its == name);
    own.map(|(.., value)| text(value)).or_else(|| infra?.annotation(name))
}

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (sort, known, others) in
        [("annotations", annotation::OURS, label::OURS), ("labels", label::OURS, annotation::OURS)]
    {
        for (field, name, value) in entries(subject, sort) {
            if known.contains(&name) {
                findings.extend(
                    wrong_values(name, value).into_iter().map(|it| subject.finding(Code::InvalidValue, &field, it)),
                );
            } else if others.contains(&name) {
                findings.push(subject.finding(
                    Code::UnknownAnnotation,
                    &field,
                    format!("has no effect among the {sort}"),
                ));
            } else if let Some(hint) = misspelling(name, known) {
                findings.push(subject.finding(
                    Code::UnknownAnnotation,
                    &field,
                    format!("is not known to capv-rs{hint}"),
                ));
            }
        }
    }
    findings
}

/// `None` if the name is somebody else's.
fn misspelling(name: &str, known: &[&'static str]) -> Option<String> {
    let (prefix, word) = name.rsplit_once('/')?;
    let words = || known.iter().filter_map(|known| known.strip_prefix(OUR_PREFIX));
    let meant = near_miss(word, words());
    let first = prefix.split('.').next().unwrap_or_default();
    let is_near = near_miss(first, ["capv-rs"]).is_some() || ["capv", "infrastructure"].contains(&first);
    (first.eq_ignore_ascii_case("capv-rs") || is_near && meant == Some(word))
        .then(|| meant.map(|meant| format!("; did you mean \"{OUR_PREFIX}{meant}\"?")).unwrap_or_default())
}

fn wrong_values(name: &str, value: &Value) -> Vec<String> {
    let value = match value {
        Value::String(_) | Value::Null => text(value).trim(),
        _ => return vec!["must be a string; put it in quotes".to_owned()],
    };
    match name {
        TAGS => parse_tags(value).into_iter().filter_map(Result::err).collect(),
        CUSTOM_ATTRIBUTES => parse_attributes(value).into_iter().filter_map(Result::err).collect(),
        ON_DELETE if matches!(parse(&[value]), DeletePolicy::Unknown(_)) => {
            vec![format!("{value:?} is neither retain nor destroy")]
        }
        ERASE_BOOTSTRAP_DATA | CREATE_FOLDERS | NO_GUEST_TOOLS | REMOTE_ZONES
            if value.to_ascii_lowercase().parse::<bool>().is_err() =>
        {
            vec![format!("{value:?} is neither true nor false")]
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_slip_in_a_name_or_a_value_is_found_and_the_names_of_others_are_not() {
        let ours = |word: &str| format!("{OUR_PREFIX}{word}");
        for (name, value, expected) in [
            (ours("on-delete"), json!("Retain"), None),
            (ours("on-delete"), json!("keep"), Some("neither retain")),
            (ours("ondelete"), json!("retain"), Some("/on-delete\"?")),
            (ours("colour"), json!("red"), Some("not known")),
            (ours("trust"), json!("true"), Some("no effect")),
            (ours("tags"), json!("a/b, c"), Some("category/name")),
            (ours("erase-bootstrap-data"), json!(false), Some("quotes")),
            (ours("erase-bootstrap-data"), json!("no"), Some("neither true")),
            (ours("create-folders"), json!("yes"), Some("neither true")),
            (ours("custom-attributes"), json!("Owner: Ops"), Some("name=value")),
            ("capv.infrastructure.cluster.x-k8s.io/power-hold".to_owned(), json!("x"), Some("did you mean")),
            ("capvrs.infrastructure.cluster.x-k8s.io/tags".to_owned(), json!("a/b"), Some("did you mean")),
            ("example.com/tags".to_owned(), json!("x"), None),
            ("cluster.x-k8s.io/paused".to_owned(), json!(""), None),
        ] {
            let pool = json!({"metadata": {"annotations": {&name: value}}});
            let cluster = json!({"kind": "Cluster", "spec": {"topology": {"workers": {"machineDeployments": [pool]}}}});
            let messages: Vec<_> = check(&Subject::new(0, cluster, "a")).into_iter().map(|it| it.message).collect();
            assert_eq!(messages.len(), usize::from(expected.is_some()), "{name}: {messages:?}");
            assert!(
                messages.iter().zip(expected).all(|(message, part)| message.contains(part)),
                "{name}: {messages:?}"
            );
        }
    }
}
