//! Finds accounts and CA bundles for the manager's own login code, in the manifests or the management cluster.
//!
//! Manifests may come from a tenant while the accounts are read with the operator's rights. So whatever lets a live
//! account go somewhere is read from the management cluster alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use capv_api::names::annotation::INHERITED_SERVERS;
use capv_api::names::label;
use capv_api::{VSphereCluster, VSphereClusterIdentity, VSphereVM};
use capv_controllers::Metrics;
use capv_controllers::access::inherited::{InUse, lease};
use capv_controllers::access::{Account, Directory, LoginSecret, Logins, Servers, pem_texts};
use capv_controllers::cache::secrets;
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object, Result};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use prometheus_client::registry::Registry;
use tokio::sync::OnceCell;

use super::sources::{Sources, unless_denied};
use crate::Scope;

pub struct Accounts<'a> {
    sources: &'a Sources<'a>,
    scope: &'a Scope,
    in_use: OnceCell<InUse>,
}

impl<'a> Accounts<'a> {
    pub fn new(sources: &'a Sources<'a>, scope: &'a Scope) -> Self {
        Self { sources, scope, in_use: OnceCell::new() }
    }

    pub fn into_logins(self) -> Logins<Self> {
        let (settings, metrics) = (self.scope.settings(None), Metrics::register(&mut Registry::default()));
        Logins::new(Arc::new(self), capv_controllers::https(), &settings, Signals::default(), metrics)
    }

    /// What a manager would record at its first start.
    async fn in_use(&self) -> Result<&InUse> {
        let list = async || Ok(InUse::new(&self.all::<VSphereCluster>().await?, &self.all::<VSphereVM>().await?));
        self.in_use.get_or_try_init(list).await
    }

    async fn all<K: Object>(&self) -> Result<Vec<Arc<K>>> {
        let objects = match self.sources.list_live::<K>(None, None).await {
            Err(error) if error.is_denied() => self.sources.list_live(self.scope.namespace.as_deref(), None).await,
            objects => objects,
        };
        Ok(unless_denied(objects)?.into_iter().map(Arc::new).collect())
    }

    async fn inherited_by_identity(&self, identity: &VSphereClusterIdentity) -> Result<Servers> {
        let live = self.sources.live::<VSphereClusterIdentity>(&identity.key()).await?;
        let Some(live) = live.filter(|live| live.spec.secret_name == identity.spec.secret_name) else {
            return Ok(Servers::default());
        };
        let secret =
            self.sources.live::<Secret>(&Key::new(&self.scope.provider_namespace, &live.spec.secret_name)).await?;
        let recorded =
            secret.as_ref().and_then(|it| it.annotation(INHERITED_SERVERS)).or(live.annotation(INHERITED_SERVERS));
        if let Some(recorded) = recorded {
            return Ok(Servers::parse(recorded));
        }
        let namespaces = unless_denied(self.sources.list_live::<Namespace>(None, None).await)?;
        let labels: BTreeMap<_, _> = namespaces.into_iter().map(|it| (it.key().name, it.metadata.labels)).collect();
        Ok(self.in_use().await?.by_identity(&live, |name| labels.get(name).cloned().flatten()))
    }
}

impl Directory for Accounts<'_> {
    async fn identity(&self, name: &str) -> Result<Option<Arc<VSphereClusterIdentity>>> {
        let identity = self.sources.get::<VSphereClusterIdentity>(&Key::cluster_scoped(name)).await?;
        // One from a manifest has no status yet. What would keep it from being ready is found with its Secret.
        Ok(identity.map(|mut identity| {
            identity.status.get_or_insert_default().ready = Some(true);
            Arc::new(identity)
        }))
    }

    async fn namespace_labels(&self, name: &str) -> Result<Option<BTreeMap<String, String>>> {
        let namespace = self.sources.get::<Namespace>(&Key::cluster_scoped(name)).await?;
        let mut labels = namespace.and_then(|namespace| namespace.metadata.labels).unwrap_or_default();
        labels.insert("kubernetes.io/metadata.name".to_owned(), name.to_owned());
        Ok(Some(labels))
    }

    async fn secret(&self, key: &Key) -> Result<Option<LoginSecret>> {
        let Some(secret) = self.sources.get::<Secret>(key).await? else {
            let unreadable = LoginSecret { account: Err("is encrypted with SOPS".to_owned()), identity: None };
            return Ok(self.sources.has_encrypted_secret(key).then_some(unreadable));
        };
        let account = Account::from_keys(|name| {
            let text = secret.string_data.as_ref().and_then(|data| data.get(name));
            text.map(String::as_bytes).or(secrets::value(&secret, name))
        });
        let mut identities = Vec::new();
        if key.namespace == self.scope.provider_namespace {
            identities = self.sources.list_live::<VSphereClusterIdentity>(None, None).await?;
            identities.extend_from_slice(&self.sources.list(None, None).await?);
        }
        let identity = identities.iter().find(|identity| identity.spec.secret_name == key.name).map(|it| it.key().name);
        Ok(Some(LoginSecret { account, identity }))
    }

    async fn manager_account(&self) -> Result<Account, String> {
        self.scope.manager_account(self.sources.kube).await
    }

    async fn inherited(&self, identity: Option<&VSphereClusterIdentity>) -> Result<Servers> {
        match (identity, self.sources.kube) {
            (_, None) => Ok(Servers::default()),
            (Some(identity), Some(_)) => self.inherited_by_identity(identity).await,
            (None, Some(kube)) => match lease::read_all(kube, &self.scope.provider_namespace).await {
                Ok(None) => Ok(self.in_use().await?.by_manager()),
                recorded => Ok(unless_denied(recorded)?.unwrap_or_default()),
            },
        }
    }

    async fn ca_bundles(&self, namespace: &str) -> Result<Vec<String>> {
        Ok(self
            .sources
            .list::<ConfigMap>(Some(namespace), Some(label::TRUST))
            .await?
            .iter()
            .flat_map(pem_texts)
            .collect())
    }
}
