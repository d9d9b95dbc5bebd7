//! An object of which only the metadata crosses the wire.

use std::borrow::Cow;
use std::marker::PhantomData;

use kube::Resource;
use kube::api::ObjectMeta;
use serde::Deserialize;

/// kube's `PartialObjectMeta`, but comparable, as a store needs.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(bound = "")]
pub struct Meta<K> {
    pub metadata: ObjectMeta,
    #[serde(skip)]
    kind: PhantomData<K>,
}

impl<K: Resource<DynamicType = ()>> Resource for Meta<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn metadata_api() -> bool {
        true
    }

    named_after!(K);

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// The naming half of `Resource`, for a type that stands for another's kind.
macro_rules! named_after {
    ($kind:ty) => {
        fn kind(of: &Self::DynamicType) -> Cow<'_, str> {
            <$kind>::kind(of)
        }

        fn group(of: &Self::DynamicType) -> Cow<'_, str> {
            <$kind>::group(of)
        }

        fn version(of: &Self::DynamicType) -> Cow<'_, str> {
            <$kind>::version(of)
        }

        fn plural(of: &Self::DynamicType) -> Cow<'_, str> {
            <$kind>::plural(of)
        }
    };
}
pub(crate) use named_after;
