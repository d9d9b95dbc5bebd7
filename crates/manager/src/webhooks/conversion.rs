//! Answers a ConversionReview, a part at a time.
//!
//! kube's `ConversionReview` holds every object of a list decoded at once, which takes ten times the memory of the text
//! or more. Here one object is decoded at a time, and the answer is sent as it is written.

use std::fmt;

use axum::body::Bytes;
use capv_api::abbreviated;
use capv_api::conversion::Converted;
use kube::core::{Status, TypeMeta};
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::rejection::Rejection;
use super::size::Size;

const API_VERSION: &str = "apiextensions.k8s.io/v1";
const KIND: &str = "ConversionReview";

/// A review carries a whole list: this is some 20,000 machines.
pub const LARGEST_REVIEW: usize = 128 << 20;
/// More than fit into the largest review, given the metadata that every stored object has.
const MOST_OBJECTS: usize = 500_000;
/// etcd stores 1.5 MiB by default, and the API server takes requests of 3 MiB.
const LARGEST_OBJECT: usize = 7 << 20;
/// In one object. A valid one of 3 MiB has at most 210,000, as a list of `{"deviceId":1}`.
const MOST_COLLECTIONS: usize = 250_000;
/// A part of the answer ends with the object that takes it past this size.
const PART: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: String,
    kind: String,
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired: String,
    #[serde(borrow, deserialize_with = "bounded_list")]
    objects: Vec<&'a RawValue>,
}

/// What is left of an answer.
pub struct Conversion {
    uid: String,
    desired: String,
    objects: Vec<Bytes>,
    converted: usize,
}

/// A part of an answer, and what is left after it.
pub type Part = (Vec<u8>, Option<Conversion>);

/// Decodes the envelope, and gives the first part of the answer.
pub fn review(body: &Bytes) -> Result<Part, Rejection> {
    // The decoder would copy such a string, or quote it in an error.
    if body.len() > LARGEST_OBJECT && Size::of(body).longest_string > LARGEST_OBJECT {
        return Err(Rejection::too_large("a string in the review", LARGEST_OBJECT));
    }
    let Review { api_version, kind, request } = serde_json::from_slice(body).map_err(Rejection::malformed)?;
    Rejection::unless_type(&TypeMeta { api_version, kind }, API_VERSION, KIND)?;
    let objects = request.objects.iter().map(|object| body.slice_ref(object.get().as_bytes())).collect();
    let opening = format!(r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","response":{{"convertedObjects":["#);
    Conversion { uid: request.uid, desired: request.desired, objects, converted: 0 }.append_part(opening.into())
}

impl Conversion {
    pub fn next_part(self) -> Result<Part, Rejection> {
        self.append_part(Vec::new())
    }

    /// The result is written last, when it is known. The API server ignores the objects before a failure.
    fn append_part(mut self, mut part: Vec<u8>) -> Result<Part, Rejection> {
        let result = loop {
            let Some(object) = self.objects.get(self.converted) else { break Status::success() };
            if part.len() > PART {
                return Ok((part, Some(self)));
            }
            match convert(self.converted, object, &self.desired) {
                Ok(converted) => append(&mut part, if self.converted == 0 { "" } else { "," }, &converted)?,
                Err(message) => {
                    tracing::warn!(error = message, "a conversion failed");
                    break Status::failure(&message, "");
                }
            }
            self.converted += 1;
        };
        append(&mut part, r#"],"uid":"#, &self.uid)?;
        append(&mut part, r#","result":"#, &result)?;
        part.extend_from_slice(b"}}");
        Ok((part, None))
    }
}

fn append(part: &mut Vec<u8>, prefix: &str, value: &impl Serialize) -> Result<(), Rejection> {
    part.extend_from_slice(prefix.as_bytes());
    serde_json::to_writer(part, value).map_err(Rejection::internal)
}

/// The error names the object, since the one who asked sees only that the whole list failed.
fn convert(index: usize, text: &[u8], desired: &str) -> Result<Converted, String> {
    if text.len() > LARGEST_OBJECT {
        return Err(format!("object {index} is larger than {} MiB", LARGEST_OBJECT >> 20));
    }
    if Size::of(text).collections > MOST_COLLECTIONS {
        return Err(format!("object {index} has more than {MOST_COLLECTIONS} maps and lists that are not empty"));
    }
    let mut object: Value = serde_json::from_slice(text).map_err(|error| format!("object {index}: {error}"))?;
    // The API server takes only the labels and annotations from an answer's metadata.
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    let path = [&object["metadata"]["namespace"], &object["metadata"]["name"]].into_iter().filter_map(Value::as_str);
    let name = format!("{} {}", object["kind"].as_str().unwrap_or("object"), path.collect::<Vec<_>>().join("/"));
    Converted::new(object, desired)
        .map(Converted::with_spec)
        .map_err(|error| format!("cannot convert {}: {error}", abbreviated(&name, 400)))
}

fn bounded_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<&'de RawValue>, D::Error> {
    struct List;

    impl<'de> Visitor<'de> for List {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a list of objects")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut objects = Vec::new();
            while let Some(object) = list.next_element()? {
                if objects.len() == MOST_OBJECTS {
                    return Err(de::Error::custom(format!("it has more than {MOST_OBJECTS} objects")));
                }
                objects.push(object);
            }
            Ok(objects)
        }
    }

    deserializer.deserialize_seq(List)
}
