//! Checks the objects in the files, all of them before anything is written.

use capv_runtime::{Error, Key, Result};
use serde_json::Value;

use super::state::Saved;
use crate::archive::api::Api;
use crate::archive::portable::portable;
use crate::archive::{Item, Items};

/// An object, and the file and line that it is from.
pub struct Document {
    pub place: String,
    pub object: Value,
}

pub async fn read(api: &mut Api, documents: Vec<Document>, namespace: &str) -> Result<Saved> {
    let mut items = Items::default();
    for Document { place, object } in documents {
        let refuse = |cause: String| Error::Failed { action: format!("restore {place}"), cause };
        let mut item = Item::new(object).map_err(refuse)?;
        let resource = api.resource((&item.id.group, &item.id.kind)).await?.filter(|_| api.serves(&item));
        let Some(resource) = resource else {
            let (kind, version) = (&item.id.kind, item.api_version());
            return Err(refuse(format!("the cluster does not serve {kind} at {version}; install its provider first")));
        };
        match (resource.is_namespaced, item.id.namespace.is_empty()) {
            (true, true) => item.id.namespace = namespace.to_owned(),
            (true, false) => {}
            (false, _) => item.id.namespace.clear(),
        }
        item.json["metadata"]["namespace"] = item.id.namespace.clone().into();
        if !Key::new(&item.id.namespace, &item.id.name).is_possible() {
            return Err(refuse("metadata.name and namespace may have only letters, digits, '-' and '.'".to_owned()));
        }
        let item = portable(&item);
        if items.get(&item.id).is_some_and(|earlier| *earlier != item) {
            return Err(refuse(format!("{} is also given earlier, with other contents", item.id)));
        }
        items.insert(item);
    }
    Ok(Saved::new(items))
}
