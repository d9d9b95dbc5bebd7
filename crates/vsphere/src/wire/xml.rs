//! A small XML tree, for requests and replies alike, so that a device can be sent back exactly as vCenter gave it.

use std::{borrow::Cow, fmt::Display, str::FromStr};

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use crate::{Error, MoRef, Result};

/// A chain of 32 snapshots or delta disks, vSphere's limit, nests about 40 deep.
const MAX_DEPTH: usize = 128;
const MAX_ELEMENTS: usize = 1_000_000;

/// An element. It has no `Debug` outside tests because requests hold passwords and user data.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub struct Node {
    name: Cow<'static, str>,
    kind: Type,
    text: String,
    children: Vec<Node>,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Type {
    #[default]
    Declared,
    /// `xsi:type`
    Schema(Box<str>),
    /// The plain `type` of a managed object reference.
    Reference(Box<str>),
}

pub fn el(name: &'static str) -> Node {
    Node { name: name.into(), ..Node::default() }
}

pub fn leaf(name: &'static str, value: impl Display) -> Node {
    Node { text: value.to_string(), ..el(name) }
}

pub fn reference(name: &'static str, to: &MoRef) -> Node {
    Node { kind: Type::Reference(to.kind.as_str().into()), ..leaf(name, &to.id) }
}

/// Building. vCenter insists on the schema's order, which is the order of these calls.
impl Node {
    pub fn typed(mut self, kind: &str) -> Self {
        self.kind = Type::Schema(kind.into());
        self
    }

    pub fn with(mut self, child: Node) -> Self {
        self.children.push(child);
        self
    }

    pub fn with_all(mut self, children: impl IntoIterator<Item = Node>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn set(self, name: &'static str, value: impl Display) -> Self {
        self.with(leaf(name, value))
    }

    pub fn set_some(self, name: &'static str, value: Option<impl Display>) -> Self {
        self.with_all(value.map(|value| leaf(name, value)))
    }

    pub fn refer(self, name: &'static str, to: &MoRef) -> Self {
        self.with(reference(name, to))
    }

    pub fn renamed(&self, name: &'static str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// Changes the text of a child, if there is one.
    pub fn replace(&mut self, name: &str, value: impl Display) {
        if let Some(child) = self.children.iter_mut().find(|child| child.name == name) {
            child.text = value.to_string();
        }
    }

    /// Appends the element, in `namespace` if one is given. Fails on text that XML cannot carry.
    pub fn write(&self, namespace: Option<&str>, out: &mut String) -> Result<()> {
        out.extend(["<", &self.name]);
        let kind = match &self.kind {
            Type::Declared => None,
            Type::Schema(kind) => Some(("xsi:type", &**kind)),
            Type::Reference(kind) => Some(("type", &**kind)),
        };
        for (attribute, value) in namespace.map(|namespace| ("xmlns", namespace)).into_iter().chain(kind) {
            out.extend([" ", attribute, "=\""]);
            // A reader turns a literal tab or line break in an attribute into a space.
            out.push_str(&escape(&self.name, value)?.replace('\t', "&#9;").replace('\n', "&#10;"));
            out.push('"');
        }
        out.push('>');
        out.push_str(&escape(&self.name, &self.text)?);
        for child in &self.children {
            child.write(None, out)?;
        }
        out.extend(["</", &self.name, ">"]);
        Ok(())
    }
}

/// Fails, without showing `text`, if it has a character that XML 1.0 cannot represent.
pub fn check_text(field: &str, text: &str) -> Result<()> {
    let illegal = |c: &char| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    match text.chars().find(illegal) {
        Some(c) => {
            Err(Error::invalid(field, "", format!("holds U+{:04X}, which cannot be sent to vCenter", u32::from(c))))
        }
        None => Ok(()),
    }
}

fn escape<'a>(field: &str, text: &'a str) -> Result<Cow<'a, str>> {
    check_text(field, text)?;
    Ok(quick_xml::escape::escape(text))
}

/// Reading. What is absent reads as empty.
impl Node {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The `xsi:type`, without a namespace prefix.
    pub fn kind(&self) -> &str {
        match &self.kind {
            Type::Schema(kind) => kind.rsplit(':').next().unwrap_or_default(),
            _ => "",
        }
    }

    pub fn children(&self) -> &[Node] {
        &self.children
    }

