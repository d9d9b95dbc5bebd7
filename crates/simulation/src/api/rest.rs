//! The HTTP face of the store, as far as the provider uses it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, header};
use serde::Serialize;
use serde_json::{Value, json};

use super::store::differs;
use super::watch::{Lines, Remainder, Selection, View};
use super::{Actor, Cascade, Id, Kind, Object, Refusal, Store, text};
use crate::trace::note;

pub enum Answer {
    Json(Vec<u8>),
    Watch(Lines),
}

/// A request, taken apart.
pub struct Call {
    pub method: Method,
    pub path: String,
    query: BTreeMap<String, String>,
    metadata_only: bool,
    is_merge_patch: bool,
    body: Bytes,
}

/// What a URL path names.
struct Target<'a> {
    namespace: Option<&'a str>,
    plural: &'a str,
    name: Option<&'a str>,
    is_status: bool,
}

impl Call {
    pub fn new(head: &http::request::Parts, body: Bytes) -> Self {
        let says =
            |name, word| head.headers.get(name).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains(word));
        Self {
            method: head.method.clone(),
            path: head.uri.path().to_owned(),
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            metadata_only: says(header::ACCEPT, "as=PartialObjectMetadata"),
            is_merge_patch: says(header::CONTENT_TYPE, "application/merge-patch+json"),
            body,
        }
    }

    /// The one object that the call is about, if there is one.
    pub fn object(&self) -> Option<Id> {
        let Target { namespace, plural, name, .. } = self.target()?;
        Some(Id::new(Kind::from_plural(plural)?, namespace.unwrap_or_default(), name?))
    }

    /// Whether the call would change something other than a Lease.
    pub fn is_write(&self) -> bool {
        self.method != Method::GET && self.target().is_some_and(|target| target.plural != "leases")
    }

    /// The kind, if the call lists or watches all of it.
    pub fn unselected_kind(&self) -> Option<Kind> {
        let target = self.target().filter(|it| it.name.is_none() && self.method == Method::GET)?;
        Kind::from_plural(target.plural).filter(|_| !self.query.contains_key("labelSelector"))
    }

    fn target(&self) -> Option<Target<'_>> {
        let segments: Vec<_> = self.path.split('/').collect();
        let (["", "api", _, rest @ ..] | ["", "apis", _, _, rest @ ..]) = &segments[..] else { return None };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(*namespace), rest),
            _ => (None, rest),
        };
        let (plural, name) = (*rest.first()?, rest.get(1).copied());
        Some(Target { namespace, plural, name, is_status: rest.get(2) == Some(&"status") })
    }

    fn number(&self, parameter: &str) -> Option<u64> {
        self.query.get(parameter)?.parse().ok()
    }

    fn selection(&self, kind: Kind, namespace: Option<&str>) -> Selection {
        let terms = self.query.get("labelSelector").into_iter().flat_map(|selector| selector.split(','));
        let label = |term: &str| match term.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
            None => (term.to_owned(), None),
        };
        let (namespace, labels) = (namespace.map(str::to_owned), terms.map(label).collect());
        Selection { kind, namespace, labels, metadata_only: self.metadata_only }
    }
}

