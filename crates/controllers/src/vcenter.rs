//! Logs objects in to vCenter: with whose account, trusting what, and woken by which news.

use std::sync::Arc;
use std::time::Duration;

use capv_api::VSphereCluster;
use capv_api::names::label;
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use capv_vsphere::{Error, Login, Observer, Options, Session, Trust, Vcenters};
use k8s_openapi::api::core::v1::ConfigMap;

use crate::credentials::Source;
use crate::halt::{Flow, Halt};
use crate::meters::Meters;
use crate::world::BUNDLES_BY_NAMESPACE;
use crate::{Hub, Settings};

struct Relay {
    signals: Signals,
    meters: Meters,
}

fn topic(user: &str) -> (&'static str, &str) {
    ("vcenter", user)
}

impl Observer for Relay {
    fn changed(&self, user: &str) {
        self.signals.notify(topic(user));
    }

    fn call(&self, server: &str, method: &str, ok: bool, took: Duration) {
        self.meters.vcenter_call(server, method, ok, took);
    }

    fn tasks(&self, server: &str, running: usize) {
        self.meters.vcenter_tasks(server, running);
    }
}

pub fn pool(settings: &Settings, signals: Signals, meters: Meters) -> Vcenters {
    let options = Options { call_timeout: settings.vcenter_timeout, task_limit: settings.vcenter_task_limit };
    Vcenters::new(options, Arc::new(Relay { signals, meters }))
}

/// The name under which an object uses vCenter.
pub fn user<K: Object>(key: &Key) -> String {
    format!("{}/{key}", K::kind(&()))
}

/// How a certificate with this fingerprint can come to be trusted.
pub fn ways_to_trust(fingerprint: &str, source: &Source) -> String {
    format!(
        "If that is vCenter's certificate, set spec.thumbprint on the VSphereCluster to {fingerprint}; or set no \
         thumbprint and put its CA in a ConfigMap labelled {} in namespace {}",
        label::TRUST,
        source.bundles_in.join(" or ")
    )
}

/// What to say of a login that failed. `source` is where the account came from.
pub fn login_problem(error: &Error, source: &Source) -> String {
    match error {
        Error::LoginRejected { .. } => format!("{error} from {}", source.name),
        Error::Untrusted { fingerprint, .. } => {
            format!("spec.thumbprint: {error}. {}", ways_to_trust(fingerprint, source))
        }
        Error::Unreachable { .. } => format!("spec.server: {error}"),
        _ => crate::halt::explain(error),
    }
}

impl Hub {
    /// Logs `user` in with the account of `infra`, or without one the manager's. Any of the pins will do.
    pub async fn log_in(
        &self,
        user: &str,
        server: &str,
        pins: &[Option<&str>],
        infra: Option<&VSphereCluster>,
    ) -> Flow<Session> {
        self.signals.depend_on(topic(user));
        let account = self.account(infra).await.inspect_err(|halt| {
            if matches!(halt, Halt::NoAccount(_)) {
                self.vcenters.release(user);
            }
        })?;
        let trust = Trust {
            pins: pins.iter().flatten().map(|pin| (*pin).to_owned()).collect(),
            ca_bundles: if pins.iter().any(Option::is_some) {
                Vec::new()
            } else {
                self.ca_bundles(&self.account_source(infra))
            },
            require_verified: self.settings.require_verified_tls,
        };
        let login = Login { server: server.to_owned(), username: account.username, password: account.password, trust };
        Ok(self.vcenters.session(user, &login).await?)
    }

    fn ca_bundles(&self, source: &Source) -> Vec<String> {
        let maps =
            source.bundles_in.iter().flat_map(|at| self.world.trust_bundles.of(at).find(&BUNDLES_BY_NAMESPACE, &[at]));
        maps.flat_map(|map| pem_texts(&map)).collect()
    }

    /// What to say of a login with the account of `infra` that ended this way.
    pub fn login_problem(&self, infra: Option<&VSphereCluster>, halt: &Halt) -> String {
        match halt {
            Halt::NoAccount(problem) => problem.clone(),
            Halt::VCenter(error) => login_problem(error, &self.account_source(infra)),
            Halt::Kube(error) => error.to_string(),
            Halt::With(_) => String::new(),
        }
    }
}

/// Every value of a ConfigMap with the trust label.
pub fn pem_texts(map: &ConfigMap) -> Vec<String> {
    let binary = map.binary_data.iter().flatten().map(|(_, bytes)| String::from_utf8_lossy(&bytes.0).into_owned());
    map.data.iter().flatten().map(|(_, text)| text.clone()).chain(binary).collect()
}
