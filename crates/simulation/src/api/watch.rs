//! Watches and paged lists: the two reads that last, and so can be late, break or expire.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Change, Kind, Metadata, Object, Refusal};
use crate::chance;

/// What a list or a watch asks for.
pub struct Selection {
    pub kind: Kind,
    pub namespace: Option<String>,
    /// Each is a label's name, and its value if that matters.
    pub labels: Vec<(String, Option<String>)>,
    pub metadata_only: bool,
}

impl Selection {
    pub fn includes(&self, object: &Object) -> bool {
        let has = |(name, wanted): &(String, Option<String>)| {
            object.label(name).is_some_and(|value| wanted.as_ref().is_none_or(|wanted| wanted == value))
        };
        object.kind == self.kind
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == object.metadata.namespace)
            && self.labels.iter().all(has)
    }

    pub fn view<'a>(&self, object: &'a Object) -> View<'a> {
        if !self.metadata_only {
            return View::Whole(object);
        }
        View::Partial { api_version: "meta.k8s.io/v1", kind: "PartialObjectMetadata", metadata: &object.metadata }
    }
}

/// An object as a client asked to see it.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum View<'a> {
    Whole(&'a Object),
    Partial { api_version: &'static str, kind: &'static str, metadata: &'a Metadata },
}

/// The rest of a list, as it was when the first page was asked for.
pub struct Remainder {
    pub version: u64,
    pub objects: Vec<Arc<Object>>,
}

/// The lines of a watch. An error is a broken connection.
pub type Lines = BoxStream<'static, io::Result<Bytes>>;

#[derive(Default)]
pub struct Watches {
    /// The most objects in a page of a list, whatever the client asks for. A real server may also give fewer.
    pub page_size: usize,
    /// The longest that an event takes to arrive, in milliseconds.
    pub latency: u64,
    /// No event of these kinds arrives before then.
    pub held_until: BTreeMap<Kind, Instant>,
    /// By their continue token.
    pub remainders: BTreeMap<String, Remainder>,
    /// In the order of versions.
    history: BTreeMap<Kind, Vec<Change>>,
    /// A watch cannot go on from a version before this.
    oldest: u64,
    open: Vec<Watcher>,
}

struct Watcher {
    selection: Selection,
    /// Each with the earliest time of its arrival. They arrive in order.
    events: mpsc::UnboundedSender<(Instant, io::Result<Bytes>)>,
}

impl Watches {
    pub fn new(page_size: usize, latency: u64) -> Self {
        Self { page_size, latency, ..Self::default() }
    }

    /// Opens a watch of the changes after `version`, which the server ends after `lifetime`.
    pub fn open(&mut self, selection: Selection, version: u64, lifetime: Duration) -> Lines {
        if version < self.oldest {
            return stream::iter([line("ERROR", &Refusal::Expired.status())]).boxed();
        }
        let (events, received) = mpsc::unbounded_channel();
        let watcher = Watcher { selection, events };
        let history = self.history.get(&watcher.selection.kind).map(Vec::as_slice).unwrap_or_default();
        let seen = history.partition_point(|change| change.version <= version);
        history[seen..].iter().for_each(|change| self.send(&watcher, change));
        self.open.retain(|watcher| !watcher.events.is_closed());
        self.open.push(watcher);
        let end = Instant::now() + lifetime;
        let next = move |mut received: mpsc::UnboundedReceiver<(Instant, _)>| async move {
            let (due, line) = timeout_at(end, received.recv()).await.ok()??;
            sleep_until(due.min(end)).await;
            (due < end).then_some((line, received))
        };
        stream::unfold(received, next).boxed()
    }

    pub fn publish(&mut self, change: Change) {
        self.open.iter().for_each(|watcher| self.send(watcher, &change));
        self.history.entry(change.after.kind).or_default().push(change);
    }

    pub fn is_held(&self) -> bool {
        self.held_until.values().any(|until| *until > Instant::now())
    }

    /// Breaks every connection, once the events that are on their way have arrived.
    pub fn disconnect(&mut self) {
        for watcher in self.open.drain(..) {
            let _client_is_gone = watcher.events.send((Instant::now(), Err(io::ErrorKind::ConnectionReset.into())));
        }
    }

    /// Forgets what happened up to `version`, so that a client that is behind must list again.
    pub fn compact(&mut self, version: u64) {
        self.oldest = version;
        self.history.clear();
        self.remainders.clear();
    }

    fn send(&self, Watcher { selection, events }: &Watcher, change: &Change) {
        // An object that enters or leaves the selection is added or deleted, as far as the watch can tell.
        let was = change.before.as_ref().is_some_and(|before| selection.includes(before));
        let event = match (was, !change.removed && selection.includes(&change.after)) {
            (false, false) => return,
            (false, true) => "ADDED",
            (true, true) => "MODIFIED",
            (true, false) => "DELETED",
        };
        let due = Instant::now() + chance::millis(0..=self.latency);
        let due = self.held_until.get(&selection.kind).map_or(due, |held| due.max(*held));
        let _client_is_gone = events.send((due, line(event, &selection.view(&change.after))));
    }
}

fn line(event: &str, object: &impl Serialize) -> io::Result<Bytes> {
    Ok(format!("{{\"type\":{},\"object\":{}}}\n", json!(event), serde_json::to_string(object)?).into())
}
