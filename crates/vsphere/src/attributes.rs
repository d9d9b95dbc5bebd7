//! Custom attributes. They are set, never defined or cleared.

use crate::{Error, MoRef, Result, Session, wire::soap::method};

impl Session {
    /// The key of the attribute of this name that VMs can have.
    pub async fn attribute_key(&self, name: &str) -> Result<i32> {
        let fetch = || async {
            let manager = self.client.soap_session().await?.custom_fields.clone();
            let manager = self.client.properties(&manager, &["field"]).await?;
            let fields = manager.list("field").iter().filter(|field| field.text_at("name") == name);
            let mut for_vms =
                fields.filter(|field| matches!(field.text_at("managedObjectType"), "" | "VirtualMachine"));
            let key = for_vms.find_map(|field| field.number_at("key"));
            key.ok_or_else(|| Error::not_found("name", name, "among the custom attributes of VMs"))
        };
        self.caches.attributes.get(name.into(), fetch).await
    }

    pub async fn set_attribute(&self, vm: &MoRef, name: &str, value: &str) -> Result<()> {
        let (key, manager) = (self.attribute_key(name).await?, self.client.soap_session().await?.custom_fields.clone());
        let call = method("SetField", &manager).refer("entity", vm).set("key", key).set("value", value);
        self.call_naming_denial(&call).await.map(drop).inspect_err(|_| self.caches.attributes.clear())
    }
}
