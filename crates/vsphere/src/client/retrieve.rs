//! Reading properties of managed objects.

use std::sync::Arc;

use super::{Client, SoapSession};
use crate::{
    Error, Fault, MoRef, Result,
    properties::{Object, object, referred_by, wanted},
    wire::{
        soap::{method, service_instance},
        xml::{Node, el},
    },
};

/// Objects per reply, which bounds the memory that one takes.
const PAGE: usize = 500;

impl Client {
    /// Hands each object that `spec`, a `specSet`, selects to `visit`, page by page.
    pub async fn retrieve(&self, spec: Node, mut visit: impl FnMut(Object) -> Result<()>) -> Result<()> {
        let (mut reply, soap) = match self.first_page(&spec).await {
            Err(error) if error.is_lapsed_session() => self.first_page(&spec).await?,
            page => page?,
        };
        while let Some(page) = reply.take("returnval") {
            let token = page.text_at("token").to_owned();
            for content in page.into_each("objects") {
                visit(Object::decode(content)?)?;
            }
            if token.is_empty() {
                break;
            }
            let next = method("ContinueRetrievePropertiesEx", &soap.collector).set("token", token);
            reply = self.call_in(&soap, &next, self.timeout()).await?;
        }
        Ok(())
    }

    /// A session that has idled out can answer with nothing and no fault. So an empty answer counts only once a call
    /// that needs the session has worked after it.
    async fn first_page(&self, spec: &Node) -> Result<(Node, Arc<SoapSession>)> {
        let soap = self.soap_session().await?;
        let options = el("options").set("maxObjects", PAGE);
        let call = method("RetrievePropertiesEx", &soap.collector).with(spec.clone()).with(options);
        let reply = self.call_in(&soap, &call, self.timeout()).await?;
        if reply.at("returnval.objects").is_none() {
            self.call_in(&soap, &method("CurrentTime", &service_instance()), self.timeout()).await?;
        }
        Ok((reply, soap))
    }

    pub async fn retrieve_all(&self, spec: Node) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        self.retrieve(spec, |object| {
            objects.push(object);
            Ok(())
        })
        .await?;
        Ok(objects)
    }

    /// One object, of which some properties may be unreadable.
    pub async fn some_properties(&self, moref: &MoRef, paths: &[&str]) -> Result<Object> {
        let spec = el("specSet").with(wanted(&moref.kind, paths)).with(object(moref));
        let found = self.retrieve_all(spec).await?.pop();
        found.ok_or_else(|| Error::protocol(format!("it says nothing about {moref}")))
    }

    pub async fn properties(&self, moref: &MoRef, paths: &[&str]) -> Result<Object> {
        self.some_properties(moref, paths).await?.complete()
    }

    /// The `paths` of the objects of `kind` that the property `through` of `moref` refers to, in one call.
    pub async fn related(&self, moref: &MoRef, through: &str, kind: &str, paths: &[&str]) -> Result<Vec<Object>> {
        let objects = self.retrieve_all(el("specSet").with(wanted(kind, paths)).with(referred_by(moref, &[through])));
        objects.await?.into_iter().filter(|object| !object.is_missing()).map(Object::complete).collect()
    }

    /// vCenter gives only the reference of the object that a privilege is missing on, and its UI shows only names.
    pub async fn name_denied_object(&self, mut fault: Fault) -> Fault {
        if let Some(object) = fault.object.as_ref().filter(|_| !fault.denials.is_empty())
            && let Ok(found) = self.properties(object, &["name"]).await
        {
            for denial in fault.denials.iter_mut().filter(|denial| denial.object == fault.object) {
                denial.object_name = Some(found.text("name").to_owned());
            }
        }
        fault
    }
}
