//! Answers an AdmissionReview.

use capv_api::abbreviated;
use capv_api::admission::{self, FieldError, MUTATED_KINDS, Refusal, VALIDATED_KINDS};
use capv_api::names::{GROUP, V1BETA2};
use kube::core::admission::{
    AdmissionRequest, AdmissionResponse, AdmissionReview, META_API_VERSION_V1, META_KIND, Operation,
};
use kube::core::response::{StatusCause, StatusDetails};
use kube::core::{DynamicObject, Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::rejection::Rejection;
use super::size::Size;

/// Two objects of the API server's largest size, and their envelope.
pub const LARGEST_REVIEW: usize = 7 << 20;
/// The review of an ordinary machine has some hundreds of values.
const MOST_VALUES: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Webhook {
    verb: Verb,
    kind: &'static str,
}

#[derive(Clone, Copy)]
enum Verb {
    Mutate,
    Validate,
}

pub fn webhooks() -> impl Iterator<Item = Webhook> {
    let mutating = MUTATED_KINDS.map(|kind| Webhook { verb: Verb::Mutate, kind });
    mutating.into_iter().chain(VALIDATED_KINDS.map(|kind| Webhook { verb: Verb::Validate, kind }))
}

impl Webhook {
    /// The paths are CAPV's, so its webhook configurations work unchanged.
    pub fn path(self) -> String {
        let verb = match self.verb {
            Verb::Mutate => "mutate",
            Verb::Validate => "validate",
        };
        format!("/{verb}-{}-{}", V1BETA2.replace(['.', '/'], "-"), self.kind.to_ascii_lowercase())
    }

    pub fn review(self, body: &[u8]) -> Result<Vec<u8>, Rejection> {
        let response = match Size::of(body).values {
            ..=MOST_VALUES => self.decide(body)?,
            values => decide_without_decoding(body, values)?,
        };
        serde_json::to_vec(&response.into_review()).map_err(Rejection::internal)
    }

    fn decide(self, body: &[u8]) -> Result<AdmissionResponse, Rejection> {
        let review: AdmissionReview<DynamicObject> = serde_json::from_slice(body).map_err(Rejection::malformed)?;
        Rejection::unless_type(&review.types, META_API_VERSION_V1, META_KIND)?;
        let request: AdmissionRequest<_> = review.try_into().map_err(|_| Rejection::malformed("it has no request"))?;
        let mut response = AdmissionResponse::from(&request);
        let old = match request.operation {
            Operation::Delete | Operation::Connect => return Ok(response),
            Operation::Create => None,
            Operation::Update => Some(self.object("oldObject", request.old_object)?),
        };
        let object = self.object("object", request.object)?;
        match self.verb {
            Verb::Mutate => {
                let mut defaulted = object.clone();
                admission::default(self.kind, &mut defaulted, request.dry_run);
                let patch = json_patch::diff(&object, &defaulted);
                if !patch.is_empty() {
                    response = response.with_patch(patch).map_err(Rejection::internal)?;
                }
            }
            Verb::Validate => {
                if let Err(refusal) = admission::validate(self.kind, &object, old.as_ref(), request.dry_run) {
                    (response.allowed, response.result) = (false, self.status(&object, &refusal));
                }
            }
        }
        Ok(response)
    }

    fn object(self, field: &str, object: Option<DynamicObject>) -> Result<Value, Rejection> {
        Some(json!(object))
            .filter(|object| object["apiVersion"] == V1BETA2 && object["kind"] == self.kind)
            .ok_or_else(|| Rejection::malformed(format!("request.{field} is not a {} of {V1BETA2}", self.kind)))
    }

    fn status(self, object: &Value, refusal: &Refusal) -> Status {
        let errors = match refusal {
            Refusal::Denied(message) => return Status::failure(message, "Forbidden").with_code(403),
            Refusal::Invalid(errors) => errors,
        };
        let cause =
            |FieldError { field, cause, message }| StatusCause { reason: cause.as_str().into(), message, field };
        let name = abbreviated(object["metadata"]["name"].as_str().unwrap_or_default(), 253);
        let message = format!("{}.{GROUP} {name:?} is invalid: {refusal}", self.kind);
        Status::failure(&message, "Invalid").with_code(422).with_details(StatusDetails {
            name,
            group: GROUP.into(),
            kind: self.kind.into(),
            uid: String::new(),
            causes: errors.iter().cloned().map(cause).collect(),
            retry_after_seconds: 0,
        })
    }
}

/// Refuses a review that is too large to decode, unless it leaves the spec alone: such an object may be stored already,
/// and its finalizers must stay removable. The API server writes equal specs as equal text.
fn decide_without_decoding(body: &[u8], values: usize) -> Result<AdmissionResponse, Rejection> {
    #[derive(Deserialize)]
    struct Review<'a> {
        #[serde(borrow)]
        request: Request<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request<'a> {
        uid: String,
        #[serde(borrow)]
        object: Option<Object<'a>>,
        #[serde(borrow)]
        old_object: Option<Object<'a>>,
    }
    #[derive(Deserialize)]
    struct Object<'a> {
        #[serde(borrow)]
        spec: Option<&'a RawValue>,
    }

    let Review { request } = serde_json::from_slice(body).map_err(Rejection::malformed)?;
    let mut response = AdmissionResponse::invalid("");
    response.uid = request.uid;
    response.allowed = match (request.object, request.old_object) {
        (Some(new), Some(old)) => new.spec.map(RawValue::get) == old.spec.map(RawValue::get),
        (new, _) => new.is_none(),
    };
    response.result = if response.allowed {
        Status::default()
    } else {
        let message = format!(
            "the object is too large: with its stored version, if any, it has {values} fields and list items, and the \
             limit is {MOST_VALUES}"
        );
        Status::failure(&message, "RequestEntityTooLarge").with_code(413)
    };
    Ok(response)
}
