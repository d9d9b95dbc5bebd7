//! One login's way to its vCenter, and whether vCenter answers there.
//!
//! An outage belongs to one login. Its address, its trust or its account may be all that is wrong, so what it finds
//! proves nothing about other logins to the same host. They are only prompted to probe for themselves.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use http::{Request, StatusCode, header::LOCATION};
use parking_lot::Mutex;
use reqwest::Url;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Endpoint, Error, Result, Transport, TransportError, Verification,
    context::{Context, User, retry_delays},
    watched::Watched,
    wire::{
        http::Reply,
        soap::{self, Service},
    },
};

/// The connections to one host and port.
#[derive(Default)]
pub(crate) struct Peers(Mutex<Vec<Weak<Connection>>>);

pub(crate) struct Connection {
    pub endpoint: Endpoint,
    pub context: Arc<Context>,
    /// Woken when an outage begins or ends, and when the certificate stops being trusted.
    pub users: Mutex<BTreeSet<User>>,
    transport: Box<dyn Transport>,
    peers: Arc<Peers>,
    outage: Watched<Option<Error>>,
    probing: AtomicBool,
    last_answer: Mutex<Option<Instant>>,
    certificate_refused: AtomicBool,
}

/// One call, ready to be sent.
pub(crate) struct Exchange<'a> {
    /// For the observer.
    pub name: &'a str,
    pub request: Request<String>,
    pub deadline: Duration,
    /// It goes to the vim25 service. REST and PBM can be down while that works, so their silence is no outage.
    pub is_vim: bool,
}

impl Connection {
    pub fn new(
        endpoint: Endpoint,
        transport: Box<dyn Transport>,
        context: &Arc<Context>,
        peers: &Arc<Peers>,
    ) -> Arc<Self> {
        let connection = Arc::new(Self {
            endpoint,
            context: context.clone(),
            users: Mutex::default(),
            transport,
            peers: peers.clone(),
            outage: Watched::default(),
            probing: AtomicBool::new(false),
            last_answer: Mutex::default(),
            certificate_refused: AtomicBool::new(false),
        });
        let mut peers = peers.0.lock();
        peers.retain(|peer| peer.strong_count() > 0);
        peers.push(Arc::downgrade(&connection));
        connection
    }

    pub fn verification(&self) -> Verification {
        self.transport.verification()
    }

    pub fn fingerprint(&self) -> Option<String> {
        self.transport.fingerprint()
    }

    pub fn certificate_expiry(&self) -> Option<i64> {
        self.transport.certificate_expiry()
    }

    /// Whether a certificate has been refused since the last answer.
    pub fn certificate_refused(&self) -> bool {
        self.certificate_refused.load(Ordering::SeqCst)
    }

    /// Fails at once during an outage.
    pub fn check(&self) -> Result<()> {
        self.outage.lock().clone().map_or(Ok(()), Err)
    }

    pub async fn until_down(&self) -> Error {
        self.outage.until(Option::clone).await
    }

    pub async fn until_up(&self) {
        self.outage.until(|outage| outage.is_none().then_some(())).await;
    }

    pub fn error(&self, failure: TransportError) -> Error {
        failure.into_error(&self.endpoint.name)
    }

    /// Makes one call, tells the observer, and learns from it whether vCenter answers.
    pub async fn exchange<T>(
        self: &Arc<Self>,
        call: Exchange<'_>,
        decode: impl FnOnce(Reply) -> Result<T>,
    ) -> Result<T> {
        self.check()?;
        let began = Instant::now();
        let reply = self.send(call.request, call.deadline).await;
        match &reply {
            Err(TransportError::TimedOut { .. }) if call.is_vim => self.note_silence(),
            Err(TransportError::TimedOut { .. } | TransportError::Failed { .. }) => self.start_probe(),
            _ => {}
        }
        let result = reply.map_err(|failure| self.error(failure)).and_then(decode);
        self.context.observer.call(&self.endpoint.name, call.name, result.as_ref().err(), began.elapsed());
        result
    }

    /// One unanswered call is not an outage, so a probe decides. But if no call at all has been answered for most of
    /// a deadline, the outage begins now, which spares the other users the wait.
    pub fn note_silence(self: &Arc<Self>) {
        let patience = self.context.options.call_timeout.mul_f32(0.75);
        if self.last_answer.lock().is_none_or(|answered| answered.elapsed() >= patience) {
            self.set_outage(Some(self.error(TransportError::TimedOut { sent: false })));
        }
        self.start_probe();
    }

