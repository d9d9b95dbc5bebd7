//! The vCenter account of a VSphereCluster: from its Secret, its identity's, or the manager's file.

pub mod file;
pub mod users;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use capv_api::{IdentityKind, VSphereCluster, VSphereClusterIdentity};
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use file::CredentialsFile;
use users::Users;

use crate::halt::{Flow, Halt};
use crate::world::{SecretMeta, identity_name};
use crate::{Hub, Settings, secrets};

#[derive(Clone, PartialEq, Eq)]
pub struct Account {
    pub username: String,
    pub password: String,
}

impl std::fmt::Debug for Account {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Account").finish_non_exhaustive()
    }
}

impl Account {
    /// The problem, if any, reads as the end of a sentence about the source.
    pub fn new(username: Option<&[u8]>, password: Option<&[u8]>) -> Result<Self, String> {
        let text = |key: &str, value: Option<&[u8]>| {
            let text = str::from_utf8(value.unwrap_or_default()).ok().filter(|text| !text.contains('\0'));
            let text = text.ok_or_else(|| format!("has a value for the key {key} that is not UTF-8 text"))?;
            // `echo` and editors add these, and no account has them.
            let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            if text.trim().is_empty() { Err(format!("has no value for the key {key}")) } else { Ok(text.to_owned()) }
        };
        Ok(Self { username: text("username", username)?, password: text("password", password)? })
    }
}

/// Where an account comes from.
pub struct Source {
    pub name: String,
    /// The namespaces whose CA bundles may vouch for a server that it is sent to: its own, and the manager's.
    pub bundles_in: Vec<String>,
}

impl Source {
    pub fn of(settings: &Settings, infra: Option<&VSphereCluster>) -> Self {
        let name = match infra.and_then(|infra| infra.spec.identity_ref.as_ref()) {
            Some(identity) => format!("{:?} {} (spec.identityRef)", identity.kind, identity.name),
            None => format!("the credentials file {}", settings.credentials_file.display()),
        };
        let own = infra.filter(|infra| identity_name(infra, IdentityKind::Secret).is_some());
        let mut bundles_in: Vec<_> = own.map(|infra| infra.key().namespace).into_iter().collect();
        bundles_in.push(settings.manager_namespace.clone());
        bundles_in.dedup();
        Self { name, bundles_in }
    }
}

/// The accounts that have been read.
pub struct Accounts {
    pub file: CredentialsFile,
    /// Each lasts as long as the cache holds the version of the Secret that it came from.
    read: tokio::sync::Mutex<HashMap<Key, Read>>,
}

struct Read {
    version: Weak<SecretMeta>,
    account: Result<Account, String>,
}

impl Accounts {
    pub fn new(file: PathBuf, signals: Signals) -> Self {
        Self { file: CredentialsFile::new(file, signals), read: Default::default() }
    }
}

/// Whether clusters in a namespace with these labels may use the identity.
pub fn admits(
    identity: &VSphereClusterIdentity,
    namespace: &str,
    labels: Option<&BTreeMap<String, String>>,
) -> Result<(), String> {
    let allowed =
        identity.spec.allowed_namespaces.as_ref().ok_or("has no spec.allowedNamespaces, so it admits no namespace")?;
    match labels.map(|labels| allowed.selector.matches(labels)) {
        Some(Ok(true)) => Ok(()),
        Some(Err(error)) => Err(format!("has a bad spec.allowedNamespaces.selector: {error}")),
        _ => Err(format!("does not admit namespace {namespace} in its spec.allowedNamespaces")),
    }
}

impl Hub {
    /// Where a cluster's account comes from.
    pub fn account_source(&self, infra: Option<&VSphereCluster>) -> Source {
        Source::of(&self.settings, infra)
    }

    /// The account of `infra`, or without one the manager's.
    pub async fn account(&self, infra: Option<&VSphereCluster>) -> Flow<Account> {
        let home = &self.settings.manager_namespace;
        let Some((infra, named)) = infra.and_then(|infra| Some((infra, infra.spec.identity_ref.as_ref()?))) else {
            let account = self.accounts.file.account();
            return account.map_err(|problem| Halt::NoAccount(format!("There is no spec.identityRef, and {problem}")));
        };
        let refuse = |kind: IdentityKind, name: &str, problem: &str| {
            Halt::NoAccount(format!("spec.identityRef: {kind:?} {name} {problem}"))
        };
        let key = match named.kind {
            IdentityKind::Secret => infra.sibling(&named.name),
            IdentityKind::VSphereClusterIdentity => {
                let secret = self.secret_of_identity(&named.name, &infra.key().namespace);
                secret.map_err(|problem| refuse(named.kind, &named.name, &problem))?
            }
        };
        let refuse = |problem: &str| refuse(IdentityKind::Secret, &key.name, problem);
        let secret = self.secrets.meta(&key).await?.ok_or_else(|| refuse("does not exist"))?;
        if named.kind == IdentityKind::Secret
            && let Users::Identity(identity) = self.world.users(&secret, home)
        {
            return Err(refuse(&format!("belongs to VSphereClusterIdentity {}", identity.key())));
        }
        self.read_account(&secret).await?.map_err(|problem| refuse(&problem))
    }

    fn secret_of_identity(&self, name: &str, namespace: &str) -> Result<Key, String> {
        let identity = self.world.identities.get(&Key::cluster_scoped(name)).ok_or("does not exist")?;
        self.admits(&identity, namespace)?;
        if identity.status.as_ref().and_then(|status| status.ready) != Some(true) {
            return Err("is not ready; see its conditions".to_owned());
        }
        Ok(Key::new(&self.settings.manager_namespace, &identity.spec.secret_name))
    }

    /// Whether clusters in `namespace` may use the identity.
    pub fn admits(&self, identity: &VSphereClusterIdentity, namespace: &str) -> Result<(), String> {
        let found = self.world.namespaces.get(&Key::cluster_scoped(namespace));
        admits(identity, namespace, found.map(|found| found.metadata.labels.clone().unwrap_or_default()).as_ref())
    }

    /// One read serves everyone whom a change of the Secret has woken.
    async fn read_account(&self, secret: &Arc<SecretMeta>) -> Flow<Result<Account, String>> {
        let key = secret.key();
        let mut read = self.accounts.read.lock().await;
        if let Some(known) = read.get(&key).filter(|known| known.version.upgrade().is_some_and(|it| it == *secret)) {
            return Ok(known.account.clone());
        }
        let account = match self.secrets.read(&key).await? {
            Some(body) => Account::new(secrets::value(&body, "username"), secrets::value(&body, "password")),
            None => return Ok(Err("does not exist".to_owned())),
        };
        read.retain(|_, known| known.version.strong_count() > 0);
        read.insert(key, Read { version: Arc::downgrade(secret), account: account.clone() });
        Ok(account)
    }
}
