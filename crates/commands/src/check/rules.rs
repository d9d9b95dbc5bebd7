//! What the API server and the webhooks would say of one object. No I/O.

use capv_api::admission::{self, Refusal};
use capv_api::names::{GROUP, V1BETA2};
use capv_api::{KINDS, Kind, conversion, suggestion};
use capv_runtime::Key;
use serde_json::{Value, json};

use super::subject::{Finding, Severity, Subject};

/// Returns the object for further checks, unless it is too broken for those.
pub fn admit(index: usize, mut value: Value, namespace: &str, findings: &mut Vec<Finding>) -> Option<Subject> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (api_version, name) = (text(&value["apiVersion"]), text(&value["kind"]));
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", &api_version));
    let kind = Kind::named(&name).filter(|_| group == GROUP);
    let namespaced = kind.map_or(name != "Namespace", Kind::is_namespaced);
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        let own = metadata.remove("namespace").filter(|own| own.as_str().is_some_and(|own| !own.is_empty()));
        metadata.extend(namespaced.then(|| ("namespace".to_owned(), own.unwrap_or(json!(namespace)))));
    }
    let key = Key::new(&text(&value["metadata"]["namespace"]), &text(&value["metadata"]["name"]));
    let mut subject = Subject { index, key, kind: name.clone(), is_ours: kind.is_some(), value };

    let before = findings.len();
    let mut refuse = |subject: &Subject, field: &str, message: String| {
        findings.push(subject.finding(Severity::Error, field, message))
    };
    let Some(kind) = kind else {
        // Other providers have kinds in our group, and CAPV's supervisor mode has our kinds in another.
        if name.is_empty() || api_version.is_empty() {
            refuse(&subject, if name.is_empty() { "kind" } else { "apiVersion" }, "is required".to_owned());
        } else if group == GROUP && name.to_lowercase().starts_with("vsphere") {
            refuse(
                &subject,
                "kind",
                format!("{name:?} is not a known kind{}", suggestion(&name, KINDS.iter().map(|kind| kind.name))),
            );
        } else if Kind::named(&name).is_some() {
            refuse(&subject, "apiVersion", format!("{api_version:?} is not served by capv-rs; use {V1BETA2}"));
        }
        return Some(subject);
    };
    if !["v1beta1", "v1beta2"].contains(&version) {
        refuse(&subject, "apiVersion", format!("{api_version:?} is not served; use {V1BETA2}"));
        return None;
    }
    if !subject.key.is_possible() && subject.value["metadata"]["generateName"].is_null()
        || subject.key.name.contains(char::is_uppercase)
    {
        refuse(
            &subject,
            "metadata.name",
            format!("{:?} is not a name of lower-case letters, digits, - and .", subject.key.name),
        );
    }
    let errors = kind.schema_errors(version, &subject.value);
    errors.iter().for_each(|error| refuse(&subject, &error.field, error.message.clone()));
    if errors.iter().any(|error| error.cause != admission::Cause::Forbidden) {
        return None;
    }

    match conversion::convert(subject.value.clone(), V1BETA2) {
        Ok(converted) => subject.value = converted,
        Err(error) => refuse(&subject, "", error.to_string()),
    }
    admission::default(kind.name, &mut subject.value, false);
    match admission::validate(kind.name, &subject.value, None, false) {
        Ok(()) => {}
        Err(Refusal::Invalid(errors)) => {
            errors.into_iter().for_each(|error| refuse(&subject, &error.field, error.message))
        }
        Err(Refusal::Denied(message)) => refuse(&subject, "", message),
    }
    // An unknown field spoils nothing else, so vCenter is still worth asking.
    (findings.len() - before == errors.len()).then_some(subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(api_version: &str, kind: &str, spec: Value) -> (Option<String>, Vec<String>) {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let mut findings = Vec::new();
        let subject = admit(0, object, "team", &mut findings);
        (subject.map(|it| it.key.to_string()), findings.into_iter().map(|it| it.field).collect())
    }

    #[test]
    fn ours_are_judged_and_the_rest_passed_by() {
        let kept = || Some("team/a".to_owned());
        let device =
            |address| json!({"template": "t", "network": {"devices": [{"networkName": "n", "ipAddrs": [address]}]}});
        assert_eq!(judged(V1BETA2, "VSphereMachine", device("192.0.2.1/24")), (kept(), vec![]));
        assert_eq!(
            judged(capv_api::names::V1BETA1, "VSphereMachine", device("192.0.2.1")),
            (None, vec!["spec.network.devices[0].ipAddrs[0]".into()])
        );
        assert_eq!(
            judged(V1BETA2, "VSphereCluster", json!({"server": "s", "sever": "s"})),
            (kept(), vec!["spec.sever".into()])
        );
        assert_eq!(judged(V1BETA2, "VSphereClusterIdentity", json!({"secretName": "s"})), (Some("a".into()), vec![]));
        assert_eq!(judged(V1BETA2, "VsphereCluster", json!({})).1, ["kind"]);
        assert_eq!(
            judged("infrastructure.cluster.x-k8s.io/v1alpha3", "VSphereCluster", json!({})),
            (None, vec!["apiVersion".into()])
        );
        assert_eq!(judged(V1BETA2, "DockerCluster", json!(7)), (kept(), vec![]));
    }
}
