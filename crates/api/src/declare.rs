//! How every API type is declared: reading tolerates missing fields, and writing leaves out unset ones.
//!
//! The API server does not validate stored objects, so a field that the schema requires can still be absent.

use std::collections::BTreeMap;

/// Whether a field is left out when serialising.
pub(crate) trait Unset {
    fn is_unset(&self) -> bool {
        false
    }
}

// Plain numbers and booleans are required fields, for which zero is a value.
impl Unset for bool {}
impl Unset for i32 {}

impl Unset for String {
    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

impl<T> Unset for Option<T> {
    fn is_unset(&self) -> bool {
        self.is_none()
    }
}

impl<T> Unset for Vec<T> {
    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

impl<K, V> Unset for BTreeMap<K, V> {
    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

/// Declares structs that are JSON objects. A field of such a type is left out while it equals its default;
/// wrap it in `Option` where `{}` means something. Doc comments become the text of `kubectl explain`.
macro_rules! objects {
    ($(
        $(#[$attribute:meta])*
        pub struct $name:ident { $($(#[$field_attribute:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name {$(
            $(#[$field_attribute])*
            #[serde(skip_serializing_if = "crate::declare::Unset::is_unset")]
            pub $field: $type,
        )*}

        impl $crate::declare::Unset for $name {
            fn is_unset(&self) -> bool {
                *self == Self::default()
            }
        }
    )*};
}

/// Declares a v1beta2 kind. Unlike kube's derive it reads an object without `spec`, and never writes `status: {}`.
macro_rules! kind {
    (
        $(#[doc = $doc:literal])*
        $name:ident($group:literal, $plural:literal, $scope:ident) { spec: $spec:ty $(, status: $status:ty)? }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default)]
        pub struct $name {
            pub metadata: kube::core::ObjectMeta,
            pub spec: $spec,
            $(pub status: Option<$status>,)?
        }

        impl $name {
            /// What the kind is for.
            pub const DESCRIPTION: &str = concat!($($doc),*);

            pub fn new(name: &str, spec: $spec) -> Self {
                let metadata = kube::core::ObjectMeta { name: Some(name.to_owned()), ..Default::default() };
                Self { metadata, spec, $(status: None::<$status>)? }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", <Self as k8s_openapi::Resource>::API_VERSION)?;
                map.serialize_entry("kind", <Self as k8s_openapi::Resource>::KIND)?;
                map.serialize_entry("metadata", &self.metadata)?;
                map.serialize_entry("spec", &self.spec)?;
                $(if let Some(status) = self.status.as_ref().filter(|status| **status != <$status>::default()) {
                    map.serialize_entry("status", status)?;
                })?
                map.end()
            }
        }

        // kube implements its own `Resource` for every type that has these two.
        impl k8s_openapi::Resource for $name {
            const API_VERSION: &'static str = concat!($group, "/v1beta2");
            const GROUP: &'static str = $group;
            const KIND: &'static str = stringify!($name);
            const VERSION: &'static str = "v1beta2";
            const URL_PATH_SEGMENT: &'static str = $plural;
            type Scope = k8s_openapi::$scope;
        }

        impl k8s_openapi::Metadata for $name {
            type Ty = kube::core::ObjectMeta;

            fn metadata(&self) -> &Self::Ty {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut Self::Ty {
                &mut self.metadata
            }
        }

        impl kube::core::object::HasSpec for $name {
            type Spec = $spec;

            fn spec(&self) -> &$spec {
                &self.spec
            }

            fn spec_mut(&mut self) -> &mut $spec {
                &mut self.spec
            }
        }

        $(impl kube::core::object::HasStatus for $name {
            type Status = $status;

            fn status(&self) -> Option<&$status> {
                self.status.as_ref()
            }

            fn status_mut(&mut self) -> &mut Option<$status> {
                &mut self.status
            }
        })?
    };
}

/// Implements `HasConditions` for a status with `conditions` and `deprecated.v1beta1.conditions`.
macro_rules! has_conditions {
    ($status:ty) => {
        impl $crate::HasConditions for $status {
            fn conditions(&self) -> &[$crate::Condition] {
                &self.conditions
            }

            fn conditions_mut(&mut self) -> &mut Vec<$crate::Condition> {
                &mut self.conditions
            }

            fn legacy_conditions(&self) -> &[$crate::LegacyCondition] {
                &self.deprecated.v1beta1.conditions
            }

            fn legacy_conditions_mut(&mut self) -> &mut Vec<$crate::LegacyCondition> {
                &mut self.deprecated.v1beta1.conditions
            }
        }
    };
}
