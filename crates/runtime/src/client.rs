//! Calls to an API server: paced, counted, and each under a deadline.

use std::sync::Arc;
use std::time::Duration;

use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::metrics::Metrics;
use crate::{Error, Key, Lean, Object, Result};

const DEADLINE: Duration = Duration::from_secs(30);
/// Every call in flight holds a connection, and its buffers.
const MOST_IN_FLIGHT: usize = 8;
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
    limits: Arc<Limits>,
}

struct Limits {
    in_flight: Semaphore,
    interval: Duration,
    burst: Duration,
    /// When the calls made so far would have been paid for at the steady rate.
    paid_until: Mutex<Instant>,
}

impl Kube {
    /// `rate` is calls a second and the burst above it; a rate that is not positive means no limit.
    pub fn new(mut config: kube::Config, rate: (f64, u32), metrics: Metrics) -> Result<Self, kube::Error> {
        // The queue retries, with a fresh view of the object.
        config.default_retry = false;
        let interval = Duration::try_from_secs_f64(rate.0.recip()).unwrap_or_default().min(DEADLINE);
        let limits = Limits {
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            interval,
            burst: interval.saturating_mul(rate.1),
            paid_until: Mutex::new(Instant::now()),
        };
        Ok(Self { client: config.try_into()?, metrics, limits: Arc::new(limits) })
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
        absent_is_none(self.send(format!("read {path}"), request).await)
    }

    /// The objects in the collection at a URL path that carry `label`; none if their kind is not served.
    pub async fn list_path(&self, collection: &str, label: Option<&str>) -> Result<Vec<Value>> {
        let mut params = ListParams { label_selector: label.map(str::to_owned), ..ListParams::default().limit(200) };
        let mut objects = Vec::new();
        loop {
            let page = self.send(format!("list {collection}"), Request::new(collection).list(&params)).await;
            let Some(mut page) = absent_is_none(page)? else { return Ok(objects) };
            objects.extend(page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default());
            match page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => params.continue_token = Some(token.to_owned()),
                None => return Ok(objects),
            }
        }
    }

    /// The UID of the object that now has this name in `collection`, a URL path.
    pub(crate) async fn uid(&self, collection: &str, name: &str) -> Result<Option<String>> {
        let request = Request::new(collection).get_metadata(name, &GetParams::default());
        let found = absent_is_none(self.send(format!("read {collection}/{name}"), request).await)?;
        Ok(found.and_then(|object| Some(object.pointer("/metadata/uid")?.as_str()?.to_owned())))
    }

    pub async fn create<K: Object + Serialize>(&self, object: &K) -> Result<K> {
        let key = object.key();
        let body = serde_json::to_vec(object).map_err(kube::core::request::Error::SerializeBody);
        let params = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
        self.call("create", &key, body.and_then(|body| at::<K>(&key).create(&params, body))).await
    }

    /// Sends a JSON merge patch.
    pub(crate) async fn patch<K: Object>(&self, key: &Key, part: Part, patch: Value) -> Result<K> {
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
        let (at, patch) = (at::<K>(key), Patch::Merge(patch));
        let request = match part {
            Part::Status => at.patch_subresource("status", &key.name, &params, &patch),
            Part::Main if K::metadata_api() => at.patch_metadata(&key.name, &params, &patch),
            Part::Main => at.patch(&key.name, &params, &patch),
        };
        self.call("update", key, request).await
    }

    /// Deletes exactly this version of the object, and returns it if finalizers keep it. Already gone is fine.
    pub async fn delete<K: Object>(&self, object: &K) -> Result<Option<K>> {
        let (key, meta) = (object.key(), object.meta());
        let preconditions = Preconditions { uid: meta.uid.clone(), resource_version: meta.resource_version.clone() };
        let request = at::<K>(&key).delete(&key.name, &DeleteParams::background().preconditions(preconditions));
        match absent_is_none(self.send(action::<K>("delete", &key), request).await) {
            Err(error) if error.code() == Some(409) => Err(Error::Stale),
            answer => Ok(answer?
                .and_then(|mut answer| crate::watch::decode::<K>(&mut answer).ok())
                .filter(|kept| kept.is_terminating())),
        }
    }

    async fn call<K: Object>(&self, verb: &str, key: &Key, request: Built) -> Result<K> {
        let action = action::<K>(verb, key);
        let mut answer = self.send(action.clone(), request).await?;
        crate::watch::decode(&mut answer).map_err(|cause| Error::Failed { action, cause })
    }

    /// Decoding is ours, because the library logs the body of an answer that it cannot decode.
    async fn send(&self, action: String, request: Built) -> Result<Value> {
        let failed = |cause: String| Error::Failed { action: action.clone(), cause };
        let request = request.map_err(|error| failed(error.to_string()))?;
        let method = request.method().clone();
        let _permit = self.limits.in_flight.acquire().await;
        self.limits.pace().await;
        let answer = match tokio::time::timeout(DEADLINE, self.client.request_text(request)).await {
            Ok(answer) => answer.map_err(|error| Error::from_kube(action.clone(), &error)),
            Err(_) => Err(failed(format!("no answer within {} s", DEADLINE.as_secs()))),
        };
        let success = if method == http::Method::POST { 201 } else { 200 };
        self.metrics.api_call(method.as_str(), answer.as_ref().map_or_else(Error::code, |_| Some(success)));
        serde_json::from_str(&answer?)
            .map(|Lean(object)| object)
            .map_err(|_| failed("the answer is not JSON".to_owned()))
    }
}

impl Limits {
    async fn pace(&self) {
        let now = Instant::now();
        let debt = {
            let mut paid_until = self.paid_until.lock();
            *paid_until = now.max(*paid_until) + self.interval;
            *paid_until - now
        };
        if debt > self.burst {
            tokio::time::sleep(debt - self.burst).await;
        }
    }
}

fn at<K: Object>(key: &Key) -> Request {
    Request::new(K::url_path(&(), key.scope()))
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
