//! Kubernetes Events, written in the background: a lost one never fails a pass.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, EventSource};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::ObjectMeta;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::Object;
use crate::client::Kube;

const BACKLOG: usize = 512;
/// The same words about the same object are not repeated for this long.
const QUIET: Duration = Duration::from_secs(600);
const LONGEST_MESSAGE: usize = 1024;

#[derive(Clone)]
pub struct Recorder(mpsc::Sender<Event>);

impl Recorder {
    /// A recorder, and the work that sends its Events, which ends when the last clone of the recorder is dropped.
    pub fn new(kube: Kube, component: &'static str, instance: String) -> (Self, impl Future<Output = ()>) {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        (Self(sender), send(kube, component, instance, receiver))
    }

    pub fn normal(&self, about: &impl Object, reason: &str, message: &str) {
        self.record(about, "Normal", reason, message);
    }

    pub fn warning(&self, about: &impl Object, reason: &str, message: &str) {
        self.record(about, "Warning", reason, message);
    }

    fn record(&self, about: &impl Object, severity: &str, reason: &str, message: &str) {
        let key = about.key();
        let now = Some(Time(crate::clock::now()));
        let stem = key.name[..key.name.floor_char_boundary(200)].trim_end_matches(['-', '.']);
        let event = Event {
            metadata: ObjectMeta {
                name: Some(format!("{stem}.{:016x}", fastrand::u64(..))),
                namespace: Some(key.scope().unwrap_or("default").to_owned()),
                ..ObjectMeta::default()
            },
            involved_object: about.object_ref(&()),
            type_: Some(severity.to_owned()),
            reason: Some(reason.to_owned()),
            message: Some(message[..message.floor_char_boundary(LONGEST_MESSAGE)].to_owned()),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..Event::default()
        };
        if self.0.try_send(event).is_err() {
            tracing::debug!(object = %key, reason, "dropped an Event");
        }
    }
}

async fn send(kube: Kube, component: &'static str, instance: String, mut events: mpsc::Receiver<Event>) {
    let hasher = RandomState::new();
    let mut sent: HashMap<u64, Instant> = HashMap::new();
    let mut refusal_reported = false;
    while let Some(mut event) = events.recv().await {
        sent.retain(|_, at| at.elapsed() < QUIET);
        let digest = hasher.hash_one((&event.involved_object.uid, &event.reason, &event.message));
        if sent.contains_key(&digest) {
            continue;
        }
        sent.insert(digest, Instant::now());
        event.source = Some(EventSource { component: Some(component.to_owned()), host: None });
        event.reporting_component = Some(component.to_owned());
        event.reporting_instance = Some(instance.clone());
        match kube.create(&event).await {
            Err(error) if error.is_denied() && !refusal_reported => {
                refusal_reported = true;
                tracing::warn!("Events are not being recorded: {error}");
            }
            Err(error) => tracing::debug!("dropped an Event: {error}"),
            Ok(_) => {}
        }
    }
}
