//! One login: getting it, using it, renewing it and ending it.

use std::{
    fmt,
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

use crate::{
    Error, MoRef, Result, Verification,
    cache::Cache,
    clone::Sources,
    inventory::Inventory,
    mirror::Mirror,
    placement::Placement,
    server::{Gate, Server},
    wire::{
        http::Transport,
        soap::{self, Service, method},
        xml::Node,
    },
};

/// A refused certificate or login is the answer for everybody for this long.
const REFUSAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct About {
    /// Such as `8.0.3`.
    pub version: String,
    /// `VirtualCenter`, or `HostAgent` for a bare ESXi host.
    pub api_type: String,
}

impl About {
    pub fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }
}

/// A login to one vCenter, shared by everybody with the same server, credential and trust.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

/// The inside of a [`Session`]. It has no public members.
pub struct Shared {
    pub(crate) server: Arc<Server>,
    pub(crate) transport: Transport,
    pub(crate) gate: Arc<Gate>,
    pub(crate) username: String,
    pub(crate) password: String,
    pub(crate) mirror: Mirror,
    pub(crate) inventory: Inventory,
    pub(crate) sources: Sources,
    pub(crate) placement: Placement,
    pub(crate) host_names: Cache<MoRef, String>,
    pub(crate) stamps: Cache<(), Arc<Vec<(MoRef, String)>>>,
    handshake: Cache<(), Result<()>>,
    about: Mutex<About>,
    ticket: watch::Sender<Option<Arc<Ticket>>>,
    /// Held while logging in or out. Holds the last failure.
    turn: tokio::sync::Mutex<Option<(Instant, Error)>>,
    closed: AtomicBool,
}

/// One session on the server, and the objects that its service content names.
pub(crate) struct Ticket {
    cookie: Option<String>,
    version: String,
    sessions: MoRef,
    pub root: MoRef,
    pub collector: MoRef,
    pub views: MoRef,
    pub search: MoRef,
    pub crypto: Option<MoRef>,
}

impl Deref for Session {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("server", &self.server.name).finish_non_exhaustive()
    }
}

impl Session {
    pub(crate) fn new(server: Arc<Server>, transport: Transport, gate: Arc<Gate>, user: &str, password: &str) -> Self {
        Self(Arc::new(Shared {
            mirror: Mirror::new(&server.hub),
            server,
            transport,
            gate,
            username: user.into(),
            password: password.into(),
            inventory: Inventory::new(),
            sources: Sources::new(),
            placement: Placement::new(),
            host_names: Cache::new(Duration::from_secs(3600)),
            stamps: Cache::new(Duration::ZERO),
            handshake: Cache::new(REFUSAL),
            about: Mutex::default(),
            ticket: watch::Sender::new(None),
            turn: Default::default(),
            closed: AtomicBool::new(false),
        }))
    }

    pub fn about(&self) -> About {
        self.about.lock().clone()
    }

    /// Why the server's certificate was accepted.
    pub fn verification(&self) -> Verification {
        self.transport.verifier.accepted()
    }

    /// The host, with the port if it is not the default.
    pub fn server(&self) -> &str {
        &self.server.name
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.server.hub.options.call_timeout
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.closed.load(Ordering::SeqCst) { Err(Error::Closed) } else { self.server.check() }
    }

    /// The current session, logging in if there is none.
    pub(crate) async fn ticket(&self) -> Result<Arc<Ticket>> {
        let current = || self.check().map(|()| self.ticket.borrow().clone());
        if let Some(ticket) = current()? {
            return Ok(ticket);
        }
        let asked = Instant::now();
        let mut failure = self.turn.lock().await;
        if let Some(ticket) = current()? {
            return Ok(ticket);
        }
        self.gate.check()?;
        if let Some((_, error)) = failure.as_ref().filter(|(until, _)| asked < *until) {
            return Err(error.clone());
        }
        let result = Box::pin(self.log_in()).await.map_err(Error::unsent);
        *failure = result.as_ref().err().map(|error| match error {
            Error::Unreachable { .. } => (Instant::now(), error.clone()),
            _ => (Instant::now() + REFUSAL, error.clone()),
        });
        self.ticket.send_replace(result.as_ref().ok().cloned());
        result
    }

    /// A session outlives the certificate that it was made under. Once one has been refused, this looks again.
    pub(crate) async fn confirm_trust(&self) -> Result<()> {
        if self.transport.verifier.refusal().is_none() {
            return Ok(());
        }
        let handshake =
            async { Ok(self.send(Service::Vim, None, &soap::service_content(), self.timeout()).await.map(drop)) };
        self.handshake.get((), Box::pin(handshake)).await?.map_err(Error::unsent)
    }