    pub fn each<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first descendant along a dotted path.
    pub fn at(&self, path: &str) -> Option<&Node> {
        path.split('.').try_fold(self, |node, name| node.children.iter().find(|child| child.name == name))
    }

    pub fn text_at(&self, path: &str) -> &str {
        self.at(path).map_or("", Node::text)
    }

    pub fn number_at<T: FromStr>(&self, path: &str) -> Option<T> {
        self.text_at(path).trim().parse().ok()
    }

    pub fn is_true(&self) -> bool {
        matches!(self.text.trim(), "true" | "1")
    }

    pub fn true_at(&self, path: &str) -> bool {
        self.at(path).is_some_and(Node::is_true)
    }

    pub fn moref(&self) -> Option<MoRef> {
        match &self.kind {
            Type::Reference(kind) if !self.text.is_empty() => Some(MoRef::new(&**kind, &self.text)),
            _ => None,
        }
    }

    pub fn moref_at(&self, path: &str) -> Option<MoRef> {
        self.at(path)?.moref()
    }

    /// A reference that the reply must have.
    pub fn required(&self, path: &str) -> Result<MoRef> {
        self.moref_at(path).ok_or_else(|| Error::protocol(format!("{} has no {path}", self.name)))
    }

    /// The children that are references.
    pub fn morefs(&self) -> Vec<MoRef> {
        self.children.iter().filter_map(Node::moref).collect()
    }

    pub fn take(&mut self, name: &str) -> Option<Node> {
        let index = self.children.iter().position(|child| child.name == name)?;
        Some(self.children.remove(index))
    }

    pub fn into_each(self, name: &str) -> impl Iterator<Item = Node> {
        self.children.into_iter().filter(move |child| child.name == name)
    }

    pub fn into_first(self) -> Option<Node> {
        self.children.into_iter().next()
    }
}

pub fn parse(text: &str) -> Result<Node> {
    let malformed = || Error::protocol("it is not well-formed XML");
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Node> = Vec::new();
    let mut elements = 0;
    loop {
        let mut append = |text: &str| open.last_mut().into_iter().for_each(|node| node.text.push_str(text));
        match reader.read_event().map_err(|_| malformed())? {
            Event::Start(start) => {
                elements += 1;
                if open.len() == MAX_DEPTH || elements > MAX_ELEMENTS {
                    return Err(Error::protocol(format!(
                        "it has more than {MAX_ELEMENTS} elements or {MAX_DEPTH} levels"
                    )));
                }
                open.push(element(&start).ok_or_else(malformed)?);
            }
            Event::End(_) => {
                let mut node = open.pop().ok_or_else(malformed)?;
                if !node.children.is_empty() {
                    node.text = String::new();
                    node.children.shrink_to_fit();
                }
                match open.last_mut() {
                    Some(parent) => parent.children.push(node),
                    None => return Ok(node),
                }
            }
            Event::Text(text) => append(&text.xml10_content()),
            Event::CData(text) => append(&text.xml10_content()),
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(|_| malformed())? {
                Some(c) => append(c.encode_utf8(&mut [0; 4])),
                None => append(resolve_xml_entity(&entity).ok_or_else(malformed)?),
            },
            Event::Eof | Event::DocType(_) => return Err(malformed()),
            _ => {}
        }
    }
}

fn element(start: &BytesStart) -> Option<Node> {
    let name = start.local_name().into_inner();
    // quick-xml takes anything for a name, and names are written back without escaping.
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.')) {
        return None;
    }
    let mut node = Node { name: name.to_owned().into(), ..Node::default() };
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute.ok()?;
        if attribute.key.local_name().into_inner() != "type" {
            continue;
        }
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into();
        if attribute.key.prefix().is_none() {
            node.kind = Type::Reference(value);
        } else if node.kind == Type::Declared {
            node.kind = Type::Schema(value);
        }
    }
    Some(node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn white_space_in_an_attribute_is_written_back() {
        let (text, mut written) = (r#"<a type="b&#9;&#10;&#13; c"></a>"#, String::new());
        parse(text).unwrap().write(None, &mut written).unwrap();
        assert_eq!(written, text);
    }

    #[test]
    fn a_name_that_could_not_be_written_back_is_refused() {
        for text in ["<a:b=\"c:d\"/>", "<a:/>", "<a<b/>", "<\u{4}/>"] {
            assert!(parse(text).is_err(), "{text}");
        }
        assert_eq!(parse("<s:a_b-c.1/>").unwrap().name(), "a_b-c.1");
    }
}
