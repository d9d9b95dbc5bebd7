//! Reads Kubernetes objects from files as people save them, and remembers the line of each field.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

const LARGEST_MIB: u64 = 16;

#[derive(Debug)]
pub struct Manifest {
    pub file: String,
    pub object: Value,
    /// By path, such as `spec.network.devices[0]`. The object's own is under the empty one.
    lines: HashMap<String, u64>,
}

impl Manifest {
    /// The line of the field or, if it is absent, of the nearest thing around it.
    pub fn line_of(&self, mut field: &str) -> u64 {
        while !field.is_empty() && !self.lines.contains_key(field) {
            field = &field[..field.rfind(['.', '[']).unwrap_or(0)];
        }
        self.lines.get(field).copied().unwrap_or(1)
    }
}

/// A file, the YAML and JSON files in a folder, or for `-` standard input.
pub fn read(path: &Path) -> Result<Vec<Manifest>> {
    let name = path.display().to_string();
    if name == "-" {
        return parse("<stdin>", std::io::stdin());
    }
    let unreadable = || format!("cannot read {name}");
    if !path.is_dir() {
        return parse(&name, std::fs::File::open(path).with_context(unreadable)?);
    }
    let entries = std::fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).with_context(unreadable)?;
    let is_manifest = |path: &Path| {
        path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
    };
    let mut paths: Vec<_> =
        entries.iter().map(|entry| entry.path()).filter(|path| path.is_file() && is_manifest(path)).collect();
    paths.sort();
    Ok(paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn parse(file: &str, source: impl Read) -> Result<Vec<Manifest>> {
    let mut bytes = Vec::new();
    source.take((LARGEST_MIB << 20) + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {file}"))?;
    if bytes.len() as u64 > LARGEST_MIB << 20 {
        bail!("{file} is larger than {LARGEST_MIB} MiB");
    }
    // A byte order mark overrides UTF-8.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        bail!("{file} is neither UTF-8 nor UTF-16 with a byte order mark");
    }
    // The library's errors can quote the lines around them, which may be a Secret's.
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! { max_documents: 100_000, max_nodes: 4_000_000, max_events: 8_000_000 },
    };
    let documents: Vec<Spanned<Node>> = serde_saphyr::from_multiple_with_options(&text, options)
        .with_context(|| format!("{file} is not valid YAML"))?;
    let mut manifests = Vec::new();
    for document in documents {
        collect(file, document, &mut manifests)?;
    }
    Ok(manifests)
}

fn collect(file: &str, node: Spanned<Node>, manifests: &mut Vec<Manifest>) -> Result<()> {
    let line = node.referenced.line();
    let Node::Map(mut fields) = node.value else {
        return match node.value {
            Node::Scalar(Value::Null) => Ok(()),
            _ => bail!("{file}:{line}: this is not a Kubernetes object, which is a map with apiVersion and kind"),
        };
    };
    let is_list = fields.iter().any(|(name, it)| {
        name.value == "kind" && matches!(&it.value, Node::Scalar(Value::String(kind)) if kind.ends_with("List"))
    });
    if let Some(at) = fields.iter().position(|(name, _)| is_list && name.value == "items") {
        if let Node::List(items) = fields.swap_remove(at).1.value {
            return items.into_iter().try_for_each(|item| collect(file, item, manifests));
        }
    } else if !fields.is_empty() {
        let mut lines = HashMap::from([(String::new(), line)]);
        let object = Node::Map(fields).into_value("", &mut lines);
        manifests.push(Manifest { file: file.to_owned(), object, lines });
    }
    Ok(())
}

/// A YAML value whose parts know where they are.
enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Spanned<Node>)>),
}

impl Node {
    fn into_value(self, path: &str, lines: &mut HashMap<String, u64>) -> Value {
        let mut part = |path: String, line: u64, node: Node| {
            let value = node.into_value(&path, lines);
            lines.insert(path, line);
            value
        };
        match self {
            Self::Scalar(value) => value,
            Self::List(items) => items
                .into_iter()
                .enumerate()
                .map(|(at, it)| part(format!("{path}[{at}]"), it.referenced.line(), it.value))
                .collect(),
            Self::Map(fields) => {
                let field = |(name, it): (Spanned<String>, Spanned<Node>)| {
                    let path = if path.is_empty() { name.value.clone() } else { format!("{path}.{}", name.value) };
                    (name.value, part(path, name.referenced.line(), it.value))
                };
                fields.into_iter().map(field).collect()
            }
        }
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
            Ok(Node::Scalar(value.into()))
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
        Ok(Node::Scalar(if value as i64 as f64 == value { (value as i64).into() } else { value.into() }))
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "# two objects\n---\n---\nkind: A\nspec:\n  devices:\n  - name: é\n  - name: b\n---\n\n---\nkind: List\nitems:\n- kind: B\n  n: 7.0\n";

    #[test]
    fn every_way_of_saving_gives_the_same_objects_and_lines() {
        let crlf = FILE.replace('\n', "\r\n");
        let marked = format!("\u{feff}{crlf}");
        let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        for bytes in [
            FILE.into(),
            crlf.clone().into_bytes(),
            marked.clone().into_bytes(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            let manifests = parse("f", &bytes[..]).unwrap();
            let [first, second] = &manifests[..] else { panic!("{manifests:?}") };
            assert_eq!((&first.object["spec"]["devices"][0]["name"], &second.object["n"]), (&"é".into(), &7.into()));
            let fields = ["", "spec.devices[1].name", "spec.devices[0].absent", "spec.absent"];
            assert_eq!((fields.map(|field| first.line_of(field)), second.line_of("n")), ([4, 8, 7, 5], 15));
        }
    }

    #[test]
    fn a_bad_file_is_named_with_its_cause_and_not_quoted() {
        for (bytes, cause) in [
            (b"stringData:\n  password: hunter2\n bad: [".to_vec(), "line 3"),
            (b"kind: A\n---\njust words".to_vec(), "f:3: this is not a Kubernetes object"),
            (b"name: caf\xe9".to_vec(), "neither UTF-8"),
            (vec![b'['; 100_000], "not valid YAML"),
            (vec![b'#'; 17 << 20], "larger than 16 MiB"),
        ] {
            let problem = format!("{:#}", parse("f", &bytes[..]).unwrap_err());
            assert!(problem.contains(cause) && !problem.contains("hunter2"), "{problem}");
        }
    }
}