    async fn log_in(&self) -> Result<Arc<Ticket>> {
        let (content, _) = self.send(Service::Vim, None, &soap::service_content(), self.timeout()).await?;
        let content = content.at("returnval").unwrap_or(&content);
        let version = Some(content.text_at("about.apiVersion"))
            .filter(|version| !version.is_empty() && version.chars().all(|c| c.is_ascii_digit() || c == '.'));
        let mut ticket = Ticket {
            cookie: None,
            version: version.unwrap_or(soap::FIRST_VERSION).into(),
            sessions: content.required("sessionManager")?,
            root: content.required("rootFolder")?,
            collector: content.required("propertyCollector")?,
            views: content.required("viewManager")?,
            search: content.required("searchIndex")?,
            crypto: content.moref_at("cryptoManager"),
        };
        let call = method("Login", &ticket.sessions)
            .set("userName", &self.username)
            .set("password", &self.password)
            .set("locale", "en_US");
        let attempt = async {
            match self.send(Service::Vim, Some(&ticket), &call, self.timeout()).await {
                Ok((_, cookie)) => cookie.map(Some).ok_or_else(|| Error::protocol("Login set no session cookie")),
                Err(error) if error.is_fault("InvalidLogin") || error.is_fault("PasswordExpired") => Ok(None),
                Err(error) => Err(error),
            }
        };
        ticket.cookie = Some(self.gate.attempt(attempt).await?);
        *self.about.lock() = About {
            version: content.text_at("about.version").into(),
            api_type: content.text_at("about.apiType").into(),
        };
        tracing::info!(server = self.server.name, "logged in to vCenter");
        Ok(Arc::new(ticket))
    }

    async fn send(
        &self,
        service: Service,
        ticket: Option<&Ticket>,
        call: &Node,
        deadline: Duration,
    ) -> Result<(Node, Option<String>)> {
        let version = ticket.map_or(soap::FIRST_VERSION, |ticket| &ticket.version);
        let cookie = ticket.and_then(|ticket| ticket.cookie.as_deref());
        let request = soap::request(&self.transport, service, version, cookie, call)?;
        let decode = |reply| Ok((soap::response(call.name(), &reply)?, reply.cookie));
        self.server.exchange(&self.transport, call.name(), request, deadline, decode).await
    }

    /// A call that is tied to one session, because it names a view, a collector or a page.
    pub(crate) async fn call_as(&self, ticket: &Arc<Ticket>, call: &Node, deadline: Duration) -> Result<Node> {
        let result = Box::pin(self.send(Service::Vim, Some(ticket), call, deadline)).await;
        if result.as_ref().is_err_and(is_lapse) {
            self.ticket.send_if_modified(|current| current.take_if(|current| Arc::ptr_eq(current, ticket)).is_some());
        }
        Ok(result?.0)
    }

    /// Calls, and once more on a new session if vCenter turned the call away because the old one had lapsed.
    pub(crate) async fn call(&self, call: impl Fn(&Ticket) -> Node) -> Result<Node> {
        Ok(self.call_keeping_ticket(call).await?.0)
    }

    pub(crate) async fn call_keeping_ticket(&self, call: impl Fn(&Ticket) -> Node) -> Result<(Node, Arc<Ticket>)> {
        let mut retried = false;
        loop {
            let ticket = self.ticket().await?;
            match self.call_as(&ticket, &call(&ticket), self.timeout()).await {
                Err(error) if is_lapse(&error) && !retried => retried = true,
                result => return Ok((result?, ticket)),
            }
        }
    }

    pub(crate) async fn call_pbm(&self, call: &Node) -> Result<Node> {
        let mut retried = false;
        loop {
            let ticket = self.ticket().await?;
            match Box::pin(self.send(Service::Pbm, Some(&ticket), call, self.timeout())).await {
                // PBM words a lapsed session in several ways. A vim25 call settles it, and renews the session if so.
                Err(error) if !retried && (is_lapse(&error) || error.is_fault("SecurityError")) => {
                    self.properties(&ticket.root, &["name"]).await?;
                    retried = true;
                }
                result => return Ok(result?.0),
            }
        }
    }

    /// Resolves when `ticket` is no longer the current session.
    pub(crate) async fn until_replaced(&self, ticket: &Arc<Ticket>) {
        let replaced = |current: &Option<Arc<Ticket>>| !current.as_ref().is_some_and(|now| Arc::ptr_eq(now, ticket));
        let _ = self.ticket.subscribe().wait_for(replaced).await;
    }

    /// Refuses further calls and stops the mirror.
    pub(crate) fn shut(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.mirror.update(|state| state.close());
    }

    pub(crate) async fn log_out(&self) {
        self.shut();
        let _turn = self.turn.lock().await;
        let soap = async {
            let Some(ticket) = self.ticket.send_replace(None) else { return };
            if let Err(error) = self.call_as(&ticket, &method("Logout", &ticket.sessions), self.timeout()).await {
                tracing::debug!(server = self.server.name, %error, "could not log out of vCenter");
            }
        };
        tokio::join!(soap, self.log_out_of_rest());
    }
}

pub(crate) fn is_lapse(error: &Error) -> bool {
    error.is_fault("NotAuthenticated")
}
