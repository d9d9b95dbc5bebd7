//! Reads Kubernetes objects from files as people save them, and remembers the line of each field.

mod node;
mod yaml;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use capv_commands::check::is_encrypted;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use node::{Lines, Node};

pub const LARGEST_MIB: u64 = 16;
/// Fields and list items in one object. The largest CRDs have some tens of thousands.
const MOST_VALUES: usize = 200_000;
/// For a field's name, and for what names an object. Every finding repeats them.
const LONGEST_NAME: usize = 1024;

#[derive(Debug)]
pub struct Manifest {
    pub file: String,
    pub object: Value,
    lines: Lines,
}

impl Manifest {
    /// The line of the field or, if it is absent, of the nearest map or list that would hold it.
    pub fn line_of(&self, field: &str) -> u64 {
        self.lines.of(field)
    }
}

/// A file, for `-` standard input, or the YAML and JSON files at any depth of a folder. Hidden ones, such as `.git`, are
/// left out.
pub fn read(path: &Path) -> Result<Vec<Manifest>> {
    let read_file = |path: &Path| {
        let name = path.display().to_string();
        parse(&name, std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?)
    };
    if path == Path::new("-") {
        return parse("<stdin>", std::io::stdin());
    }
    if !path.is_dir() {
        return read_file(path);
    }
    let is_manifest = |path: &Path| {
        path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
    };
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut manifests = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
        if entry.file_type().is_file() && is_manifest(entry.path()) {
            manifests.extend(read_file(entry.path())?);
        }
    }
    Ok(manifests)
}

