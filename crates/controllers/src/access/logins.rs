//! Logs objects in to vCenter: finds the account, asks the policy, and wakes the object when vCenter has news for it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use capv_api::VSphereCluster;
use capv_api::names::annotation::VERIFIED_THUMBPRINT;
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use capv_vsphere::{Connector, Observer, Options, Session, Vcenters};

use super::directory::{Directory, LoginSecret};
use super::policy::{self, Credentials, Lender, Loan, Refusal, Target};
use super::source::{AccountOf, Owner, Source};
use crate::metrics::Metrics;
use crate::settings::Settings;

#[derive(Debug)]
pub enum LoginError {
    /// The management cluster could not be asked.
    Kube(capv_runtime::Error),
    /// There is no account, or the namespace may not borrow it.
    NoAccount(String),
    /// The account may not be sent to that server.
    ServerNotListed(String),
    VCenter(capv_vsphere::Error, Box<Source>),
}

impl LoginError {
    /// Whether it takes a change to an object or to the credentials file to get further, so that a retry is useless.
    pub fn needs_a_change(&self) -> bool {
        matches!(self, Self::NoAccount(_) | Self::ServerNotListed(_))
    }
}

impl From<capv_runtime::Error> for LoginError {
    fn from(error: capv_runtime::Error) -> Self {
        Self::Kube(error)
    }
}

impl fmt::Display for LoginError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kube(error) => error.fmt(f),
            Self::NoAccount(problem) => f.write_str(problem),
            Self::ServerNotListed(problem) => write!(f, "spec.server: {problem}"),
            Self::VCenter(error, source) => f.write_str(&source.explain(error)),
        }
    }
}

/// The name under which an object uses vCenter.
pub fn user<K: Object>(key: &Key) -> String {
    format!("{}/{key}", K::kind(&()))
}

pub struct Logins<D> {
    directory: Arc<D>,
    vcenters: Vcenters,
    signals: Signals,
    metrics: Metrics,
    manager_namespace: String,
    credentials_file: String,
    pub require_verified: bool,
}

impl<D: Directory> Logins<D> {
    pub fn new(
        directory: Arc<D>,
        connector: Arc<dyn Connector>,
        settings: &Settings,
        signals: Signals,
        metrics: Metrics,
    ) -> Self {
        let options = Options { call_timeout: settings.vcenter_timeout, task_limit: settings.vcenter_task_limit };
        let observer = Arc::new(Relay { signals: signals.clone(), metrics: metrics.clone() });
        Self {
            directory,
            vcenters: Vcenters::with_connector(options, observer, connector),
            signals,
            metrics,
            manager_namespace: settings.manager_namespace.clone(),
            credentials_file: settings.credentials_file.display().to_string(),
            require_verified: settings.require_verified_tls,
        }
    }

    pub fn source(&self, account: AccountOf<'_>) -> Source {
        Source::of(account, &self.manager_namespace, &self.credentials_file)
    }

    /// Any of the thumbprints will do, and so will that of the cluster whose account it is.
    pub async fn log_in(
        &self,
        user: &str,
        server: &str,
        thumbprints: &[Option<&str>],
        account: AccountOf<'_>,
    ) -> Result<Session, LoginError> {
        self.signals.depend_on(topic(user));
        let source = self.source(account);
        let failed = |error| LoginError::VCenter(error, Box::new(source.clone()));
        let authorized = async {
            let credentials = self.credentials(&source).await?;
            let mut thumbprints: Vec<&str> =
                thumbprints.iter().flatten().copied().chain(account.thumbprint()).collect();
            let mut ca_bundles = Vec::new();
            for namespace in source.bundle_namespaces() {
                if thumbprints.is_empty() {
                    ca_bundles.extend(self.directory.ca_bundles(namespace).await?);
                }
            }
            // Deleting a namespace takes its CA bundles away before its VMs are destroyed.
            if let Some(infra) = account.cluster().filter(|infra| infra.is_terminating() && infra.spec.server == server)
                && thumbprints.is_empty()
                && !self.has_own_ca_bundle(infra).await?
            {
                thumbprints.extend(infra.annotation(VERIFIED_THUMBPRINT));
            }
            let target = Target { server, thumbprints, ca_bundles, require_verified: self.require_verified };
            policy::authorize(credentials, target).map_err(|refusal| match refusal {
                Refusal::Malformed(error) => failed(error),
                Refusal::NotListed(problem) => LoginError::ServerNotListed(problem),
            })
        };
        match authorized.await {
            Ok(login) => {
                self.vcenters.session(user, &login).await.inspect(|it| self.metrics.certificate(it)).map_err(failed)
            }
            Err(error @ LoginError::Kube(_)) => Err(error),
            Err(refusal) => {
                self.release(user);
                Err(refusal)
            }
        }
    }

