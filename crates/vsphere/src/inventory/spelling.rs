//! What the text for a network tells without a look at vCenter.

use super::{Kind, elements, glob::Glob, is_uuid};

/// False only if both texts end in names, and those differ.
pub fn may_be_one_network(one: &str, other: &str) -> bool {
    name(one).zip(name(other)).is_none_or(|(one, other)| one == other)
}

/// `None` for an ID, a pattern, or a name with escapes.
fn name(text: &str) -> Option<&str> {
    let is_id = Kind::Network.reference(text).is_some() || is_uuid(text) || text.contains("infra/segments/");
    elements(text).pop().filter(|name| !is_id && !name.contains('%') && Glob::is_literal(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_names_tell_networks_apart() {
        for (text, expected) in [
            ("lan", true),
            ("/dc/network/lan/", true),
            ("l?n", true),
            ("dvportgroup-12", true),
            ("Network:network-7", true),
            ("0a1b2c3d-0000-4000-8000-000000000000", true),
            ("/infra/segments/seg-1", true),
            ("site%2flan", true),
            ("dmz", false),
            ("/dc/network/lan/../dmz/", false),
        ] {
            assert_eq!([may_be_one_network(text, "lan"), may_be_one_network("lan", text)], [expected; 2], "{text}");
        }
    }
}
