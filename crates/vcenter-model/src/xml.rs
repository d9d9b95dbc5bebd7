//! Reading requests and writing replies. It shares no code with the client's XML, so neither hides a fault of the other.

use std::fmt::Display;

use capv_vsphere::MoRef;
use quick_xml::escape::escape;

pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// An element of a request. What is absent reads as empty.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a>(pub roxmltree::Node<'a, 'a>);

impl<'a> Element<'a> {
    pub fn name(self) -> &'a str {
        self.0.tag_name().name()
    }

    /// The `xsi:type`.
    pub fn kind(self) -> &'a str {
        self.0.attribute((XSI, "type")).unwrap_or_default()
    }

    pub fn text(self) -> &'a str {
        self.0.text().unwrap_or_default()
    }

    pub fn moref(self) -> MoRef {
        MoRef::new(self.0.attribute("type").unwrap_or_default(), self.text())
    }

    pub fn each(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.0.children().map(Self).filter(move |child| child.name() == name)
    }

    /// The first descendant along a dotted path.
    pub fn at(self, path: &'a str) -> Option<Self> {
        path.split('.').try_fold(self, |element, name| element.each(name).next())
    }

    pub fn text_at(self, path: &'a str) -> &'a str {
        self.at(path).map_or("", Self::text)
    }

    pub fn moref_at(self, path: &'a str) -> MoRef {
        self.at(path).map(Self::moref).unwrap_or_default()
    }
}

pub(crate) fn leaf(name: &str, text: impl Display) -> String {
    format!("<{name}>{}</{name}>", escape(text.to_string()))
}

/// `content` is XML already.
pub(crate) fn nested(name: &str, content: &str) -> String {
    format!("<{name}>{content}</{name}>")
}

/// `content` is XML already.
pub(crate) fn typed(name: &str, kind: &str, content: &str) -> String {
    format!(r#"<{name} xsi:type="{kind}">{content}</{name}>"#)
}

pub(crate) fn reference(name: &str, to: &MoRef) -> String {
    format!(r#"<{name} type="{}">{}</{name}>"#, escape(&to.kind), escape(&to.id))
}

pub(crate) fn references<'a>(name: &str, to: impl IntoIterator<Item = &'a MoRef>) -> String {
    to.into_iter().map(|moref| reference(name, moref)).collect()
}

/// The value of a property.
#[derive(Clone, PartialEq)]
pub(crate) enum Value {
    Text(String),
    Flag(bool),
    Reference(MoRef),
    References(Vec<MoRef>),
    /// A type's name, and the members as XML.
    Data(&'static str, String),
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn to_xml(&self) -> String {
        match self {
            Self::Text(text) => typed("val", "xsd:string", &escape(text)),
            Self::Flag(flag) => typed("val", "xsd:boolean", &flag.to_string()),
            Self::Reference(moref) => reference("val", moref),
            Self::References(list) => {
                typed("val", "ArrayOfManagedObjectReference", &references("ManagedObjectReference", list))
            }
            Self::Data(kind, members) => typed("val", kind, members),
        }
    }

    pub fn into_references(self) -> Vec<MoRef> {
        match self {
            Self::Reference(moref) => vec![moref],
            Self::References(list) => list,
            _ => Vec::new(),
        }
    }
}
