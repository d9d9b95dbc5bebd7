//! The fuzz targets that need this crate's private parsers. Each panics on a fault, and otherwise says whether the
//! parser accepted the input.

use reqwest::StatusCode;

use crate::{
    Kind,
    inventory::{elements, glob::Glob, pattern},
    mirror::facts::Facts,
    properties::Object,
    wire::{http::Reply, soap, xml},
};

/// What is parsed can be sent back unchanged, and can be decoded as a reply without a panic.
pub fn xml(text: &str) -> bool {
    let reply = Reply { status: StatusCode::OK, cookie: None, body: text.into() };
    if let Ok(response) = soap::response("RetrievePropertiesEx", &reply)
        && let Some(Ok(object)) = response.at("returnval.objects").cloned().map(Object::decode)
    {
        Facts::from_read(&object);
    }
    let Ok(node) = xml::parse(text) else { return false };
    let mut written = String::new();
    if node.write(None, &mut written).is_ok() {
        assert!(xml::parse(&written).is_ok_and(|again| again == node), "it reads back differently: {written:?}");
    }
    true
}

/// The input is a path, a tab and a name. No element of the path leads upwards, and patterns match what they spell.
pub fn inventory_path(text: &str) -> bool {
    let (path, name) = text.split_once('\t').unwrap_or((text, ""));
    let Ok(path) = pattern(Kind::Folder, path, "folder") else { return false };
    if let Some(moref) = Kind::Folder.reference(path) {
        assert!(moref.kind == "Folder" && path.ends_with(&moref.id));
    }
    for element in elements(path) {
        assert!(!matches!(element, "" | "." | "..") && !element.contains('/'));
        let glob = Glob::new(element);
        let matches = glob.matches(name);
        assert!(glob.matches(element) && glob.literal().is_none_or(|literal| matches == (literal == name)));
    }
    let escaped: String = name.chars().take(32).flat_map(|c| ['\\', c]).collect();
    let prefix = Glob::new(&(escaped + "*"));
    assert!(prefix.matches(name));
    true
}
