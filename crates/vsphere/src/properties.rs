//! Reading properties of managed objects.

use crate::{
    Error, Fault, MoRef, Result, Session,
    wire::{
        soap::method,
        xml::{Node, el, leaf},
    },
};

/// Objects per reply, which bounds the memory that one takes.
const PAGE: usize = 500;

/// What vCenter said of one object. A property that is unset is simply absent.
pub(crate) struct Object {
    pub moref: MoRef,
    pub values: Vec<(String, Node)>,
    pub unreadable: Vec<(String, Fault)>,
}

impl Object {
    pub fn decode(content: Node) -> Result<Self> {
        let moref = content.required("obj")?;
        let unreadable = content
            .each("missingSet")
            .map(|missing| {
                (missing.text_at("path").into(), missing.at("fault").map(Fault::from_localized).unwrap_or_default())
            })
            .collect();
        let values = content
            .into_each("propSet")
            .filter_map(|mut property| Some((property.text_at("name").to_owned(), property.take("val")?)))
            .collect();
        Ok(Self { moref, values, unreadable })
    }

    pub fn get(&self, path: &str) -> Option<&Node> {
        self.values.iter().find(|(name, _)| name == path).map(|(_, value)| value)
    }

    pub fn text(&self, path: &str) -> &str {
        self.get(path).map_or("", Node::text)
    }

    pub fn moref_at(&self, path: &str) -> Option<MoRef> {
        self.get(path)?.moref()
    }

    /// The members of an array.
    pub fn list(&self, path: &str) -> &[Node] {
        self.get(path).map_or(&[], Node::children)
    }

    pub fn morefs(&self, path: &str) -> Vec<MoRef> {
        self.get(path).map(Node::morefs).unwrap_or_default()
    }

    /// The faults that hide a value. An absent key of an array, which may be called invalid, hides none.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        let absent_key = |path: &str, fault: &Fault| path.ends_with(']') && fault.name == "InvalidProperty";
        self.unreadable.iter().filter(move |(path, fault)| !absent_key(path, fault)).map(|(_, fault)| fault)
    }

    pub fn is_missing(&self) -> bool {
        self.faults().any(|fault| fault.name == "ManagedObjectNotFound")
    }

    /// Fails unless every property could be read.
    pub fn complete(self) -> Result<Self> {
        let fault = self.faults().next().cloned();
        fault.map_or(Ok(self), |fault| Err(Error::Fault(fault)))
    }
}

pub(crate) fn wanted(kind: &str, paths: &[&str]) -> Node {
    el("propSet").set("type", kind).with_all(paths.iter().map(|path| leaf("pathSet", path)))
}

pub(crate) fn object(moref: &MoRef) -> Node {
    el("objectSet").refer("obj", moref).set("skip", false)
}

/// The objects that the properties `paths` of `moref` refer to, without `moref` itself.
pub(crate) fn referred_by(moref: &MoRef, paths: &[&str]) -> Node {
    let step =
        |path| el("selectSet").typed("TraversalSpec").set("type", &moref.kind).set("path", path).set("skip", false);
    el("objectSet").refer("obj", moref).set("skip", true).with_all(paths.iter().map(step))
}

impl Session {
    /// Hands each object that `spec`, a `specSet`, selects to `visit`, page by page.
    pub(crate) async fn retrieve(&self, spec: Node, mut visit: impl FnMut(Object) -> Result<()>) -> Result<()> {
        let (mut reply, ticket) = self
            .call_keeping_ticket(|ticket| {
                let options = el("options").set("maxObjects", PAGE);
                method("RetrievePropertiesEx", &ticket.collector).with(spec.clone()).with(options)
            })
            .await?;
        while let Some(page) = reply.take("returnval") {
            let token = page.text_at("token").to_owned();
            for content in page.into_each("objects") {
                visit(Object::decode(content)?)?;
            }
            if token.is_empty() {
                break;
            }
            let next = method("ContinueRetrievePropertiesEx", &ticket.collector).set("token", token);
            reply = self.call_as(&ticket, &next, self.timeout()).await?;
        }
        Ok(())
    }

    pub(crate) async fn retrieve_all(&self, spec: Node) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        self.retrieve(spec, |object| {
            objects.push(object);
            Ok(())
        })
        .await?;
        Ok(objects)
    }

    /// One object, of which some properties may be unreadable.
    pub(crate) async fn some_properties(&self, moref: &MoRef, paths: &[&str]) -> Result<Object> {
        let spec = el("specSet").with(wanted(&moref.kind, paths)).with(object(moref));
        let found = self.retrieve_all(spec).await?.pop();
        found.ok_or_else(|| Error::protocol(format!("it says nothing about {moref}")))
    }

    pub(crate) async fn properties(&self, moref: &MoRef, paths: &[&str]) -> Result<Object> {
        self.some_properties(moref, paths).await?.complete()
    }

    /// The `paths` of the objects of `kind` that the property `through` of `moref` refers to, in one call.
    pub(crate) async fn related(
        &self,
        moref: &MoRef,
        through: &str,
        kind: &str,
        paths: &[&str],
    ) -> Result<Vec<Object>> {
        let objects = self.retrieve_all(el("specSet").with(wanted(kind, paths)).with(referred_by(moref, &[through])));
        objects.await?.into_iter().filter(|object| !object.is_missing()).map(Object::complete).collect()
    }
}