    async fn send(&self, request: Request<String>, deadline: Duration) -> Result<Reply, TransportError> {
        let path = request.uri().path().to_owned();
        let response = timeout(deadline, self.transport.send(request)).await;
        let response = response.unwrap_or(Err(TransportError::TimedOut { sent: true })).inspect_err(|failure| {
            if matches!(failure, TransportError::Untrusted { .. }) {
                self.note_refused_certificate();
            }
        })?;
        let reason = match response.status() {
            status if status.is_redirection() => {
                let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
                self.explain_redirect(status, &path, location)
            }
            // What a proxy, or vCenter's own front end, says while the service behind it is down.
            status if matches!(status.as_u16(), 502..=504) => format!("it answered HTTP {status}"),
            _ => {
                *self.last_answer.lock() = Some(Instant::now());
                self.certificate_refused.store(false, Ordering::SeqCst);
                return Ok(response.into());
            }
        };
        Err(TransportError::Failed { reason, sent: true })
    }

    /// Of the target only the origin is shown, since the rest may hold a token or change with every request.
    fn explain_redirect(&self, status: StatusCode, path: &str, location: Option<&str>) -> String {
        let url = &self.endpoint.url;
        let target = location.and_then(|location| Url::parse(location).ok()).map(|target| target.origin());
        let advice = match target.filter(|target| target.is_tuple() && *target != url.origin()) {
            _ if path == url.path() && path != "/sdk" => {
                "so it is not vCenter's API; give the host alone, without a path".to_owned()
            }
            Some(target) => {
                format!("which is not followed; if vCenter is at {}, give that address", target.ascii_serialization())
            }
            None => "which is not followed; the address must lead straight to vCenter's API".to_owned(),
        };
        format!("{path} answered with a redirect (HTTP {status}), {advice}")
    }

    fn note_refused_certificate(&self) {
        let was_trusted = self.last_answer.lock().is_some();
        if !self.certificate_refused.swap(true, Ordering::SeqCst) && was_trusted {
            self.wake_users();
        }
    }

    fn start_probe(self: &Arc<Self>) {
        if !self.probing.swap(true, Ordering::SeqCst) {
            self.context.spawn(self.clone().probe());
        }
    }

    /// Makes a call that needs no session, until it is answered or the login has no users.
    async fn probe(self: Arc<Self>) {
        let call = soap::service_content();
        for delay in retry_delays() {
            let Ok(request) = soap::request(&self.endpoint, Service::Vim, soap::FIRST_VERSION, None, &call) else {
                break;
            };
            let began = Instant::now();
            let reply = self.send(request, self.context.options.call_timeout).await;
            let error = reply.as_ref().err().map(|failure| self.error(failure.clone()));
            self.context.observer.call(&self.endpoint.name, call.name(), error.as_ref(), began.elapsed());
            let Err(failure @ (TransportError::TimedOut { .. } | TransportError::Failed { .. })) = reply else { break };
            self.set_outage(Some(self.error(failure)));
            sleep(delay).await;
            if self.users.lock().is_empty() {
                break;
            }
        }
        // In this order, an outage that begins between the two lines still gets a probe to end it.
        self.probing.store(false, Ordering::SeqCst);
        self.set_outage(None);
    }

    fn set_outage(&self, error: Option<Error>) {
        let down = error.is_some();
        let was_down = self.outage.update(|outage| std::mem::replace(outage, error.map(Error::unsent)).is_some());
        if was_down == down {
            return;
        }
        // An outage also ends with the login's last user, which says nothing about vCenter.
        match down {
            true => tracing::warn!(server = self.endpoint.name, "vCenter does not answer a login"),
            false if self.users.lock().is_empty() => {}
            false => tracing::info!(server = self.endpoint.name, "vCenter answers a login again"),
        }
        self.wake_users();
        // A login that has never had an answer says nothing about the host.
        if down && self.last_answer.lock().is_some() {
            let peers: Vec<Arc<Self>> = self.peers.0.lock().iter().filter_map(Weak::upgrade).collect();
            peers.iter().filter(|peer| !peer.users.lock().is_empty()).for_each(Self::start_probe);
        }
    }

    fn wake_users(&self) {
        let users = self.users.lock().clone();
        self.context.wake(users);
    }
}
