//! The items of content libraries: finding one, and deploying it as a VM.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::CachedTemplate;
use crate::{
    Error, Fault, Result, Session, Targets,
    client::rest::{Call, messages, strings},
};

const PREFIX: &str = "library:";
const LIBRARIES: &str = "rest/com/vmware/content/library";
const ITEMS: &str = "rest/com/vmware/content/library/item";
const OVF_ITEMS: &str = "rest/com/vmware/vcenter/ovf/library-item";
const TEMPLATE_ITEMS: &str = "rest/vcenter/vm-template/library-items";

/// vCenter answers a deployment when it has ended, and may first have to download a subscribed item.
const LONGEST_DEPLOYMENT: Duration = Duration::from_secs(2 * 3600);

#[derive(Clone)]
pub(crate) struct Item {
    pub id: String,
    pub name: String,
    /// Changes with the item's files.
    pub version: String,
    is_ovf: bool,
}

/// Whether a request's `template` is of the form `library:<library>/<item>`.
pub fn is_library_item(template: &str) -> bool {
    template.starts_with(PREFIX)
}

impl Session {
    pub(super) async fn library_item(&self, template: &str) -> Result<Item> {
        let invalid = |problem: &str| Error::invalid("template", template, problem);
        let names = template.trim_start_matches(PREFIX).split_once('/').map(|(of, item)| (of.trim(), item.trim()));
        let (library, name) = names
            .filter(|(library, name)| !library.is_empty() && !name.is_empty())
            .ok_or_else(|| invalid("is not of the form library:<library>/<item>"))?;
        let fetch = || async {
            let libraries = self.find("FindLibrary", LIBRARIES, json!({"name": library})).await?;
            if libraries.is_empty() {
                let place = format!("since the account sees no content library {library:?}");
                return Err(Error::not_found("template", template, &place));
            }
            let mut items = Vec::new();
            for id in libraries {
                items.extend(self.find("FindLibraryItem", ITEMS, json!({"library_id": id, "name": name})).await?);
            }
            let id = match &items[..] {
                [] => return Err(Error::not_found("template", template, "among the library's items")),
                [id] => id,
                _ => return Err(invalid("is ambiguous; several libraries of that name have such an item")),
            };
            let item =
                self.client.rest(Call::new("GetLibraryItem", Method::GET, ITEMS, &[&format!("id:{id}")])).await?;
            let text = |member: &str| item[member].as_str().unwrap_or_default().to_owned();
            match text("type").to_ascii_lowercase().as_str() {
                kind @ ("ovf" | "vm-template") => Ok(Item {
                    id: id.clone(),
                    name: text("name"),
                    version: text("content_version"),
                    is_ovf: kind == "ovf",
                }),
                kind => Err(invalid(&format!("is an item of type {kind:?}, not an OVF or a VM template"))),
            }
        };
        self.caches.library_items.get(template.into(), fetch).await
    }

    async fn find(&self, call: &'static str, path: &'static str, spec: Value) -> Result<Vec<String>> {
        Ok(strings(&self.client.rest(Call::post(call, path, "~action=find", json!({"spec": spec}))).await?))
    }

    /// Returns when the VM has been made. It is off.
    pub(super) async fn deploy(&self, item: &Item, cached: &CachedTemplate, to: &Targets) -> Result<()> {
        let host = to.host.as_ref().map(|(host, _)| &host.id);
        if item.is_ovf {
            return self.deploy_ovf(item, cached, to, host).await;
        }
        let storage = json!({"datastore": to.datastore.id});
        let spec = json!({
            "name": cached.name,
            "description": cached.mark(),
            "placement": without_nulls(json!({"folder": to.folder.id, "resource_pool": to.pool.id, "host": host})),
            "vm_home_storage": storage,
            "disk_storage": storage,
            "powered_on": false,
        });
        let call = Call::post("DeployTemplateItem", TEMPLATE_ITEMS, "action=deploy", json!({"spec": spec}));
        self.client.rest(Call { segments: &[&item.id], deadline: Some(LONGEST_DEPLOYMENT), ..call }).await.map(drop)
    }

    async fn deploy_ovf(
        &self,
        item: &Item,
        cached: &CachedTemplate,
        to: &Targets,
        host: Option<&String>,
    ) -> Result<()> {
        let target = without_nulls(json!({"resource_pool_id": to.pool.id, "folder_id": to.folder.id, "host_id": host}));
        let id = format!("id:{}", item.id);
        let post = async |name, query, body| {
            let call = Call::post(name, OVF_ITEMS, query, body);
            self.client.rest(Call { segments: &[&id], deadline: Some(LONGEST_DEPLOYMENT), ..call }).await
        };
        // A clone replaces every NIC. Without a mapping, vCenter might pick a network that the account may not use.
        let summary = post("FilterOvfItem", "~action=filter", json!({"target": target})).await?;
        let mapping = |name: String| Some(json!({"key": name, "value": to.networks.first()?.id}));
        let spec = json!({
            "name": cached.name,
            "annotation": cached.mark(),
            "accept_all_EULA": true,
            "default_datastore_id": to.datastore.id,
            "storage_provisioning": "thin",
            "network_mappings": strings(&summary["networks"]).into_iter().filter_map(mapping).collect::<Vec<_>>(),
        });
        let result =
            post("DeployOvfItem", "~action=deploy", json!({"target": target, "deployment_spec": spec})).await?;
        if result["succeeded"] == true {
            return Ok(());
        }
        let error = &result["error"]["errors"][0];
        let texts =
            [&error["error"]["messages"], &json!([error["message"], error["issues"][0]["message"]])].map(messages);
        Err(Error::Fault(Fault::new("DeploymentFailed", texts.join(" ").trim())))
    }
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    object
}
