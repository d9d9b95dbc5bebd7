//! The migration's writes to the objects of one kind. None changes a spec or a status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, ListParams, Patch, PatchParams};
use serde_json::json;

use super::definition::Definition;
use crate::call::{Failure, call};

const PAGE: u32 = 50;
const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// Sends each object an empty patch, which the API server answers by storing it in the storage version.
pub async fn store_again(client: &Client, crd: &Definition) -> Result<usize, Failure> {
    // No webhook watches `/status`, and only the status is validated there.
    let by_status = crd.storage()?.has_status();
    each(client, &crd.resource()?, async |api, name, object| {
        leave_if_moving(&object)?;
        let patch = Patch::Merge(json!({ "metadata": { "resourceVersion": object.resource_version } }));
        let params = PatchParams::default();
        let outcome = if by_status {
            call(api.patch_status(name, &params, &patch)).await
        } else {
            call(api.patch(name, &params, &patch)).await
        };
        match outcome {
            // Whoever wrote first has stored it for us.
            Err(failure) if failure.code == Some(409) => Ok(()),
            outcome => outcome.map(drop),
        }
    })
    .await
}

/// Removes the `managedFields` entries of unserved versions, which make every server-side apply fail.
pub async fn clean_managed_fields(client: &Client, crd: &Definition) -> Result<usize, Failure> {
    let (resource, served) = (crd.resource()?, crd.served());
    each(client, &resource, async |api, name, mut object| {
        let mut tries = 0..3;
        loop {
            let entries = object.managed_fields.as_deref().unwrap_or_default();
            let Some(kept) = without_unserved(entries, &served, &resource.api_version) else { return Ok(()) };
            leave_if_moving(&object)?;
            let patch = json!({ "metadata": { "resourceVersion": object.resource_version, "managedFields": kept } });
            match call(api.patch_metadata(name, &PatchParams::default(), &Patch::Merge(patch))).await {
                Err(failure) if failure.code == Some(409) && tries.next().is_some() => {
                    object = call(api.get_metadata(name)).await?.metadata;
                }
                outcome => return outcome.map(drop),
            }
        }
    })
    .await
}

/// Visits every object in every namespace, since `storedVersions` speaks for all of them. A failure is returned only
/// after the other objects have been visited.
async fn each(
    client: &Client,
    resource: &ApiResource,
    visit: impl AsyncFn(&Api<DynamicObject>, &str, ObjectMeta) -> Result<(), Failure>,
) -> Result<usize, Failure> {
    let all = Api::<DynamicObject>::all_with(client.clone(), resource);
    let mut params = ListParams::default().limit(PAGE);
    let (mut count, mut first_failure) = (0, None);
    loop {
        let page = call(all.list_metadata(&params)).await?;
        for object in page.items.into_iter().map(|item| item.metadata) {
            let name = object.name.clone().unwrap_or_default();
            let (api, path) = match &object.namespace {
                Some(home) => (Api::namespaced_with(client.clone(), home, resource), format!("{home}/{name}")),
                None => (all.clone(), name.clone()),
            };
            match visit(&api, &name, object).await {
                Err(Failure { code, message }) if code != Some(404) => {
                    first_failure.get_or_insert(Failure { code, message: format!("{path}: {message}") });
                }
                _ => count += 1,
            }
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return first_failure.map_or(Ok(count), Err);
        }
    }
}

fn leave_if_moving(object: &ObjectMeta) -> Result<(), Failure> {
    if object.annotations.as_ref().is_some_and(|all| all.contains_key(DELETE_FOR_MOVE)) {
        return Err(Failure::other("clusterctl move is deleting it"));
    }
    Ok(())
}

/// The entries to keep, if any must go.
fn without_unserved(
    entries: &[ManagedFieldsEntry],
    served: &[String],
    storage: &str,
) -> Option<Vec<ManagedFieldsEntry>> {
    let is_served = |entry: &ManagedFieldsEntry| entry.api_version.as_ref().is_some_and(|v| served.contains(v));
    let (mut kept, gone): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_served);
    let first_gone = gone.into_iter().next()?;
    if kept.is_empty() {
        // With no entry at all, the next apply would find every field owned by "before-first-apply".
        kept.push(ManagedFieldsEntry {
            api_version: Some(storage.into()),
            fields_type: Some("FieldsV1".into()),
            fields_v1: Some(FieldsV1(json!({ "f:metadata": { "f:name": {} } }))),
            subresource: None,
            ..first_gone
        });
    }
    Some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unserved_entries_go_and_one_entry_always_stays() {
        let entry = |manager: &str, version: &str| ManagedFieldsEntry {
            manager: Some(manager.into()),
            api_version: Some(version.into()),
            ..Default::default()
        };
        let clean = |entries: &[_]| without_unserved(entries, &["g/v1".into(), "g/v2".into()], "g/v2");
        assert_eq!(clean(&[]), None);
        assert_eq!(clean(&[entry("a", "g/v1"), entry("b", "g/v2")]), None);
        assert_eq!(clean(&[entry("a", "g/v0"), entry("b", "g/v1")]), Some(vec![entry("b", "g/v1")]));
        let seed = clean(&[entry("a", "g/v0"), entry("b", "g/v0")]).unwrap();
        let facts: Vec<_> = seed.iter().map(|e| (e.manager.as_deref(), e.api_version.as_deref())).collect();
        assert_eq!(facts, [(Some("a"), Some("g/v2"))]);
    }
}
