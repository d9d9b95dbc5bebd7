//! Where an account comes from, and what to tell a user whose login with it failed. No I/O.

use std::fmt;

use capv_api::names::label;
use capv_api::{IdentityKind, VSphereCluster};
use capv_runtime::Object;
use capv_vsphere::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub owner: Owner,
    pub manager_namespace: String,
}

/// Whose account it is. All but a namespace's own are borrowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Namespace { namespace: String, secret: String },
    Identity { name: String },
    Manager { file: String },
}

impl Source {
    /// The account of `infra`, or without one the manager's, which is in `file`.
    pub fn of(infra: Option<&VSphereCluster>, manager_namespace: &str, file: &str) -> Self {
        let named = infra.and_then(|infra| Some((infra, infra.spec.identity_ref.as_ref()?)));
        let owner = match named {
            None => Owner::Manager { file: file.to_owned() },
            Some((infra, named)) => match named.kind {
                IdentityKind::Secret => {
                    Owner::Namespace { namespace: infra.key().namespace, secret: named.name.clone() }
                }
                IdentityKind::VSphereClusterIdentity => Owner::Identity { name: named.name.clone() },
            },
        };
        Self { owner, manager_namespace: manager_namespace.to_owned() }
    }

    /// The namespaces whose CA bundles may vouch for a server that gets the account: its own, and the manager's.
    pub fn bundle_namespaces(&self) -> Vec<&str> {
        match &self.owner {
            Owner::Namespace { namespace, .. } if *namespace != self.manager_namespace => {
                vec![namespace, &self.manager_namespace]
            }
            _ => vec![&self.manager_namespace],
        }
    }

    /// How a certificate with this fingerprint can come to be trusted.
    pub fn ways_to_trust(&self, fingerprint: &str) -> String {
        format!(
            "If that is vCenter's certificate, set spec.thumbprint on the VSphereCluster to {fingerprint}; or set no \
             thumbprint and put its CA in a ConfigMap labelled {} in namespace {}",
            label::TRUST,
            self.bundle_namespaces().join(" or ")
        )
    }

    /// What to say of a call with this account that failed.
    pub fn explain(&self, error: &Error) -> String {
        match error {
            Error::LoginRejected { .. } => format!("{error} from {self}"),
            Error::Untrusted { fingerprint, .. } => {
                format!("spec.thumbprint: {error}. {}", self.ways_to_trust(fingerprint))
            }
            Error::Unreachable { .. } => format!("spec.server: {error}"),
            _ => explain(error),
        }
    }
}

/// The error's text, with the full path of a field that is at fault.
pub fn explain(error: &Error) -> String {
    match error {
        Error::Invalid { .. } => format!("spec.{error}"),
        _ => error.to_string(),
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.owner {
            Owner::Namespace { secret, .. } => write!(f, "Secret {secret} (spec.identityRef)"),
            Owner::Identity { name } => write!(f, "VSphereClusterIdentity {name} (spec.identityRef)"),
            Owner::Manager { file } => write!(f, "the credentials file {file}"),
        }
    }
}
