//! What the objects alone show would behave differently under the other provider.

use std::collections::{BTreeSet, HashMap};

use capv_api::names::annotation::{DELETION_HELD, ERASE_BOOTSTRAP_DATA, ON_DELETE, POWER_HOLD, TAGS};
use capv_api::{IdentityKind, VSphereCluster, VSphereVM};
use capv_controllers::cache::indexes::identity_name;
use capv_controllers::reconcilers::shared::delete_policy::{DeletePolicy, parse};
use capv_runtime::{Key, Object, Result};

use super::sources::Sources;
use super::subject::{Finding, Severity, Subject};

pub const TO_CAPV: &str = "after a swap to CAPV,";
pub const TO_CAPV_RS: &str = "after a swap to capv-rs,";

pub fn differences(subject: &Subject) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut warn = |field: &str, direction: &str, what: &str| {
        found.push(subject.finding(Severity::Warning, field, format!("{direction} {what}")))
    };
    let spec_path = if subject.kind.ends_with("Template") { "spec.template.spec" } else { "spec" };
    let at = |path: &str| subject.value.pointer(&format!("/{}", path.replace('.', "/")));

    for path in ["metadata.annotations", "spec.template.metadata.annotations"] {
        for (name, value) in at(path).and_then(|it| it.as_object()).into_iter().flatten() {
            let value = value.as_str().unwrap_or_default().trim();
            let what = match name.as_str() {
                ON_DELETE if parse(&[value]) != DeletePolicy::Destroy => "deleting the object destroys its VM",
                POWER_HOLD if !value.eq_ignore_ascii_case("false") => "the VM is powered on again",
                TAGS => "new VMs do not get these tags",
                ERASE_BOOTSTRAP_DATA if value.eq_ignore_ascii_case("true") => "new VMs keep their bootstrap data",
                _ => continue,
            };
            warn(&format!("{path}.{name}"), TO_CAPV, what);
        }
    }
    let keys = at(&format!("{spec_path}.customVMXKeys")).and_then(|it| it.as_object()).into_iter().flatten();
    for (name, _) in keys.filter(|(name, _)| name.to_lowercase().starts_with("capv-rs.")) {
        warn(&format!("{spec_path}.customVMXKeys.{name}"), TO_CAPV_RS, "this key is left out");
    }
    if subject.read::<VSphereVM>().is_some_and(|vm| vm.is_marked(DELETION_HELD)) {
        warn("metadata.deletionTimestamp", TO_CAPV, "the VM whose deletion is now held is destroyed");
    }

    let infra = subject.read::<VSphereCluster>();
    if infra.iter().flat_map(|infra| &infra.spec.cluster_modules).any(|module| module.target_object_name.contains('@'))
    {
        warn("spec.clusterModules", TO_CAPV, "a group's modules on further compute clusters are deleted");
    }
    found
}

/// The VSphereClusters among the subjects that share their Secret with another.
pub async fn shared_secrets(subjects: &[Subject], sources: &Sources<'_>) -> Result<Vec<Finding>> {
    let clusters: Vec<_> = subjects.iter().filter_map(|it| Some((it, it.read::<VSphereCluster>()?))).collect();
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
        let what = format!(
            "{TO_CAPV} only one of this and VSphereCluster {other} may use the Secret, and deleting either deletes it"
        );
        Some(subject.finding(Severity::Warning, "spec.identityRef.name", what))
    };
    Ok(clusters.iter().filter_map(finding).collect())
}