/// Answers a call of the provider.
pub fn serve(store: &mut Store, call: &Call) -> Result<Answer, Refusal> {
    let unknown = || Refusal::BadRequest(format!("the model does not serve {} {}", call.method, call.path));
    let target = call.target().ok_or_else(unknown)?;
    if target.plural == "events" {
        return record_event(&call.body);
    }
    store.reads +=
        u64::from(call.method == Method::GET && target.plural != "leases" && !call.query.contains_key("watch"));
    let selection = call.selection(Kind::from_plural(target.plural).ok_or_else(unknown)?, target.namespace);
    let stored = |id: Id| store.get(&id).ok_or(Refusal::NotFound(id));
    let object = match (&call.method, call.object().map(stored).transpose()?) {
        (&Method::GET, None) if call.query.contains_key("watch") => {
            let version = call.number("resourceVersion").ok_or_else(unknown)?;
            let lifetime = Duration::from_secs(call.number("timeoutSeconds").ok_or_else(unknown)?);
            return Ok(Answer::Watch(store.watches.open(selection, version, lifetime)));
        }
        (&Method::GET, None) => return list(store, call, &selection),
        (&Method::GET, Some(object)) => object,
        (&Method::POST, None) => {
            let mut object: Object = serde_json::from_slice(&call.body)?;
            object.metadata.namespace = target.namespace.unwrap_or_default().to_owned();
            store.create(Actor::Provider, object)?
        }
        (&Method::PUT, Some(old)) => update(store, &old, serde_json::from_slice(&call.body)?, target.is_status)?,
        (&Method::PATCH, Some(old)) if call.is_merge_patch => {
            let mut new = json!(*old);
            json_patch::merge(&mut new, &serde_json::from_slice(&call.body)?);
            update(store, &old, serde_json::from_value(new)?, target.is_status)?
        }
        (&Method::DELETE, Some(old)) => match delete(store, &old, &serde_json::from_slice(&call.body)?)? {
            Some(kept) => kept,
            None => return encode(&json!({"apiVersion": "v1", "kind": "Status", "status": "Success", "metadata": {}})),
        },
        _ => return Err(unknown()),
    };
    encode(&selection.view(&object))
}

fn encode(body: &impl Serialize) -> Result<Answer, Refusal> {
    Ok(Answer::Json(serde_json::to_vec(body)?))
}

/// Events are traced, not stored.
fn record_event(body: &[u8]) -> Result<Answer, Refusal> {
    let event: Value = serde_json::from_slice(body)?;
    let (about, reason, message) = (&event["involvedObject"], text(&event["reason"]), text(&event["message"]));
    note!("event", "{} {}: {reason}: {message}", text(&about["kind"]), text(&about["name"]));
    Ok(Answer::Json(body.to_vec()))
}

/// The status subresource takes only the status, and the main resource everything else.
fn update(store: &mut Store, old: &Object, mut new: Object, is_status: bool) -> Result<Arc<Object>, Refusal> {
    if is_status {
        let version = new.metadata.resource_version;
        new = Object { status: new.status, ..old.clone() };
        new.metadata.resource_version = version;
    } else {
        new.status = old.status.clone();
    }
    store.update(Actor::Provider, new)
}

fn delete(store: &mut Store, old: &Object, options: &Value) -> Result<Option<Arc<Object>>, Refusal> {
    let preconditions = &options["preconditions"];
    if differs(text(&preconditions["uid"]), &old.metadata.uid)
        || differs(text(&preconditions["resourceVersion"]), &old.metadata.resource_version)
    {
        return Err(Refusal::Conflict(old.id()));
    }
    let cascade: Option<Cascade> = serde_json::from_value(options["propagationPolicy"].clone())?;
    Ok(store.delete(Actor::Provider, &old.id(), cascade.unwrap_or(Cascade::Background)))
}

fn list(store: &mut Store, call: &Call, selection: &Selection) -> Result<Answer, Refusal> {
    #[derive(Serialize)]
    struct Page<'a> {
        metadata: Value,
        items: Vec<View<'a>>,
    }

    let Remainder { version, mut objects } = match call.query.get("continue") {
        Some(token) => store.watches.remainders.remove(token).ok_or(Refusal::Expired)?,
        None => {
            let objects = store.all().filter(|object| selection.includes(object)).cloned().collect();
            Remainder { version: store.version(), objects }
        }
    };
    let limit = call.number("limit").map_or(usize::MAX, |limit| store.watches.page_size.min(limit as usize));
    let rest = objects.split_off(limit.min(objects.len()));
    let mut metadata = json!({"resourceVersion": version.to_string()});
    if !rest.is_empty() {
        let token = fastrand::u64(..).to_string();
        metadata["continue"] = json!(token);
        store.watches.remainders.insert(token, Remainder { version, objects: rest });
    }
    encode(&Page { metadata, items: objects.iter().map(|object| selection.view(object)).collect() })
}
