//! Whether something keeps the manager's Deployment as it installed it, and so would undo a swap of the image.

use capv_runtime::client::Kube;
use capv_runtime::ownership::references;
use capv_runtime::{Key, Result};
use kube::core::ObjectMeta;

use super::finding::{Code, Finding};

const DEPLOYMENT: &str = "capv-controller-manager";
const OPERATORS: [(&str, &str); 2] =
    [("operator.cluster.x-k8s.io/", "the Cluster API Operator"), ("turtles-capi.cattle.io/", "Rancher Turtles")];
/// By a label or an annotation.
const SYNCERS: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io/name", "Flux"),
    ("helm.toolkit.fluxcd.io/name", "Flux"),
    ("argocd.argoproj.io/tracking-id", "Argo CD"),
];

pub async fn check(kube: &Kube, namespace: &str, is_swap_planned: bool) -> Result<Option<Finding>> {
    let found = match kube.get_path(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/{DEPLOYMENT}")).await {
        Err(error) if error.is_denied() && is_swap_planned => {
            return Ok(Some(Finding::general(
                Code::NotChecked,
                format!("not checked what installs the manager: {error}"),
            )));
        }
        Err(error) if error.is_denied() => None,
        found => found?,
    };
    let meta = found.and_then(|mut deployment| serde_json::from_value(deployment["metadata"].take()).ok());
    let finding = meta.and_then(|meta| judge(&meta, is_swap_planned));
    Ok(finding.map(|finding| finding.about("Deployment", &Key::new(namespace, DEPLOYMENT), "")))
}

fn judge(meta: &ObjectMeta, is_swap_planned: bool) -> Option<Finding> {
    let operator = references(meta).iter().find_map(|owner| {
        let (_, name) = OPERATORS.iter().find(|(group, _)| owner.api_version.starts_with(group))?;
        Some((*name, format!("{} {}", owner.kind, owner.name)))
    });
    let is_marked =
        |mark: &str| [&meta.labels, &meta.annotations].into_iter().flatten().any(|it| it.contains_key(mark));
    let syncer =
        SYNCERS.iter().find(|(mark, _)| is_marked(mark)).map(|(_, name)| (*name, "the manifests in Git".to_owned()));
    let (installer, source) = operator.or(syncer)?;
    let is_set_by_hand = meta.managed_fields.iter().flatten().any(|entry| {
        entry.manager.as_ref().is_some_and(|manager| manager.starts_with("kubectl"))
            && entry.fields_v1.as_ref().is_some_and(|fields| fields.0.to_string().contains("\"f:image\""))
    });
    let code = if is_set_by_hand || is_swap_planned { Code::ImageWillRevert } else { Code::ManagedInstall };
    let what =
        if is_set_by_hand { "its image was set with kubectl, which" } else { "`kubectl set image` would not last, as" };
    let verb = if is_set_by_hand { "will undo" } else { "manages it" };
    Some(Finding::general(code, format!("{what} {installer} {verb}; change the provider in {source}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_installer_is_a_warning_only_where_an_image_is_at_stake() {
        let owner = |version: &str| json!([{"apiVersion": version, "kind": "Provider", "name": "vsphere", "uid": "1"}]);
        let by_hand = json!([{"manager": "kubectl-set", "fieldsV1": {"f:spec": {"f:image": {}}}}]);
        let operator = owner("operator.cluster.x-k8s.io/v1alpha2");
        for (meta, is_swap_planned, code) in [
            (json!({"managedFields": by_hand}), true, None),
            (json!({"ownerReferences": operator}), false, Some(Code::ManagedInstall)),
            (json!({"ownerReferences": operator, "managedFields": by_hand}), false, Some(Code::ImageWillRevert)),
            (json!({"ownerReferences": owner("turtles-capi.cattle.io/v1alpha1")}), true, Some(Code::ImageWillRevert)),
            (json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "a"}}), true, Some(Code::ImageWillRevert)),
        ] {
            let found = judge(&serde_json::from_value(meta.clone()).unwrap(), is_swap_planned);
            assert_eq!(found.map(|it| it.code), code, "{meta}");
        }
    }
}
