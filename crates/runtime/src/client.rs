//! Calls to an API server: rate-limited, counted, and each under a deadline.

use std::sync::Arc;
use std::time::Duration;

use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{ListMeta, ObjectMeta, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::metrics::Metrics;
use crate::rate_limit::RateLimit;
use crate::raw_object::RawObject;
use crate::{Error, Key, Object, Result};

const DEADLINE: Duration = Duration::from_secs(30);
/// CAPV's name in `managedFields`, so that a swap leaves no second owner of the same fields.
const FIELD_MANAGER: &str = "manager";

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// The header by which an API server's audit log tells our calls from others'.
pub fn user_agent() -> (http::HeaderName, http::HeaderValue) {
    (http::header::USER_AGENT, http::HeaderValue::from_static(concat!("capv-rs/", env!("CARGO_PKG_VERSION"))))
}

/// A part of an object that is written on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Main,
    Status,
}

#[derive(Clone)]
pub struct Kube {
    client: kube::Client,
    metrics: Metrics,
    rate_limit: Arc<RateLimit>,
}

impl Kube {
    /// `rate` is calls a second and the burst above it; a rate that is not positive means no limit.
    pub fn new(client: kube::Client, rate: (f64, u32), metrics: Metrics) -> Self {
        Self { client, metrics, rate_limit: Arc::new(RateLimit::new(rate)) }
    }

    /// The bare client, for watches.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Reads an object from the API server.
    pub async fn get<K: Object>(&self, key: &Key) -> Result<Option<K>> {
        if !key.is_possible() {
            return Ok(None);
        }
        let (at, params) = (at::<K>(key), GetParams::default());
        let request = if K::metadata_api() { at.get_metadata(&key.name, &params) } else { at.get(&key.name, &params) };
        absent_is_none(self.call("read", key, request).await)
    }

    /// Reads whatever is at a URL path, which the caller has made safe.
    pub async fn get_path(&self, path: &str) -> Result<Option<Value>> {
        let request = http::Request::get(path).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest);
        absent_is_none(self.decoded(format!("read {path}"), request).await)
    }

    /// The objects in the collection at a URL path that carry `label`; none if their kind is not served.
    pub async fn list_path(&self, collection: &str, label: Option<&str>) -> Result<Vec<Value>> {
        self.list(collection, label, |object: Value| object).await
    }

    /// Lists page by page, and keeps what `keep` makes of each object. One that does not decode is left out.
    pub(crate) async fn list<K: DeserializeOwned, T>(
        &self,
        collection: &str,
        label: Option<&str>,
        keep: impl Fn(K) -> T,
    ) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct Page {
            metadata: ListMeta,
            items: Option<Vec<RawObject>>,
        }

        let mut params = ListParams { label_selector: label.map(str::to_owned), ..ListParams::default().limit(500) };
        let mut objects = Vec::new();
        loop {
            let page = self.decoded::<Page>(format!("list {collection}"), Request::new(collection).list(&params)).await;
            let Some(page) = absent_is_none(page)? else { return Ok(objects) };
            objects.extend(page.items.iter().flatten().filter_map(|item| item.decode().ok()).map(&keep));
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => params.continue_token = Some(token),
                None => return Ok(objects),
            }
        }
    }

    /// The metadata of the object that now has this name in `collection`, a URL path that the caller has made safe.
    pub async fn metadata(&self, collection: &str, name: &str) -> Result<Option<ObjectMeta>> {
        #[derive(Deserialize)]
        struct Partial {
            metadata: ObjectMeta,
        }

        let request = Request::new(collection).get_metadata(name, &GetParams::default());
        let found = absent_is_none(self.decoded::<Partial>(format!("read {collection}/{name}"), request).await)?;
        Ok(found.map(|object| object.metadata))
    }

    pub async fn create<K: Object + Serialize>(&self, object: &K) -> Result<K> {
        let key = object.key();
        let body = serde_json::to_vec(object).map_err(kube::core::request::Error::SerializeBody);
        let params = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
        self.call("create", &key, body.and_then(|body| at::<K>(&key).create(&params, body))).await
    }

    /// Sends a JSON merge patch.
    pub(crate) async fn patch<K: Object>(&self, key: &Key, part: Part, patch: Value) -> Result<K> {
        self.call("update", key, patch_request::<K>(key, part, patch)).await
    }

    /// Deletes exactly this version of the object, and returns it if finalizers keep it. Already gone is fine.
    pub async fn delete<K: Object>(&self, object: &K) -> Result<Option<K>> {
        let (key, meta) = (object.key(), object.meta());
        let preconditions = Preconditions { uid: meta.uid.clone(), resource_version: meta.resource_version.clone() };
        let request = at::<K>(&key).delete(&key.name, &DeleteParams::background().preconditions(preconditions));
        match absent_is_none(self.send(&action::<K>("delete", &key), request).await) {
            Err(error) if error.code() == Some(409) => Err(Error::Stale),
            answer => Ok(answer?.and_then(|answer| answer.decode::<K>().ok()).filter(|kept| kept.is_terminating())),
        }
    }

    async fn call<K: Object>(&self, verb: &str, key: &Key, request: Built) -> Result<K> {
        self.decoded(action::<K>(verb, key), request).await
    }

    async fn decoded<T: DeserializeOwned>(&self, action: String, request: Built) -> Result<T> {
        self.send(&action, request).await?.decode().map_err(|cause| Error::Failed { action, cause })
    }

    /// Decoding is ours, because the library logs the body of an answer that it cannot decode.
    async fn send(&self, action: &str, request: Built) -> Result<RawObject> {
        let failed = |cause: String| Error::Failed { action: action.to_owned(), cause };
        let request = request.map_err(|error| failed(error.to_string()))?;
        let method = request.method().clone();
        self.rate_limit.wait().await;
        let answer = match tokio::time::timeout(DEADLINE, self.client.request_text(request)).await {
            Ok(answer) => answer.map_err(|error| Error::from_kube(action.to_owned(), &error)),
            Err(_) => Err(failed(format!("no answer within {} s", DEADLINE.as_secs()))),
        };
        let success = if method == http::Method::POST { 201 } else { 200 };
        self.metrics.api_call(method.as_str(), answer.as_ref().map_or_else(Error::code, |_| Some(success)));
        serde_json::from_str(&answer?).map_err(|_| failed("the answer is not JSON".to_owned()))
    }
}

fn at<K: Object>(key: &Key) -> Request {
    Request::new(K::url_path(&(), key.scope()))
}

fn patch_request<K: Object>(key: &Key, part: Part, patch: Value) -> Built {
    let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
    let (at, patch) = (at::<K>(key), Patch::Merge(patch));
    match part {
        Part::Status => at.patch_subresource("status", &key.name, &params, &patch),
        Part::Main if K::metadata_api() => at.patch_metadata(&key.name, &params, &patch),
        Part::Main => at.patch(&key.name, &params, &patch),
    }
}

fn action<K: Object>(verb: &str, key: &Key) -> String {
    format!("{verb} {} {key}", K::kind(&()))
}

fn absent_is_none<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == Some(404) => Ok(None),
        other => other.map(Some),
    }
}
