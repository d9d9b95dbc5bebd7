//! The manager's [`Directory`]: its caches, its credentials file, and the Secrets that it has read.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use capv_api::VSphereClusterIdentity;
use capv_runtime::{Error, Key, Object, Result};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::account::Account;
use super::directory::{Directory, LoginSecret, pem_texts};
use super::file::CredentialsFile;
use super::inherited::InheritedServers;
use super::servers::Servers;
use crate::cache::indexes::BUNDLES_BY_NAMESPACE;
use crate::cache::secret_users::Users;
use crate::cache::{Caches, SecretMeta, Secrets, secrets};

pub struct Accounts {
    caches: Arc<Caches>,
    secrets: Secrets,
    pub file: CredentialsFile,
    pub inherited: InheritedServers,
    read: Mutex<HashMap<Key, Read>>,
}

/// What one version of a Secret holds. It lasts as long as that version is cached.
struct Read {
    version: Weak<SecretMeta>,
    /// Those who want the same Secret share one call, and wait for no other Secret.
    account: Arc<OnceCell<Result<Account, String>>>,
}

impl Accounts {
    pub fn new(caches: Arc<Caches>, secrets: Secrets, file: CredentialsFile, inherited: InheritedServers) -> Self {
        Self { caches, secrets, file, inherited, read: Mutex::default() }
    }

    /// The account in the Secret, or why it holds none, as the end of a sentence about it.
    pub async fn in_secret(&self, secret: &Arc<SecretMeta>) -> Result<Result<Account, String>> {
        let read = async || {
            Ok(match self.secrets.read(&secret.key()).await? {
                Some(body) => Account::from_keys(|key| secrets::value(&body, key)),
                None => Err("does not exist".to_owned()),
            })
        };
        self.cell(secret).get_or_try_init(read).await.cloned()
    }

    fn cell(&self, secret: &Arc<SecretMeta>) -> Arc<OnceCell<Result<Account, String>>> {
        let (key, mut read) = (secret.key(), self.read.lock());
        if let Some(known) = read.get(&key).filter(|known| known.version.upgrade().is_some_and(|it| it == *secret)) {
            return known.account.clone();
        }
        read.retain(|_, known| known.version.strong_count() > 0);
        let account = Arc::new(OnceCell::new());
        read.insert(key, Read { version: Arc::downgrade(secret), account: account.clone() });
        account
    }
}

impl Directory for Accounts {
    async fn identity(&self, name: &str) -> Result<Option<Arc<VSphereClusterIdentity>>> {
        Ok(self.caches.identities.get(&Key::cluster_scoped(name)))
    }

    async fn namespace_labels(&self, name: &str) -> Result<Option<BTreeMap<String, String>>> {
        Ok(self.caches.namespace_labels(name))
    }

    async fn secret(&self, key: &Key) -> Result<Option<LoginSecret>> {
        let Some(secret) = self.secrets.meta(key).await? else { return Ok(None) };
        let identity = match self.caches.users(&secret) {
            Users::Identity(identity) => Some(identity.key().name),
            Users::Clusters(_) => None,
        };
        Ok(Some(LoginSecret { account: self.in_secret(&secret).await?, identity }))
    }

    async fn manager_account(&self) -> Result<Account, String> {
        self.file.account()
    }

    async fn inherited(&self, identity: Option<&VSphereClusterIdentity>) -> Result<Servers> {
        let servers = match identity {
            None => self.inherited.of_manager(),
            Some(identity) => {
                let secret = self.secrets.meta(&self.caches.secret_of_identity(identity)).await?;
                self.inherited.of_identity(identity, secret.as_deref()).map(|text| Servers::parse(&text))
            }
        };
        // They are worked out in the first moments after a start, and the pass is woken then.
        servers.ok_or(Error::Stale)
    }

    async fn ca_bundles(&self, namespace: &str) -> Result<Vec<String>> {
        let maps = self.caches.trust_bundles.of(namespace).find(&BUNDLES_BY_NAMESPACE, &[namespace]);
        Ok(maps.iter().flat_map(|map| pem_texts(map)).collect())
    }
}
