//! A YAML value as JSON, with the line of each of its parts.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

pub struct Node {
    pub value: Value,
    pub lines: Lines,
}

/// A tree of the value's shape. A map by path would repeat a long key for everything below it.
#[derive(Debug, Default)]
pub struct Lines {
    /// For a field, the line of its name.
    pub line: u64,
    /// Sorted by name.
    pub fields: Vec<(String, Lines)>,
    pub items: Vec<Lines>,
}

impl Node {
    /// A node learns its own line from the `Spanned` around it.
    pub fn located(node: Spanned<Self>) -> Self {
        Self { value: node.value.value, lines: Lines { line: node.referenced.line(), ..node.value.lines } }
    }

    fn scalar(value: impl Into<Value>) -> Self {
        Self { value: value.into(), lines: Lines::default() }
    }
}

impl Lines {
    /// The line of `path`, such as `spec.devices[0].name`, or else of the longest part of it that exists.
    pub fn of(&self, path: &str) -> u64 {
        self.step(path).map_or(self.line, |(inner, rest)| inner.of(rest.strip_prefix('.').unwrap_or(rest)))
    }

    fn step<'a>(&self, path: &'a str) -> Option<(&Self, &'a str)> {
        if !self.items.is_empty() {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            return Some((self.items.get(index.parse::<usize>().ok()?)?, rest));
        }
        // A name can hold dots itself, as an annotation's does, so the longest that fits is taken.
        let ends = [path.len()].into_iter().chain(path.rmatch_indices(['.', '[']).map(|(at, _)| at));
        ends.filter(|end| *end > 0).find_map(|end| {
            let at = self.fields.binary_search_by(|(name, _)| name.as_str().cmp(&path[..end])).ok()?;
            Some((&self.fields[at].1, &path[end..]))
        })
    }

    /// The number of fields and list items at any depth.
    pub fn count(&self) -> usize {
        self.parts().map(|part| 1 + part.count()).sum()
    }

    /// The line of a field whose name has more than `most` bytes.
    pub fn long_name(&self, most: usize) -> Option<u64> {
        let own = self.fields.iter().find(|(name, _)| name.len() > most).map(|(_, field)| field.line);
        own.or_else(|| self.parts().find_map(|part| part.long_name(most)))
    }

    fn parts(&self) -> impl Iterator<Item = &Self> {
        self.fields.iter().map(|(_, field)| field).chain(&self.items)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::scalar(value))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str));

    /// kubectl sends `4.0` as `4`.
    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(if value as i64 as f64 == value { Node::scalar(value as i64) } else { Node::scalar(value) })
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::scalar(()))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::scalar(()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let (mut values, mut items) = (Vec::new(), Vec::new());
        while let Some(Node { value, lines }) = list.next_element()?.map(Node::located) {
            values.push(value);
            items.push(lines);
        }
        items.shrink_to_fit();
        Ok(Node { value: values.into(), lines: Lines { items, ..Lines::default() } })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let (mut values, mut fields) = (Map::new(), Vec::new());
        while let Some((name, Node { value, lines })) = map.next_entry::<Spanned<String>, _>()? {
            values.insert(name.value.clone(), value);
            fields.push((name.value, Lines { line: name.referenced.line(), ..lines }));
        }
        // Of two fields with one name, the later counts.
        fields.reverse();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields.dedup_by(|a, b| a.0 == b.0);
        fields.shrink_to_fit();
        Ok(Node { value: values.into(), lines: Lines { fields, ..Lines::default() } })
    }
}
