//! One login as its users see it: the client, the mirror and what has been looked up.
//!
//! What can be done with a [`Session`] is in the modules above it: `watch`, `find`, `clone`, `actions` and `placement`.

use std::{fmt, ops::Deref, sync::Arc};

use crate::{
    About, Kind, MoRef, Result, Verification,
    caches::Caches,
    client::Client,
    inventory::{Inventory, Near},
    mirror::Mirror,
    server::Server,
};

/// A login to one vCenter, shared by everybody with the same server, credential and trust.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

/// The inside of a [`Session`]. It has no public members.
pub struct Shared {
    pub(crate) server: Arc<Server>,
    /// The user name in lower case.
    pub(crate) account: Arc<str>,
    pub(crate) client: Arc<Client>,
    pub(crate) mirror: Arc<Mirror>,
    pub(crate) inventory: Inventory,
    pub(crate) caches: Caches,
}

impl Deref for Session {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("server", &self.server()).finish_non_exhaustive()
    }
}

impl Session {
    pub(crate) fn new(server: Arc<Server>, client: Arc<Client>, username: &str) -> Self {
        Self(Arc::new(Shared {
            server,
            account: username.to_lowercase().into(),
            mirror: Mirror::new(client.clone()),
            inventory: Inventory::new(client.clone()),
            caches: Caches::new(),
            client,
        }))
    }

    pub fn about(&self) -> About {
        self.client.about.lock().clone()
    }

    /// Why the server's certificate was accepted.
    pub fn verification(&self) -> Verification {
        self.client.connection.verification()
    }

    /// The SHA-256 thumbprint of the certificate that the server last presented and that was accepted, however that
    /// came about. `None` over plain HTTP.
    pub fn fingerprint(&self) -> Option<String> {
        self.client.connection.fingerprint()
    }

    /// When that certificate expires, in Unix time.
    pub fn certificate_expiry(&self) -> Option<i64> {
        self.client.connection.certificate_expiry()
    }

    /// The [`name`](crate::Endpoint::name) of the server.
    pub fn server(&self) -> &str {
        self.client.server()
    }

    /// The user name, in lower case.
    pub fn account(&self) -> &str {
        &self.account
    }

    /// The one object of `kind` that `text` means: a reference, a name at any depth, or a path; each name may be a
    /// pattern. Empty text means the default, where there is one. `field` names the text in errors.
    ///
    /// An empty `datacenter` means the only one. For [`Kind::Datacenter`] it is ignored.
    pub async fn lookup(&self, kind: Kind, datacenter: &str, text: &str, field: &str) -> Result<MoRef> {
        self.lookup_in(kind, datacenter, text, field, "").await
    }

    /// As [`Session::lookup`], but of several pools, datastores or networks, those of `compute_cluster` are preferred.
    pub async fn lookup_in(
        &self,
        kind: Kind,
        datacenter: &str,
        text: &str,
        field: &str,
        compute_cluster: &str,
    ) -> Result<MoRef> {
        Ok(self.inventory.locate(kind, datacenter, text, field, Near::compute_cluster(compute_cluster)).await?.moref)
    }

    /// The path of every object of `kind`, to tell a user what a wrong name may have meant. It walks the whole
    /// inventory, so the answer is remembered as long as names are.
    pub async fn paths(&self, kind: Kind) -> Result<Arc<[String]>> {
        self.caches.paths.get(kind, || async { Ok(self.inventory.paths(kind).await?.into()) }).await
    }

    /// Has vCenter end the session behind its users' backs, to see that they carry on.
    pub async fn let_lapse(&self) -> Result<()> {
        self.client.let_lapse().await
    }

    /// Drops every cached name, because vCenter has rejected an object that one led to.
    pub(crate) fn forget_lookups(&self) {
        self.inventory.clear();
        self.caches.clear_lookups();
    }

    /// Runs `work`, and once more with fresh lookups if one of its objects is gone.
    pub(crate) async fn redoing_lookups<T, F: Future<Output = Result<T>>>(&self, work: impl Fn() -> F) -> Result<T> {
        let mut retried = false;
        loop {
            match work().await {
                Err(error) if error.is_missing_object() && !retried => self.forget_lookups(),
                result => return result,
            }
            retried = true;
        }
    }

    /// Refuses further calls and stops the mirror.
    pub(crate) fn close(&self) {
        self.client.close();
        self.mirror.update(|state| state.close());
    }

    pub(crate) async fn log_out(&self) {
        self.close();
        self.client.log_out().await;
    }
}
