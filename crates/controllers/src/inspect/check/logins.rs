//! Logs in as the manager would, with accounts and CA bundles from the manifests or the management cluster.

use capv_api::names::label;
use capv_api::{IdentityKind, VSphereCluster, VSphereClusterIdentity};
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use capv_vsphere::{Login, Session, Trust, Vcenters};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use prometheus_client::registry::Registry;

use super::Sources;
use crate::credentials::{Account, Source, admits};
use crate::halt::{Flow, Halt};
use crate::inspect::Scope;
use crate::meters::Meters;
use crate::{secrets, vcenter};

pub struct Logins<'a> {
    sources: &'a Sources<'a>,
    scope: &'a Scope,
    vcenters: Vcenters,
}

impl<'a> Logins<'a> {
    pub fn new(sources: &'a Sources<'a>, scope: &'a Scope) -> Self {
        let vcenters =
            vcenter::pool(&scope.settings(None), Signals::default(), Meters::register(&mut Registry::default()));
        Self { sources, scope, vcenters }
    }

    pub fn source(&self, infra: Option<&VSphereCluster>) -> Source {
        Source::of(&self.scope.settings(None), infra)
    }

    /// Also returns whether a CA bundle was on offer.
    pub async fn log_in(
        &self,
        server: &str,
        pins: &[Option<&str>],
        infra: Option<&VSphereCluster>,
    ) -> Flow<(Session, bool)> {
        let account = self.account(infra).await?;
        let mut ca_bundles = Vec::new();
        if pins.iter().all(Option::is_none) {
            for namespace in &self.source(infra).bundles_in {
                ca_bundles.extend(
                    self.sources
                        .list::<ConfigMap>(Some(namespace), Some(label::TRUST))
                        .await?
                        .iter()
                        .flat_map(vcenter::pem_texts),
                );
            }
        }
        let offered = !ca_bundles.is_empty();
        let pins: Vec<String> = pins.iter().flatten().map(|pin| (*pin).to_owned()).collect();
        // One name for each login keeps them all until the end.
        let user = format!("{server} {pins:?} {:?}", infra.map(Object::key));
        let trust = Trust { pins, ca_bundles, require_verified: !self.scope.allow_unverified };
        let login = Login { server: server.to_owned(), username: account.username, password: account.password, trust };
        Ok((self.vcenters.session(&user, &login).await?, offered))
    }

    async fn account(&self, infra: Option<&VSphereCluster>) -> Flow<Account> {
        let home = &self.scope.provider_namespace;
        let Some((infra, named)) = infra.and_then(|infra| Some((infra, infra.spec.identity_ref.as_ref()?))) else {
            return self.scope.manager_account(self.sources.kube).await.map_err(Halt::NoAccount);
        };
        let mut key = infra.sibling(&named.name);
        if named.kind == IdentityKind::VSphereClusterIdentity {
            let refuse = |problem: &str| Halt::NoAccount(format!("VSphereClusterIdentity {} {problem}", named.name));
            let identity = self.sources.get::<VSphereClusterIdentity>(&Key::cluster_scoped(&named.name)).await?;
            let identity = identity.ok_or_else(|| refuse("does not exist"))?;
            let namespace = self.sources.get::<Namespace>(&Key::cluster_scoped(&key.namespace)).await?;
            let mut labels = namespace.and_then(|namespace| namespace.metadata.labels).unwrap_or_default();
            labels.insert("kubernetes.io/metadata.name".to_owned(), key.namespace.clone());
            admits(&identity, &key.namespace, Some(&labels)).map_err(|problem| refuse(&problem))?;
            key = Key::new(home, &identity.spec.secret_name);
        }
        let refuse = |problem: &str| Halt::NoAccount(format!("Secret {key} {problem}"));
        let secret = self
            .sources
            .get::<Secret>(&key)
            .await?
            .ok_or_else(|| refuse("does not exist, or has a value that is not text"))?;
        let value = |name| {
            secret
                .string_data
                .as_ref()
                .and_then(|data| data.get(name))
                .map(String::as_bytes)
                .or(secrets::value(&secret, name))
        };
        Account::new(value("username"), value("password")).map_err(|problem| refuse(&problem))
    }

    pub async fn close(self) {
        self.vcenters.close().await;
    }
}
