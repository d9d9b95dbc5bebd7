//! What the API server and the webhooks would say of one object. No I/O.

use capv_api::admission::{self, Cause, FieldError, Refusal};
use capv_api::names::{GROUP, V1BETA2};
use capv_api::{KINDS, Kind, conversion, suggestion};

use super::finding::{Code, Finding};
use super::subject::{Subject, is_encrypted, text};

/// Returns the object for further checks, unless it is too broken for those.
pub fn admit(mut subject: Subject, findings: &mut Vec<Finding>) -> Option<Subject> {
    if is_encrypted(&subject.value) {
        findings.push(subject.finding(Code::NotChecked, "", "not checked: it is encrypted with SOPS"));
        return Some(Subject { is_ours: false, ..subject });
    }
    let Some(kind) = Kind::named(&subject.kind).filter(|_| subject.is_ours) else {
        findings.extend(wrong_type(&subject));
        return Some(subject);
    };
    let api_version = text(&subject.value["apiVersion"]).to_owned();
    let version = api_version.rsplit('/').next().unwrap_or_default();
    if !["v1beta1", "v1beta2"].contains(&version) {
        let message = format!("{api_version:?} is not served; use {V1BETA2}");
        findings.push(subject.finding(Code::InvalidValue, "apiVersion", message));
        return None;
    }
    let mut refusals = Vec::new();
    let name = &subject.key.name;
    if !subject.key.is_possible() && subject.value["metadata"]["generateName"].is_null()
        || name.contains(char::is_uppercase)
    {
        let message = format!("{name:?} is not a name of lower-case letters, digits, - and .");
        refusals.push(subject.finding(Code::InvalidValue, "metadata.name", message));
    }
    let errors = kind.schema_errors(version, &subject.value);
    findings.extend(errors.iter().map(|error| schema_finding(&subject, error)));
    // An unknown field spoils nothing else, so vCenter is still worth asking.
    let is_readable = errors.iter().all(|error| error.cause == Cause::Forbidden);
    if is_readable {
        match conversion::convert(subject.value.clone(), V1BETA2) {
            Ok(converted) => subject.value = converted,
            Err(error) => refusals.push(subject.finding(Code::Refused, "", error.to_string())),
        }
        admission::default(kind.name, &mut subject.value, false);
        refusals.extend(refused(&subject, Code::Refused, admission::validate(kind.name, &subject.value, None, false)));
    }
    let is_admitted = is_readable && refusals.is_empty();
    findings.extend(refusals);
    is_admitted.then_some(subject)
}

pub fn schema_finding(subject: &Subject, error: &FieldError) -> Finding {
    let code = if error.cause == Cause::Forbidden { Code::UnknownField } else { Code::InvalidValue };
    subject.finding(code, &error.field, &error.message)
}

/// The findings for a webhook's verdict.
pub fn refused(subject: &Subject, code: Code, verdict: Result<(), Refusal>) -> Vec<Finding> {
    match verdict {
        Ok(()) => Vec::new(),
        Err(Refusal::Invalid(errors)) => {
            errors.into_iter().map(|it| subject.finding(code, &it.field, it.message)).collect()
        }
        Err(Refusal::Denied(message)) => vec![subject.finding(code, "", message)],
    }
}

/// Other providers have kinds in our group, and CAPV's supervisor mode has our kinds in another.
fn wrong_type(subject: &Subject) -> Option<Finding> {
    let (kind, api_version) = (subject.kind.as_str(), text(&subject.value["apiVersion"]));
    let (field, message) = if kind.is_empty() || api_version.is_empty() {
        (if kind.is_empty() { "kind" } else { "apiVersion" }, "is required".to_owned())
    } else if subject.group() == GROUP && kind.to_lowercase().starts_with("vsphere") {
        ("kind", format!("{kind:?} is not a known kind{}", suggestion(kind, KINDS.iter().map(|kind| kind.name))))
    } else {
        Kind::named(kind)?;
        ("apiVersion", format!("{api_version:?} is not served by capv-rs; use {V1BETA2}"))
    };
    Some(subject.finding(Code::InvalidValue, field, message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn judged(api_version: &str, kind: &str, spec: Value) -> (Option<String>, Vec<String>) {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let mut findings = Vec::new();
        let subject = admit(Subject::new(0, object, "team"), &mut findings);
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