fn parse(file: &str, source: impl Read) -> Result<Vec<Manifest>> {
    let mut bytes = Vec::new();
    source.take((LARGEST_MIB << 20) + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {file}"))?;
    if bytes.len() as u64 > LARGEST_MIB << 20 {
        bail!("{file} is larger than {LARGEST_MIB} MiB");
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{file} is neither UTF-8 nor UTF-16 with a byte order mark");
    let mut manifests = Vec::new();
    for document in yaml::documents(file, &text)? {
        collect(file, document, &mut manifests)?;
    }
    Ok(manifests)
}

/// Adds the object in a document, or the items of a `List`.
fn collect(file: &str, Node { value: mut object, lines }: Node, manifests: &mut Vec<Manifest>) -> Result<()> {
    match &object {
        Value::Null => return Ok(()),
        Value::Object(fields) if fields.is_empty() => return Ok(()),
        Value::Object(_) => {}
        _ => bail!("{file}:{}: this is not a Kubernetes object, which is a map with apiVersion and kind", lines.line),
    }
    let is_list = object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    if is_list && let Some(items) = object.get_mut("items") {
        let Value::Array(items) = items.take() else { return Ok(()) };
        let lines = lines.fields.into_iter().filter(|(name, _)| name == "items").flat_map(|(_, list)| list.items);
        return items
            .into_iter()
            .zip(lines)
            .try_for_each(|(value, lines)| collect(file, Node { value, lines }, manifests));
    }
    check_size(file, &object, &lines)?;
    if !is_encrypted(&object) {
        check_type(file, &object, &lines)?;
    }
    manifests.push(Manifest { file: file.to_owned(), object, lines });
    Ok(())
}

fn check_size(file: &str, object: &Value, lines: &Lines) -> Result<()> {
    if lines.count() > MOST_VALUES {
        bail!("{file}:{}: this object has more than {MOST_VALUES} fields and list items", lines.line);
    }
    if let Some(line) = lines.long_name(LONGEST_NAME) {
        bail!("{file}:{line}: a field's name is longer than {LONGEST_NAME} bytes");
    }
    for field in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
        if field.split('.').fold(object, |value, name| &value[name]).as_str().is_some_and(|it| it.len() > LONGEST_NAME)
        {
            bail!("{file}:{}: {field} is longer than {LONGEST_NAME} bytes", lines.of(field));
        }
    }
    Ok(())
}

/// A kind with a stray space or a look-alike letter would pass for another provider's, and so go unchecked.
fn check_type(file: &str, object: &Value, lines: &Lines) -> Result<()> {
    for field in ["apiVersion", "kind"] {
        let text = object[field].as_str().unwrap_or_default();
        if let Some(c) = text.chars().find(|c| !c.is_ascii_alphanumeric() && !"-./".contains(*c)) {
            bail!("{file}:{}: {field} {text:?} cannot contain {c:?} (U+{:04X})", lines.of(field), u32::from(c));
        }
    }
    Ok(())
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

    /// Parses with the stack of a main thread, as the command does. A test's own is too small for the deepest nesting.
    fn refusal_of(bytes: Vec<u8>) -> String {
        let parser = std::thread::Builder::new().stack_size(8 << 20).spawn(move || parse("f", &bytes[..]).map(drop));
        format!("{:#}", parser.unwrap().join().unwrap().unwrap_err())
    }

    #[test]
    fn a_name_with_dots_has_its_own_line() {
        let manifests = parse("f", &b"labels:\n  app.io/a[0]: x\n  app:\n    io: y\n  z: [\n    1]"[..]).unwrap();
        let fields =
            ["labels.app.io/a[0]", "labels.app.io", "labels.app.x", "labels.z[0]", "labels.z[1]", "labels.z.a"];
        assert_eq!(fields.map(|field| manifests[0].line_of(field)), [2, 4, 3, 6, 5, 5]);
    }

    #[test]
    fn one_anchor_can_serve_many_objects() {
        let items = "- {<<: *first, name: b}\n".repeat(500);
        let manifests =
            parse("f", format!("kind: List\nitems:\n- &first {{kind: A, name: a}}\n{items}").as_bytes()).unwrap();
        assert_eq!((manifests.len(), &manifests[500].object), (501, &serde_json::json!({"kind": "A", "name": "b"})));
        assert_eq!(manifests[500].line_of("name"), 503);
    }

    #[test]
    fn what_is_past_a_limit_is_refused_with_its_line() {
        let list = |item: &str, count| format!("[{}]", [item, ","].concat().repeat(count));
        let long = "x".repeat(50_000);
        let doubling: String =
            (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
        for (text, refusal) in [
            (format!("kind: A\n? {long}\n: {}", list("0", 50_000)), "f:2: a field's name is longer than 1024 bytes"),
            (format!("kind: A\nmetadata:\n  name: {long}"), "f:3: metadata.name is longer than 1024 bytes"),
            (format!("\na: {}", list("0", MOST_VALUES)), "f:2: this object has more than 200000 fields"),
            (format!("a: {}{}", "[".repeat(64), "]".repeat(64)), "f:1: maps and lists are nested more than 64 deep"),
            (format!("a: &a {long}\nb: {}", list("*a", 1000)), "f:2: the file's aliases expand it"),
            (format!("a0: &a0 x\n{doubling}"), "the file's aliases expand it"),
            ("---\n".repeat(100_001), "the file has more than 100000 documents"),
        ] {
            let problem = refusal_of(text.into());
            assert!(problem.contains(refusal), "{problem}");
        }
    }

    #[test]
    fn of_a_field_that_is_written_twice_the_later_counts() {
        let manifests = parse("f", &b"labels:\n  app: a\n  tier: b\n  app: c"[..]).unwrap();
        assert_eq!(manifests[0].object["labels"], serde_json::json!({"app": "c", "tier": "b"}));
        assert_eq!(manifests[0].line_of("labels.app"), 4);
    }

    #[test]
    fn a_bad_file_is_named_with_its_cause_and_not_quoted() {
        for (bytes, cause) in [
            (b"stringData:\n  password: hunter2\n bad: [".to_vec(), "line 3"),
            (b"kind: A\n---\njust words".to_vec(), "f:3: this is not a Kubernetes object"),
            (b"a: b\nkind: ' VSphereVM'".to_vec(), "f:2: kind \" VSphereVM\" cannot contain ' '"),
            ("kind: \u{ff36}SphereVM".into(), "(U+FF36)"),
            ("a: b\nkind:\u{a0}A\nc: d".into(), "line 2 has a no-break space"),
            (b"name: caf\xe9".to_vec(), "neither UTF-8"),
            (b"kind: A\n\0\nspec: hunter2".to_vec(), "not valid YAML"),
            ("kind: A\n".encode_utf16().flat_map(u16::to_le_bytes).collect(), "not valid YAML"),
            (vec![b'['; 100_000], "not valid YAML"),
            (vec![b'#'; 17 << 20], "larger than 16 MiB"),
        ] {
            let problem = refusal_of(bytes);
            assert!(problem.contains(cause) && !problem.contains("hunter2"), "{problem}");
        }
    }
}
