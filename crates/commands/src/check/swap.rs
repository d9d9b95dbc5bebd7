//! What the objects alone show would behave differently under the other provider.

use std::collections::{BTreeSet, HashMap};

use capv_api::names::annotation::{
    CREATE_FOLDERS, CUSTOM_ATTRIBUTES, DELETION_HELD, ERASE_BOOTSTRAP_DATA, NO_GUEST_TOOLS, ON_DELETE, POWER_HOLD,
    REMOTE_ZONES, TAGS, is_on,
};
use capv_api::{IdentityKind, VSphereCluster, VSphereVM};
use capv_controllers::cache::indexes::identity_name;
use capv_controllers::reconcilers::shared::delete_policy::{DeletePolicy, parse};
use capv_runtime::{Key, Object, Result};

use super::annotations;
use super::finding::{Code, Finding};
use super::sources::Sources;
use super::subject::{Subject, at, text};

/// The provider that a swap is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Capv,
    CapvRs,
}

impl Provider {
    pub fn code(self) -> Code {
        match self {
            Self::Capv => Code::SwapToCapv,
            Self::CapvRs => Code::SwapToCapvRs,
        }
    }

    /// Says `what` would happen after a swap to this one.
    pub fn finding(self, subject: &Subject, field: &str, what: &str) -> Finding {
        let name = if self == Self::Capv { "CAPV" } else { "capv-rs" };
        subject.finding(self.code(), field, format!("after a swap to {name}, {what}"))
    }
}

pub fn differences(subject: &Subject) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut warn = |field: &str, to: Provider, what: &str| found.push(to.finding(subject, field, what));
    let spec_path = if subject.kind.ends_with("Template") { "spec.template.spec" } else { "spec" };

    for (field, name, value) in annotations::entries(subject, "annotations") {
        let value = text(value).trim();
        let what = match name {
            ON_DELETE if parse(&[value]) != DeletePolicy::Destroy => "deleting the object destroys its VM",
            POWER_HOLD if !value.eq_ignore_ascii_case("false") => "the VM is powered on again",
            TAGS => "new VMs do not get these tags",
            ERASE_BOOTSTRAP_DATA if value.eq_ignore_ascii_case("true") => "new VMs keep their bootstrap data",
            CUSTOM_ATTRIBUTES if !value.is_empty() => "new VMs do not get these attributes",
            NO_GUEST_TOOLS if is_on(Some(value)) => "a machine without VMware Tools is never ready",
            CREATE_FOLDERS if is_on(Some(value)) => "folders are neither made nor removed",
            REMOTE_ZONES if is_on(Some(value)) => {
                "remote zones are withdrawn, and their VMs get the cluster's own account"
            }
            _ => continue,
        };
        warn(&field, Provider::Capv, what);
    }
    if capv_vsphere::is_library_item(text(&at(&subject.value, spec_path)["template"])) {
        warn(&format!("{spec_path}.template"), Provider::Capv, "a library item is not found, so no VM is cloned");
    }
    let keys = at(&subject.value, spec_path)["customVMXKeys"].as_object().into_iter().flatten();
    for (name, _) in keys.filter(|(name, _)| name.to_lowercase().starts_with("capv-rs.")) {
        warn(&format!("{spec_path}.customVMXKeys.{name}"), Provider::CapvRs, "this key is left out");
    }
    if subject.read::<VSphereVM>().is_some_and(|vm| vm.is_marked(DELETION_HELD)) {
        warn("metadata.deletionTimestamp", Provider::Capv, "the VM whose deletion is now held is destroyed");
    }

    let infra = subject.read::<VSphereCluster>();
    if infra.iter().flat_map(|infra| &infra.spec.cluster_modules).any(|module| module.target_object_name.contains('@'))
    {
        warn("spec.clusterModules", Provider::Capv, "a group's modules on further compute clusters are deleted");
    }
    found
}

/// The VSphereClusters among the subjects that share their Secret with another.
pub async fn shared_secrets(subjects: &[Subject], sources: &Sources<'_>) -> Result<Vec<Finding>> {
    let clusters: Vec<_> = subjects
        .iter()
        .filter(|it| it.origin.is_none())
        .filter_map(|it| Some((it, it.read::<VSphereCluster>()?)))
        .collect();
    let secret_of = |infra: &VSphereCluster| identity_name(infra, IdentityKind::Secret).map(|name| infra.sibling(name));
    let namespaces: BTreeSet<_> = clusters.iter().filter_map(|(_, infra)| Some(secret_of(infra)?.namespace)).collect();
    let mut users: HashMap<Key, Vec<String>> = HashMap::new();
    for namespace in &namespaces {
        for infra in sources.list::<VSphereCluster>(Some(namespace), None).await?.iter() {
            secret_of(infra).into_iter().for_each(|secret| users.entry(secret).or_default().push(infra.key().name));
        }
    }
    let finding = |(subject, infra): &(&Subject, VSphereCluster)| {
        let other = users.get(&secret_of(infra)?)?.iter().find(|other| **other != subject.key.name)?;
        let what =
            format!("only one of this and VSphereCluster {other} may use the Secret, and deleting either deletes it");
        Some(Provider::Capv.finding(subject, "spec.identityRef.name", &what))
    };
    Ok(clusters.iter().filter_map(finding).collect())
}
