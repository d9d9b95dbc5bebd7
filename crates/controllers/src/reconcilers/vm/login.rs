//! Logs a VSphereVM in, and follows its vCenter to a new address.

use capv_api::VSphereVM;
use capv_vsphere::{Endpoint, Session};

use super::halt::Flow;
use super::reconcile::VmReconcile;
use crate::access::{AccountOf, LoginError};
use crate::reconcilers::shared::identity::Verdict;
use crate::reconcilers::shared::search::{Found, Search};
use crate::reconcilers::shared::site::Site;

/// `found_on` is the server that has taken the place of `spec.server`, if any.
pub fn server_of<'a>(object: &'a VSphereVM, found_on: Option<&'a str>) -> Option<&'a str> {
    found_on.or(object.spec.clone.server.as_deref())
}

impl VmReconcile<'_> {
    /// `spec.server` cannot change. So when it fails and the VSphereCluster names another, that one is used if it has the VM.
    pub async fn log_in(&mut self) -> Flow<Session> {
        let of_cluster = self.account().cluster().map(|infra| infra.spec.server.clone());
        self.memory.new_server.take_if(|server| Some(&*server) != of_cluster.as_ref());
        let server = self.server().or(of_cluster.as_deref()).unwrap_or_default().to_owned();
        let error = match self.log_in_as(&self.user, &server).await {
            Ok(session) => return Ok(session),
            Err(error) => error,
        };
        let may_follow =
            !matches!(error, LoginError::Kube(_)) && (self.is_deleting() || self.pass.status.vm_ref.is_some());
        if let Some(other) =
            of_cluster.filter(|other| may_follow && Endpoint::parse(other).ok() != Endpoint::parse(&server).ok())
            && self.has_the_vm(&other).await
        {
            tracing::info!("{server} fails, and the VSphereCluster's server {other} has the VM; using that");
            let session = self.log_in_as(&self.user, &other).await?;
            self.memory.new_server = Some(other);
            return Ok(session);
        }
        Err(error.into())
    }

    async fn log_in_as(&self, user: &str, server: &str) -> Result<Session, LoginError> {
        self.vms.logins.log_in(user, server, &[self.pass.object.spec.clone.thumbprint.as_deref()], self.account()).await
    }

    pub fn account(&self) -> AccountOf<'_> {
        AccountOf::vm(&self.pass.object, self.infra.as_deref())
    }

    fn server(&self) -> Option<&str> {
        server_of(&self.pass.object, self.memory.new_server.as_deref())
    }

    pub fn site(&self) -> Site {
        let spec = &self.pass.object.spec.clone;
        let server = self.server().unwrap_or_default().to_owned();
        Site { server, identity: self.account().identity().map(str::to_owned), thumbprint: spec.thumbprint.clone() }
    }

    /// Not finding the VM there proves nothing, since a machine may be on another vCenter than its cluster.
    async fn has_the_vm(&self, server: &str) -> bool {
        let (user, identity) = (format!("{} elsewhere", self.user), self.identity());
        let found = match self.log_in_as(&user, server).await {
            Ok(session) => Search { session: &session, identity: &identity, user: None }.find(None, false).await.ok(),
            Err(_) => None,
        };
        self.vms.logins.release(&user);
        matches!(found, Some(Found::One(vm)) if identity.judge(&vm) <= Verdict::Contested)
    }
}
