//! How objects are named, and what the runtime needs of their types.

use std::fmt;
use std::time::Duration;

use kube::Resource;
use kube::api::ObjectMeta;
use serde::de::DeserializeOwned;

/// A Kubernetes type that can be watched and stored.
pub trait Object:
    Resource<DynamicType = ()> + Clone + PartialEq + fmt::Debug + DeserializeOwned + Send + Sync + 'static
{
    fn key(&self) -> Key {
        Key::of(self.meta())
    }

    /// The key of another object in this one's namespace.
    fn sibling(&self, name: &str) -> Key {
        Key::new(self.meta().namespace.as_deref().unwrap_or_default(), name)
    }

    fn label(&self, name: &str) -> Option<&str> {
        self.meta().labels.as_ref()?.get(name).map(String::as_str)
    }

    fn annotation(&self, name: &str) -> Option<&str> {
        self.meta().annotations.as_ref()?.get(name).map(String::as_str)
    }

    /// Whether the annotation has the object's own UID as its value. A copy or a restore does not inherit such a mark.
    fn is_marked(&self, name: &str) -> bool {
        self.annotation(name).is_some_and(|value| Some(value) == self.meta().uid.as_deref())
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self.meta().finalizers.iter().flatten().any(|finalizer| finalizer == name)
    }

    fn is_terminating(&self) -> bool {
        self.meta().deletion_timestamp.is_some()
    }

    /// How much longer the object will be younger than `age`; `None` once it is not.
    fn younger_than(&self, age: Duration, now: jiff::Timestamp) -> Option<Duration> {
        let lived = now.duration_since(self.meta().creation_timestamp.as_ref()?.0);
        age.checked_sub(lived.try_into().unwrap_or_default())
    }
}

impl<K> Object for K where
    K: Resource<DynamicType = ()> + Clone + PartialEq + fmt::Debug + DeserializeOwned + Send + Sync + 'static
{
}

/// The namespace and name of an object. The namespace of a cluster-scoped one is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn cluster_scoped(name: &str) -> Self {
        Self::new("", name)
    }

    pub fn of(meta: &ObjectMeta) -> Self {
        Self::new(meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
    }

    /// The namespace, unless the object is cluster-scoped.
    pub fn scope(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// Whether an object can have this name. Names come from users' references and end up in URLs.
    pub fn is_possible(&self) -> bool {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-.".contains(&byte);
        self.name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && self.name.bytes().chain(self.namespace.bytes()).all(plain)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope() {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_cannot_reach_outside_its_url_segment() {
        for name in ["", ".", "..", "../../other/secrets/x", "a/b", "a?watch=true", "a#b", "a b", "a%2fb"] {
            assert!(!Key::new("team", name).is_possible(), "{name:?}");
        }
        assert!(Key::new("team", "login-1.example").is_possible());
    }
}