    /// Whether a CA bundle in the cluster's own namespace may vouch for its server.
    pub async fn has_own_ca_bundle(&self, infra: &VSphereCluster) -> capv_runtime::Result<bool> {
        let (source, namespace) = (self.source(AccountOf::Cluster(Some(infra))), infra.key().namespace);
        Ok(source.bundle_namespaces().contains(&namespace.as_str())
            && !self.directory.ca_bundles(&namespace).await?.is_empty())
    }

    /// Whether the account is its namespace's own, or its owner lets borrowers take over any VM.
    pub async fn may_take_any_vm(&self, account: AccountOf<'_>) -> Result<bool, LoginError> {
        let Credentials { account, loan } = self.credentials(&self.source(account)).await?;
        Ok(loan.is_none() || account.allows_take_over)
    }

    /// Ends the user's share in its login.
    pub fn release(&self, user: &str) {
        self.vcenters.release(user);
    }

    /// Logs out everywhere.
    pub async fn close(&self) {
        self.vcenters.close().await;
    }

    async fn credentials(&self, source: &Source) -> Result<Credentials, LoginError> {
        match &source.owner {
            Owner::Manager { file } => {
                let account = self.directory.manager_account().await;
                let account = account
                    .map_err(|problem| LoginError::NoAccount(format!("There is no spec.identityRef, and {problem}")))?;
                let inherited = self.directory.inherited(None).await?;
                Ok(Credentials {
                    account,
                    loan: Some(Loan { lender: Lender::Manager { file: file.clone() }, inherited }),
                })
            }
            Owner::Namespace { namespace, secret } => {
                let LoginSecret { account, identity } = self.secret(source, &Key::new(namespace, secret)).await?;
                let account = match identity {
                    Some(identity) => Err(format!("belongs to VSphereClusterIdentity {identity}")),
                    None => account,
                };
                Ok(Credentials {
                    account: account.map_err(|problem| refuse(source, "Secret", secret, &problem))?,
                    loan: None,
                })
            }
            Owner::Identity { name, borrower } => self.borrow(source, name, borrower).await,
        }
    }

    async fn borrow(&self, source: &Source, name: &str, namespace: &str) -> Result<Credentials, LoginError> {
        let refused = |problem: &str| refuse(source, "VSphereClusterIdentity", name, problem);
        let identity = self.directory.identity(name).await?.ok_or_else(|| refused("does not exist"))?;
        let labels = self.directory.namespace_labels(namespace).await?;
        policy::admits(&identity, namespace, labels.as_ref()).map_err(|problem| refused(&problem))?;
        if identity.status.as_ref().and_then(|status| status.ready) != Some(true) {
            return Err(refused("is not ready; see its conditions"));
        }
        let secret = Key::new(&self.manager_namespace, &identity.spec.secret_name);
        let account = self
            .secret(source, &secret)
            .await?
            .account
            .map_err(|problem| refuse(source, "Secret", &secret.name, &problem))?;
        let inherited = self.directory.inherited(Some(&identity)).await?;
        Ok(Credentials {
            account,
            loan: Some(Loan { lender: Lender::Identity { name: name.to_owned(), secret }, inherited }),
        })
    }

    async fn secret(&self, source: &Source, key: &Key) -> Result<LoginSecret, LoginError> {
        self.directory.secret(key).await?.ok_or_else(|| refuse(source, "Secret", &key.name, "does not exist"))
    }
}

fn refuse(source: &Source, kind: &str, name: &str, problem: &str) -> LoginError {
    LoginError::NoAccount(format!("{}: {kind} {name} {problem}", source.field()))
}

fn topic(user: &str) -> (&'static str, &str) {
    ("vcenter", user)
}

/// Passes the vCenter client's news on to the queues and the metrics.
struct Relay {
    signals: Signals,
    metrics: Metrics,
}

impl Observer for Relay {
    fn changed(&self, user: &str) {
        self.signals.notify(topic(user));
    }

    fn call(&self, server: &str, method: &str, failure: Option<&capv_vsphere::Error>, took: Duration) {
        self.metrics.vcenter_call(server, method, failure, took);
    }

    fn tasks(&self, server: &str, running: usize, waiting: usize) {
        self.metrics.vcenter_tasks(server, running, waiting);
    }
}
