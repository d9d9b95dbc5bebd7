use std::collections::BTreeSet;

use capv_api::names::label;
use serde_json::json;

use super::select::{Subject, select, warnings};
use crate::archive::portable::portable;
use crate::archive::testing::{object, reference, short};
use crate::archive::{Item, Items};

/// Which backups an object belongs in: that of cluster `a` and that of the namespace, only the second, or neither.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum In {
    Both,
    Namespace,
    Neither,
}

fn namespace() -> Vec<(In, Item)> {
    let topology = json!({"topology": {"classRef": {"name": "class", "namespace": "classes"}}});
    let template =
        json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1", "kind": "VSphereClusterTemplate", "name": "t"});
    let closed = json!({"kind": "VSphereClusterIdentity", "name": "closed"});
    let identity = json!({"server": "vc", "identityRef": {"kind": "VSphereClusterIdentity", "name": "id"}});
    let files = json!({"files": [{"contentFrom": {"secret": {"name": "file", "key": "k"}}}]});
    let prying = json!({"x": [
        {"kind": "Secret", "namespace": "capv-system", "name": "manager"},
        {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "admin"},
    ]});
    let pool = || json!({"poolRef": reference("GlobalPool/pool")});
    let addons = |labels| json!({"clusterSelector": {"matchLabels": labels}});
    vec![
        (In::Both, object("Namespace/ns")),
        (In::Both, object("Cluster/a").labelled("cni", "x").owned_by("Rancher/a").spec(topology).spec(prying)),
        (In::Neither, object("Rancher/a")),
        (In::Both, object("Namespace/classes")),
        (In::Both, object("ClusterClass/classes/class").spec(json!({"infrastructure": {"templateRef": template}}))),
        (In::Both, object("VSphereClusterTemplate/classes/t")),
        (In::Both, object("VSphereCluster/a").owned_by("Cluster/a").spec(identity)),
        (In::Both, object("VSphereClusterIdentity/id").spec(json!({"secretName": "login", "allowedNamespaces": {}}))),
        (In::Both, object("VSphereVM/forged").owned_by("Cluster/a").spec(json!({"identityRef": closed}))),
        (In::Neither, object("VSphereClusterIdentity/closed").spec(json!({"secretName": "other"}))),
        (In::Both, object("Secret/capv-system/login")),
        (In::Neither, object("Secret/capv-system/manager")),
        (In::Neither, object("Namespace/capv-system")),
        (In::Neither, object("VSphereClusterIdentity/unused")),
        (In::Both, object("VSphereDeploymentZone/z").spec(json!({"server": "vc", "failureDomain": "d"}))),
        (In::Both, object("VSphereFailureDomain/d")),
        (In::Neither, object("VSphereDeploymentZone/far").spec(json!({"server": "other"}))),
        (In::Both, object("KubeadmControlPlane/a").owned_by("Cluster/a").spec(files)),
        (In::Both, object("Secret/file")),
        (In::Both, object("Secret/a-ca")),
        (In::Both, object("Machine/a").owned_by("KubeadmControlPlane/a").spec(json!({"dataSecretName": "boot"}))),
        (In::Both, object("Secret/boot")),
        (In::Both, object("VSphereMachine/a").owned_by("Machine/a")),
        (In::Both, object("VSphereVM/a").owned_by("VSphereMachine/a")),
        (In::Both, object("IPAddressClaim/a").owned_by("VSphereVM/a").spec(pool())),
        (In::Both, object("IPAddress/a").owned_by("IPAddressClaim/a").owned_by("GlobalPool/pool").spec(pool())),
        (In::Both, object("IPAddressClaim/retained").in_cluster("a")),
        (In::Both, object("GlobalPool/pool")),
        (
            In::Both,
            object("ClusterResourceSet/cni")
                .spec(addons(json!({"cni": "x"})))
                .spec(json!({"resources": [reference("ConfigMap/cni")]})),
        ),
        (In::Both, object("ConfigMap/cni")),
        (
            In::Both,
            object("ClusterResourceSetBinding/a").owned_by("ClusterResourceSet/cni").spec(json!({"clusterName": "a"})),
        ),
        (In::Both, object("ConfigMap/ca").labelled(label::TRUST, "true")),
        (In::Both, object("ConfigMap/capv-system/ca").labelled(label::TRUST, "true")),
        (In::Both, object("Secret/marked").labelled("clusterctl.cluster.x-k8s.io/move", "")),
        (In::Namespace, object("ClusterResourceSet/other").spec(addons(json!({"cni": "y"})))),
        (In::Namespace, object("ClusterResourceSet/empty").spec(addons(json!({})))),
        (In::Namespace, object("Cluster/b")),
        (In::Namespace, object("Secret/b-ca")),
        (
            In::Namespace,
            object("ClusterResourceSetBinding/b").owned_by("ClusterResourceSet/cni").spec(json!({"clusterName": "b"})),
        ),
        (In::Namespace, object("IPAddress/b").owned_by("GlobalPool/pool").in_cluster("b").spec(pool())),
        (In::Namespace, object("VSphereVM/lone")),
        (In::Namespace, object("Pool/spare")),
        (In::Neither, object("Secret/a-unrelated")),
        (In::Neither, object("ConfigMap/kube-root-ca.crt")),
    ]
}

fn back_up(objects: &Items, cluster: Option<&str>) -> (BTreeSet<String>, Vec<String>) {
    let (namespace, provider_namespace) = ("ns".to_owned(), "capv-system".to_owned());
    let subject = Subject { namespace, cluster: cluster.map(str::to_owned), provider_namespace };
    let selection = select(objects, &subject, &BTreeSet::from([("ipam.example.com".into(), "Pool".into())]));
    (selection.chosen.keys().map(|id| short(id)).collect(), warnings(objects, &selection))
}

#[test]
fn a_backup_has_what_its_clusters_need_and_nothing_else() {
    // The second form is what a plain apply of a backup leaves: owners by name alone.
    for form in [Item::clone, portable] {
        let objects: Items = namespace().iter().map(|(_, item)| form(item)).collect();
        for (cluster, widest) in [(Some("a"), In::Both), (None, In::Namespace)] {
            let wanted = namespace().into_iter().filter(|(place, _)| *place <= widest).map(|(_, it)| short(&it.id));
            assert_eq!(back_up(&objects, cluster).0, wanted.collect(), "{cluster:?}");
        }
    }
}

#[test]
fn what_a_restore_would_lack_is_said() {
    let whole: Items = namespace().into_iter().map(|(_, item)| item).collect();
    let closed = "VSphereClusterIdentity closed does not admit this namespace, and is not saved";
    assert_eq!(back_up(&whole, None).1, [closed]);
    let mut damaged: Items = whole.iter().filter(|item| item.id.name != "file").cloned().collect();
    damaged.insert(object("VSphereCluster/a").owned_by("Cluster/a").terminating());
    assert_eq!(
        back_up(&damaged, Some("a")).1,
        [
            "KubeadmControlPlane ns/a refers to Secret ns/file, which does not exist",
            closed,
            "VSphereCluster ns/a is being deleted, and is saved as if it were not",
            "VSphereCluster ns/a uses the manager's account, which is not saved",
            "GlobalPool pool has addresses in use outside this backup; restored without their users, it gives them out again",
        ]
    );
}

#[test]
fn owners_in_a_circle_end_the_walk() {
    let circle = [object("Cluster/a").owned_by("Machine/a"), object("Machine/a").owned_by("Cluster/a")];
    assert_eq!(back_up(&circle.into_iter().collect(), Some("a")).0.len(), 2);
}
