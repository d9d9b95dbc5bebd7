//! Answers an AdmissionReview.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use capv_api::admission::{self, MUTATED_KINDS, Refusal, VALIDATED_KINDS};
use capv_api::names::V1BETA2;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Rejection, Reviewer};
use crate::crds::GROUP;

const API_VERSION: &str = "admission.k8s.io/v1";
const KIND: &str = "AdmissionReview";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    operation: Operation,
    #[serde(default)]
    object: Value,
    old_object: Option<Value>,
    dry_run: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// Gives the fields of the response, other than its `uid`.
type Decide = fn(&str, &Request) -> Value;

/// Each path and what answers there. The paths are CAPV's, so its webhook configurations work unchanged.
pub fn reviewers() -> impl Iterator<Item = (String, Reviewer)> {
    let mutating = MUTATED_KINDS.map(|kind| ("mutate", kind, mutate as Decide));
    let validating = VALIDATED_KINDS.map(|kind| ("validate", kind, validate as Decide));
    mutating.into_iter().chain(validating).map(|(verb, kind, decide)| {
        let path = format!("/{verb}-{}-{}", V1BETA2.replace(['.', '/'], "-"), kind.to_ascii_lowercase());
        (path, Arc::new(move |body: &[u8]| review(body, kind, decide)) as Reviewer)
    })
}

fn review(body: &[u8], kind: &str, decide: Decide) -> Result<Vec<u8>, Rejection> {
    let request: Request = super::request(body, API_VERSION, KIND)?;
    let expected = |object: &Value| object["apiVersion"] == V1BETA2 && object["kind"] == kind;
    let mut response = match request.operation {
        Operation::Delete | Operation::Connect => json!({ "allowed": true }),
        _ if !expected(&request.object) => {
            return Err(Rejection::malformed(format!("request.object is not a {kind} of {V1BETA2}")));
        }
        Operation::Update if !request.old_object.as_ref().is_some_and(expected) => {
            return Err(Rejection::malformed(format!("request.oldObject is not a {kind} of {V1BETA2}")));
        }
        Operation::Create | Operation::Update => decide(kind, &request),
    };
    response["uid"] = request.uid.into();
    Ok(json!({ "apiVersion": API_VERSION, "kind": KIND, "response": response }).to_string().into_bytes())
}

fn mutate(kind: &str, request: &Request) -> Value {
    let mut defaulted = request.object.clone();
    admission::default(kind, &mut defaulted, request.dry_run == Some(true));
    let patch = json_patch::diff(&request.object, &defaulted);
    if patch.is_empty() {
        return json!({ "allowed": true });
    }
    json!({ "allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(json!(patch).to_string()) })
}

fn validate(kind: &str, request: &Request) -> Value {
    let old = request.old_object.as_ref().filter(|_| request.operation == Operation::Update);
    let name = request.object["metadata"]["name"].as_str().unwrap_or_default();
    let status = match admission::validate(kind, &request.object, old, request.dry_run == Some(true)) {
        Ok(()) => return json!({ "allowed": true }),
        Err(Refusal::Denied(message)) => {
            json!({ "status": "Failure", "code": 403, "reason": "Forbidden", "message": message })
        }
        Err(ref refusal @ Refusal::Invalid(ref errors)) => {
            let causes: Vec<_> = errors
                .iter()
                .map(|error| json!({ "reason": error.cause.as_str(), "field": error.field, "message": error.message }))
                .collect();
            json!({
                "status": "Failure", "code": 422, "reason": "Invalid",
                "message": format!("{kind}.{GROUP} {name:?} is invalid: {refusal}"),
                "details": { "group": GROUP, "kind": kind, "name": name, "causes": causes },
            })
        }
    };
    json!({ "allowed": false, "status": status })
}
