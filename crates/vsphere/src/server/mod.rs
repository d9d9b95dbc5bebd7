//! What the logins to one vCenter share: whether it answers, its task slots and the passwords it has rejected.

mod passwords;
mod slots;

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use reqwest::RequestBuilder;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

pub use passwords::Gate;
pub use slots::Slot;

use crate::{
    Error, MoRef, Result,
    hub::{Hub, User, backoff},
    placement::Joiners,
    wire::{
        http::{Reply, SILENT, Transport},
        soap::{self, Service},
    },
};

pub struct Server {
    pub name: String,
    pub hub: Arc<Hub>,
    pub users: Mutex<HashSet<User>>,
    pub slots: Arc<slots::Slots>,
    pub passwords: passwords::Passwords,
    /// By compute cluster.
    pub joiners: Mutex<HashMap<MoRef, Arc<Joiners>>>,
    outage: watch::Sender<Option<Error>>,
    probing: AtomicBool,
    answered: Mutex<Option<Instant>>,
}

impl Server {
    pub fn new(name: &str, hub: &Arc<Hub>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            hub: hub.clone(),
            users: Mutex::default(),
            slots: slots::Slots::new(name, hub),
            passwords: passwords::Passwords::default(),
            joiners: Mutex::default(),
            outage: watch::Sender::new(None),
            probing: AtomicBool::new(false),
            answered: Mutex::default(),
        })
    }

    /// Fails at once during an outage.
    pub fn check(&self) -> Result<()> {
        self.outage.borrow().clone().map_or(Ok(()), Err)
    }

    pub async fn until_down(&self) -> Error {
        let mut outage = self.outage.subscribe();
        let error = outage.wait_for(Option::is_some).await.ok().and_then(|error| error.clone());
        error.unwrap_or(Error::Closed)
    }

    pub async fn until_up(&self) {
        let _ = self.outage.subscribe().wait_for(Option::is_none).await;
    }

    /// Makes one call, tells the observer, and learns from it whether the server answers.
    pub async fn exchange<T>(
        self: &Arc<Self>,
        transport: &Transport,
        method: &str,
        request: RequestBuilder,
        deadline: Duration,
        decode: impl FnOnce(Reply) -> Result<T>,
    ) -> Result<T> {
        self.check()?;
        let began = Instant::now();
        let reply = Box::pin(transport.send(request, deadline)).await;
        match &reply {
            Ok(_) => *self.answered.lock() = Some(Instant::now()),
            Err(error @ Error::Unreachable { .. }) => self.suspect(transport, error),
            Err(Error::Untrusted { .. }) if transport.verifier.take_withdrawal() => self.wake_users(),
            Err(_) => {}
        }
        let result = reply.and_then(decode);
        self.hub.observer.call(&self.name, method, result.is_ok(), began.elapsed());
        result
    }

    /// One lost call is not an outage, so a probe decides. After most of a deadline without an answer to anybody,
    /// though, nobody else is made to sit through another.
    pub fn suspect(self: &Arc<Self>, transport: &Transport, error: &Error) {
        let silent = matches!(error, Error::Unreachable { reason, .. } if reason == SILENT);
        let patience = self.hub.options.call_timeout.mul_f32(0.75);
        if silent && self.answered.lock().is_none_or(|answered| answered.elapsed() >= patience) {
            self.set_outage(Some(error.clone()));
        }
        if !self.probing.swap(true, Ordering::SeqCst) {
            self.hub.spawn(self.clone().probe(transport.clone()));
        }
    }

    async fn probe(self: Arc<Self>, transport: Transport) {
        let call = soap::service_content();
        for failures in 1.. {
            let Ok(request) = soap::request(&transport, Service::Vim, soap::FIRST_VERSION, None, &call) else { break };
            let began = Instant::now();
            let reply = transport.send(request, self.hub.options.call_timeout).await;
            self.hub.observer.call(&self.name, call.name(), reply.is_ok(), began.elapsed());
            let Err(error @ Error::Unreachable { .. }) = reply else { break };
            self.set_outage(Some(error));
            sleep(backoff(failures)).await;
            if self.users.lock().is_empty() {
                break;
            }
        }
        // In this order, an outage declared in between always has a probe to end it.
        self.probing.store(false, Ordering::SeqCst);
        self.set_outage(None);
    }

    fn set_outage(&self, error: Option<Error>) {
        let down = error.is_some();
        if self.outage.send_replace(error.map(Error::unsent)).is_some() == down {
            return;
        }
        tracing::info!(server = self.name, reachable = !down, "vCenter's reachability changed");
        self.wake_users();
    }

    fn wake_users(&self) {
        let users: Vec<User> = self.users.lock().iter().cloned().collect();
        self.hub.wake(users);
    }
}
