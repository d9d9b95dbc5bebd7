//! Which user is bound to which login, and when a login ends.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fmt,
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{
    Connector, Endpoint, Error, Https, Observer, Options, Result, Session, Trust,
    client::Client,
    connection::Connection,
    context::{Context, User},
    digest::{Digest, digest},
    server::Server,
};

/// How long a login outlives its last user, in case another follows.
const LINGER: Duration = Duration::from_secs(5);

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Login {
    /// A host, `host:port`, a bare IPv6 address or a URL.
    pub server: String,
    pub username: String,
    /// Line ends after it are ignored.
    pub password: String,
    pub trust: Trust,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.server.rsplit('@').next().unwrap_or_default();
        f.debug_struct("Login").field("server", &server).finish_non_exhaustive()
    }
}

/// All logins of a process. Dropping it aborts their background work; [`Vcenters::close`] also logs out.
pub struct Vcenters {
    context: Arc<Context>,
    connector: Arc<dyn Connector>,
    registry: Arc<Mutex<Registry>>,
}

/// A digest of server, credential and trust.
type Key = Digest;

#[derive(Default)]
struct Registry {
    closed: bool,
    users: BTreeMap<User, Key>,
    logins: BTreeMap<Key, Bound>,
    servers: BTreeMap<String, Arc<Server>>,
}

struct Bound {
    session: Session,
    users: usize,
    expires: Option<Instant>,
}

impl Vcenters {
    pub fn new(options: Options, observer: Arc<dyn Observer>) -> Self {
        Self::with_connector(options, observer, Arc::new(Https { proxy: |_| None }))
    }

    /// As [`Vcenters::new`], with every request carried by a transport from `connector`.
    pub fn with_connector(options: Options, observer: Arc<dyn Observer>, connector: Arc<dyn Connector>) -> Self {
        Self { context: Context::new(options, observer), connector, registry: Arc::default() }
    }

    /// Binds `user` to this login, even if it then fails, and releases the user's previous one.
    /// Makes no call when the login is already there.
    pub async fn session(&self, user: &str, login: &Login) -> Result<Session> {
        let session = self.bind(user, login).inspect_err(|_| self.unbind(user, Duration::ZERO))?;
        session.client.soap_session().await?;
        session.client.confirm_trust().await?;
        Ok(session)
    }

    /// Forgets `user`, with its watches and its place in the queue. Its running tasks keep their slots.
    pub fn release(&self, user: &str) {
        self.unbind(user, LINGER);
    }

    /// Logs out everywhere. Later calls fail with [`Error::Closed`].
    pub async fn close(&self) {
        let logins =
            std::mem::replace(&mut *self.registry.lock(), Registry { closed: true, ..Default::default() }).logins;
        join_all(logins.values().map(|bound| bound.session.log_out())).await;
    }

    fn bind(&self, user: &str, login: &Login) -> Result<Session> {
        let endpoint = Endpoint::parse(&login.server)?;
        let trust = login.trust.normalized()?;
        let username = login.username.trim_start_matches('\u{feff}').trim();
        let password = login.password.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        for (field, value) in [("username", username), ("password", password)] {
            if value.is_empty() {
                return Err(Error::invalid(field, "", "is empty"));
            }
        }
        let strictness = if trust.require_verified { "verified" } else { "any" };
        let settings = [endpoint.url.as_str(), username, password, strictness, &trust.pins.join(",")];
        let key = digest(settings.into_iter().chain(trust.ca_bundles.iter().map(String::as_str)));
        {
            let registry = self.registry.lock();
            if let Some(bound) = registry.logins.get(&key).filter(|_| registry.users.get(user) == Some(&key)) {
                return Ok(bound.session.clone());
            }
        }
        self.unbind(user, Duration::ZERO);

        let mut registry = self.registry.lock();
        let Registry { closed: false, users, logins, servers } = &mut *registry else { return Err(Error::Closed) };
        let bound = match logins.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                servers.retain(|_, server| Arc::strong_count(server) > 1 || server.passwords.prune());
                let transport = self.connector.connect(&endpoint, &trust, self.context.options.call_timeout)?;
                let name = &endpoint.name;
                let server = servers.entry(name.clone()).or_insert_with(|| Server::new(name, &self.context));
                let connection = Connection::new(endpoint, transport, &self.context, &server.peers);
                let client = Client::new(connection, &server.passwords, username, password);
                let session = Session::new(server.clone(), client, username);
                entry.insert(Bound { session, users: 0, expires: None })
            }
        };
        let user = User::from(user);
        bound.users += usize::from(users.insert(user.clone(), key) != Some(key));
        bound.expires = None;
        bound.session.client.connection.users.lock().insert(user);
        Ok(bound.session.clone())
    }

    fn unbind(&self, user: &str, linger: Duration) {
        let expires = Instant::now() + linger;
        let mut registry = self.registry.lock();
        let Some(key) = registry.users.remove(user) else { return };
        let Some(bound) = registry.logins.get_mut(&key) else { return };
        let session = bound.session.clone();
        bound.users -= 1;
        let unused = bound.users == 0;
        bound.expires = unused.then_some(expires);
        drop(registry);

        session.client.connection.users.lock().remove(user);
        session.server.slots.leave(user);
        session.mirror.update(|state| state.release(user));
        if unused {
            let registry = self.registry.clone();
            self.context.spawn(async move {
                sleep_until(expires).await;
                if registry.lock().remove_expired(&key, expires) {
                    session.log_out().await;
                }
            });
        }
    }
}

impl Registry {
    fn remove_expired(&mut self, key: &Key, expires: Instant) -> bool {
        self.logins.get(key).is_some_and(|bound| bound.expires == Some(expires)) && self.logins.remove(key).is_some()
    }
}

impl Drop for Vcenters {
    fn drop(&mut self) {
        self.context.stop();
        let logins = std::mem::take(&mut self.registry.lock().logins);
        logins.values().for_each(|bound| bound.session.close());
    }
}
