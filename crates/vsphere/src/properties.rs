//! The properties of managed objects: how they are asked for, and what comes back.

use crate::{
    Error, Fault, MoRef, Result,
    wire::xml::{Node, el, leaf},
};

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

    /// 0 if it is unset.
    pub fn number(&self, path: &str) -> i64 {
        self.text(path).parse().unwrap_or_default()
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
