//! What is kept of each cached object. A change to anything else costs no memory and wakes nobody.

use std::collections::BTreeMap;

use capv_api::names::{self, annotation, label};
use capv_runtime::Object;
use kube::core::ObjectMeta;

fn keep(entries: &mut Option<BTreeMap<String, String>>, wanted: impl Fn(&str) -> bool) {
    if let Some(map) = entries {
        map.retain(|name, _| wanted(name));
    }
    entries.take_if(|map| map.is_empty());
}

fn keep_annotations(meta: &mut ObjectMeta, wanted: impl Fn(&str) -> bool) {
    keep(&mut meta.annotations, |name| name == annotation::DELETE_FOR_MOVE || wanted(name));
}

/// For a kind of which no annotation is read.
pub fn annotations<K: Object>(object: &mut K) {
    keep_annotations(object.meta_mut(), |_| false);
}

/// For a kind that we reconcile or own.
pub fn ours<K: Object>(object: &mut K) {
    let names = [annotation::PAUSED, annotation::MANAGED_BY];
    keep_annotations(object.meta_mut(), |name| names.contains(&name) || name.starts_with(names::OUR_PREFIX));
}

/// For a kind of Cluster API's, whose owners and finalizers are not our business.
pub fn core<K: Object>(object: &mut K) {
    annotations(object);
    let meta = object.meta_mut();
    let labels = [label::CLUSTER_NAME, label::CONTROL_PLANE, label::ESXI_HOST, label::DEPLOYMENT_NAME];
    keep(&mut meta.labels, |name| labels.contains(&name));
    (meta.owner_references, meta.finalizers, meta.generation, meta.generate_name) = (None, None, None, None);
}

/// `kubectl apply` leaves a copy of the whole Secret in an annotation, which must not stay in memory.
pub fn secret<K: Object>(secret: &mut K) {
    let meta = secret.meta_mut();
    keep_annotations(meta, |name| name == annotation::INHERITED_SERVERS);
    keep(&mut meta.labels, |name| name == label::CLUSTER_NAME || name.starts_with(names::OUR_PREFIX));
}
