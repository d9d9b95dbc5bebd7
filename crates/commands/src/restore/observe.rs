//! Reads the live objects that bear on a restore.

use std::collections::BTreeSet;

use capv_runtime::Result;

use super::state::{Live, Saved};
use crate::archive::api::Api;
use crate::archive::{Id, Item, kind, portable};

pub async fn observe(api: &mut Api, saved: &Saved) -> Result<Live> {
    let mut live = Live::default();
    // Whole namespaces are read, since objects that the files lack may depend on those that are replaced. One for
    // which the files hold only Secrets and ConfigMaps, such as the provider's, is not.
    let custom = || saved.items.iter().map(|item| &item.id).filter(|id| !id.group.is_empty());
    let namespaces: BTreeSet<&str> = custom().map(|id| id.namespace.as_str()).filter(|it| !it.is_empty()).collect();
    let mut kinds: BTreeSet<_> = custom().map(|id| (id.group.clone(), id.kind.clone())).collect();
    kinds.extend(api.cluster_resources().await?.into_iter().map(|resource| (resource.group, resource.kind)));
    for (group, kind) in &kinds {
        let Some(resource) = api.resource((group, kind)).await?.filter(|it| it.is_namespaced) else { continue };
        for namespace in &namespaces {
            api.list(&resource, namespace, None).await?.into_iter().for_each(|item| live.items.insert(item));
        }
    }
    let was_listed =
        |id: &Id| namespaces.contains(&*id.namespace) && kinds.contains(&(id.group.clone(), id.kind.clone()));
    for id in saved.items.iter().map(|item| &item.id).filter(|id| !was_listed(id)) {
        fetch(api, &mut live, id, id.is(kind::NAMESPACE)).await?;
    }

    // An owner that the lists lack may be of another kind, or newer than its list.
    let saved_owners = saved.items.iter().flat_map(|item| owner_ids(item).filter(|id| saved.items.find(id).is_none()));
    let owners: BTreeSet<Id> = saved_owners.chain(live.items.iter().flat_map(owner_ids)).collect();
    for id in &owners {
        if live.items.find(id).is_none() {
            fetch(api, &mut live, id, true).await?;
        }
    }

    let mut pools = saved.items.of(kind::ADDRESS).filter_map(|address| address.pool());
    if pools.any(|pool| live.items.get(&pool.cluster_scoped()).is_some())
        && let Some(resource) = api.resource(kind::ADDRESS).await?
    {
        // A cluster-scoped pool may have given a saved address to another namespace.
        for address in api.list(&resource, "", None).await? {
            if !namespaces.contains(&*address.id.namespace) {
                live.unknown.extend(owner_ids(&address));
                live.items.insert(address);
            }
        }
    }
    Ok(live)
}

fn owner_ids(item: &Item) -> impl Iterator<Item = Id> {
    portable::owners(item).into_iter().map(|owner| owner.id(&item.id))
}

async fn fetch(api: &mut Api, live: &mut Live, id: &Id, may_be_unknown: bool) -> Result<()> {
    match api.get(id).await {
        Ok(Some(item)) => live.items.insert(item),
        Ok(None) if api.resource((&id.group, &id.kind)).await?.is_some() => {}
        Err(error) if !(may_be_unknown && error.is_denied()) => return Err(error),
        Ok(None) | Err(_) => drop(live.unknown.insert(id.clone())),
    }
    Ok(())
}
