//! Answers a ConversionReview.

use capv_api::names::V1BETA2;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Rejection;

const API_VERSION: &str = "apiextensions.k8s.io/v1";
const KIND: &str = "ConversionReview";

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired: String,
    /// Left as text: a whole list as `Value`s takes ten times the memory.
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

pub fn review(body: &[u8]) -> Result<Vec<u8>, Rejection> {
    let request: Request = super::request(body, API_VERSION, KIND)?;
    let head = format!(r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","response":{{"uid":{}"#, json!(request.uid));
    let mut answer = format!(r#"{head},"result":{{"status":"Success"}},"convertedObjects":["#).into_bytes();
    for (index, object) in request.objects.iter().enumerate() {
        match convert(index, object, &request.desired) {
            Ok(converted) => {
                if index > 0 {
                    answer.push(b',');
                }
                serde_json::to_writer(&mut answer, &converted).map_err(Rejection::internal)?;
            }
            Err(message) => {
                tracing::warn!(error = message, "a conversion failed");
                let result = json!({ "status": "Failure", "message": message });
                return Ok(format!(r#"{head},"result":{result}}}}}"#).into_bytes());
            }
        }
    }
    answer.extend_from_slice(b"]}}");
    Ok(answer)
}

/// The error names the object, since the one who asked sees only that the whole list failed.
fn convert(index: usize, object: &RawValue, desired: &str) -> Result<Value, String> {
    if object.get().len() > super::LARGEST_ADMISSION {
        return Err(format!("object {index} is larger than {} MiB", super::LARGEST_ADMISSION >> 20));
    }
    let mut object: Value = serde_json::from_str(object.get()).map_err(|error| format!("object {index}: {error}"))?;
    // Of an answer's metadata the API server takes the labels and annotations, so managed fields need not return.
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    let path = [&object["metadata"]["namespace"], &object["metadata"]["name"]].into_iter().filter_map(Value::as_str);
    let name = format!("{} {}", object["kind"].as_str().unwrap_or("object"), path.collect::<Vec<_>>().join("/"));
    let mut converted =
        capv_api::conversion::convert(object, desired).map_err(|error| format!("cannot convert {name}: {error}"))?;
    // The API server forgives an old fault within a part that a write leaves alone, but never the lack of a top-level
    // field. Without a spec, not even a finalizer could be removed.
    if desired == V1BETA2 && converted["spec"].is_null() {
        converted["spec"] = json!({});
    }
    Ok(converted)
}
