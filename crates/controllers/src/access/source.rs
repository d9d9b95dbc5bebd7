//! Where an account comes from, and what to tell a user whose login with it failed. No I/O.

use std::fmt;

use capv_api::names::{annotation, label};
use capv_api::{IdentityKind, VSphereCluster, VSphereDeploymentZone, VSphereVM};
use capv_runtime::Object;
use capv_vsphere::Error;

use crate::cache::zones;

/// Whose account an object logs in with.
#[derive(Clone, Copy, Debug)]
pub enum AccountOf<'a> {
    /// Without a VSphereCluster, or one that names no account, it is the manager's.
    Cluster(Option<&'a VSphereCluster>),
    /// The identity of a zone on another server than its cluster's, for a cluster in this namespace.
    RemoteZone { identity: &'a str, namespace: &'a str },
}

impl<'a> AccountOf<'a> {
    pub fn vm(vm: &'a VSphereVM, infra: Option<&'a VSphereCluster>) -> Self {
        Self::identity_or(annotation::given(vm.annotation(annotation::IDENTITY)), vm, infra)
    }

    pub fn zone(zone: &'a VSphereDeploymentZone, infra: &'a VSphereCluster) -> Self {
        Self::identity_or(zones::remote_identity(infra, zone), infra, Some(infra))
    }

    /// `user` is the object whose namespace the identity must admit.
    pub fn identity_or(identity: Option<&'a str>, user: &'a impl Object, infra: Option<&'a VSphereCluster>) -> Self {
        let namespace = user.meta().namespace.as_deref().unwrap_or_default();
        identity.map_or(Self::Cluster(infra), |identity| Self::RemoteZone { identity, namespace })
    }

    /// The VSphereCluster, if the account is its own. Only then does its server or its thumbprint count.
    pub fn cluster(self) -> Option<&'a VSphereCluster> {
        match self {
            Self::Cluster(infra) => infra,
            Self::RemoteZone { .. } => None,
        }
    }

    pub fn identity(self) -> Option<&'a str> {
        match self {
            Self::Cluster(_) => None,
            Self::RemoteZone { identity, .. } => Some(identity),
        }
    }

    pub fn thumbprint(self) -> Option<&'a str> {
        self.cluster()?.spec.thumbprint.as_deref()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub owner: Owner,
    pub manager_namespace: String,
    pub is_remote: bool,
}

/// Whose account it is. All but a namespace's own are borrowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Namespace {
        namespace: String,
        secret: String,
    },
    /// `borrower` is a namespace.
    Identity {
        name: String,
        borrower: String,
    },
    Manager {
        file: String,
    },
}

impl Source {
    /// The manager's account is in `file`.
    pub fn of(account: AccountOf<'_>, manager_namespace: &str, file: &str) -> Self {
        let named =
            account.cluster().and_then(|infra| Some((infra.key().namespace, infra.spec.identity_ref.as_ref()?)));
        let owner = match (account, named) {
            (AccountOf::RemoteZone { identity, namespace }, _) => {
                Owner::Identity { name: identity.to_owned(), borrower: namespace.to_owned() }
            }
            (_, None) => Owner::Manager { file: file.to_owned() },
            (_, Some((namespace, named))) => match named.kind {
                IdentityKind::Secret => Owner::Namespace { namespace, secret: named.name.clone() },
                IdentityKind::VSphereClusterIdentity => {
                    Owner::Identity { name: named.name.clone(), borrower: namespace }
                }
            },
        };
        Self { owner, manager_namespace: manager_namespace.to_owned(), is_remote: account.identity().is_some() }
    }

    /// Where the user has named the account.
    pub fn field(&self) -> &'static str {
        if self.is_remote { "a remote zone's identity" } else { "spec.identityRef" }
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
        let place = match self.is_remote {
            true => format!("the annotation {} on the VSphereDeploymentZone", annotation::THUMBPRINT),
            false => "spec.thumbprint on the VSphereCluster".to_owned(),
        };
        format!(
            "If that is vCenter's certificate, set {place} to {fingerprint}; or set no \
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
            Owner::Identity { name, .. } => write!(f, "VSphereClusterIdentity {name} ({})", self.field()),
            Owner::Manager { file } => write!(f, "the credentials file {file}"),
        }
    }
}
