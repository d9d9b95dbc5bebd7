//! What becomes of a login Secret when one of its users is deleted.

use capv_api::names::annotation;
use capv_runtime::client::Part;
use capv_runtime::ownership::{Owner, Wanted, references, repair};
use capv_runtime::{Error, Key, Object, Result};

use super::{Ownership, table};
use crate::cache::SecretMeta;
use crate::cache::secret_users::{is_linked, is_to_user};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Release {
    /// Others still use it, so only this user's owner reference comes off.
    Unlink,
    /// It stays, with nothing of ours on it.
    Disown,
    Delete,
}

/// `names` are those that a Secret made for this user would have.
fn plan(secret: &SecretMeta, names: &[&str], is_shared: bool, holds_login: bool) -> Release {
    let has_other_owner = !references(&secret.metadata).iter().all(is_to_user);
    match is_shared {
        true => Release::Unlink,
        false if holds_login && !has_other_owner && table::is_deleted_with(secret, names) => Release::Delete,
        false => Release::Disown,
    }
}

impl Ownership {
    /// Ends `user`'s use of a Secret. `cluster` is the name of a VSphereCluster's Cluster.
    pub async fn release_secret(&self, key: &Key, user: &impl Object, cluster: Option<&str>) -> Result<()> {
        let cache = self.caches.credential_secrets.of(&key.namespace);
        let Some(secret) = cache.live(key).await? else { return Ok(()) };
        if secret.annotation(annotation::DELETE_FOR_MOVE).is_some() {
            return Ok(());
        }
        let names: Vec<&str> = user.meta().name.as_deref().into_iter().chain(cluster).collect();
        let holds_login = self.accounts.in_secret(&secret).await?.is_ok();
        let release = plan(&secret, &names, self.is_shared(&secret, user), holds_login);
        let wanted = match release {
            Release::Unlink => {
                let own = references(&secret.metadata).iter().filter(|it| Owner::plain(user).is_named_by(it));
                Wanted { former_owners: own.cloned().collect(), ..Wanted::default() }
            }
            Release::Disown | Release::Delete => table::disowned(&secret),
        };
        let change = |current: &SecretMeta| {
            // The plan holds only for the version that it was made for.
            if current.metadata.resource_version != secret.metadata.resource_version {
                return Err(Error::Stale);
            }
            Ok(repair(&current.metadata, &wanted).map(|repair| repair.patch))
        };
        let released = cache.edit(&secret, Part::Main, change).await?;
        if release == Release::Delete && !released.is_terminating() {
            cache.delete(&released).await?;
        }
        Ok(())
    }

    /// Of two users that are deleted together, the one that takes its reference off second finds itself the last.
    fn is_shared(&self, secret: &SecretMeta, user: &impl Object) -> bool {
        let (identities, clusters) = self.caches.referrers(&secret.key());
        let still_needs_it = clusters.iter().filter(|other| other.metadata.uid != user.meta().uid).any(|other| {
            !other.is_terminating() || is_linked(secret, &**other) || self.caches.dependant_of(other).is_some()
        });
        still_needs_it || identities.iter().any(|other| other.metadata.uid != user.meta().uid)
    }
}

#[cfg(test)]
mod tests {
    use capv_api::names::label;
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    #[test]
    fn only_a_login_that_was_made_for_its_user_is_deleted() {
        let labelled = |value: &str| json!({"metadata": {"labels": {label::DELETE_WITH_CLUSTER: value}}});
        let owner = json!({"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "name": "e", "uid": "e"});
        for (name, more, is_shared, holds_login, release) in [
            ("prod", json!({}), false, true, Release::Delete),
            ("from-git", labelled("true"), false, true, Release::Delete),
            ("from-git", json!({}), false, true, Release::Disown),
            ("from-git", labelled("false"), false, true, Release::Disown),
            ("prod", labelled("true"), false, false, Release::Disown),
            ("prod", json!({"metadata": {"ownerReferences": [owner]}}), false, true, Release::Disown),
            ("prod", json!({}), true, true, Release::Unlink),
        ] {
            let secret = object(name, more.clone());
            assert_eq!(plan(&secret, &["prod-x7", "prod"], is_shared, holds_login), release, "{name} {more}");
        }
    }
}
