//! Name patterns as in Go's `path.Match`: `*`, `?`, `[a-z]` and `[^a-z]`, with `\` as the escape.

use std::{iter::Peekable, str::Chars};

use regex::Regex;

const SPECIAL: [char; 4] = ['*', '?', '[', '\\'];

pub struct Glob {
    text: String,
    /// `None` if only the text itself matches.
    regex: Option<Regex>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        let regex = text.contains(SPECIAL).then(|| Regex::new(&translate(text)?).ok()).flatten();
        Self { text: text.into(), regex }
    }

    /// The only name that matches, if there is just one.
    pub fn literal(&self) -> Option<&str> {
        Some(self.text.as_str()).filter(|text| Self::is_literal(text))
    }

    pub fn is_literal(text: &str) -> bool {
        !text.contains(SPECIAL)
    }

    /// A name also matches a pattern that spells it out, so `[old] base` needs no escapes.
    pub fn matches(&self, name: &str) -> bool {
        name == self.text || self.regex.as_ref().is_some_and(|regex| regex.is_match(name))
    }
}

/// The regular expression for a pattern, or `None` if the pattern is malformed or can match nothing.
fn translate(pattern: &str) -> Option<String> {
    let mut chars = pattern.chars().peekable();
    let mut regex = String::from("(?s)^");
    while let Some(c) = chars.next() {
        regex += &match c {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            '[' => class(&mut chars)?,
            '\\' => escape(chars.next()?),
            c => escape(c),
        };
    }
    Some(regex + "$")
}

/// Translates what follows a `[`.
fn class(chars: &mut Peekable<Chars>) -> Option<String> {
    let negation = if chars.next_if_eq(&'^').is_some() { "^" } else { "" };
    let mut ranges = String::new();
    loop {
        let low = class_member(chars)?;
        let high = if chars.next_if_eq(&'-').is_some() { class_member(chars)? } else { low };
        // Go takes a reversed range as empty, where a regular expression would be refused.
        if low <= high {
            ranges += &format!("{}-{}", escape(low), escape(high));
        }
        if chars.next_if_eq(&']').is_some() {
            break;
        }
    }
    match (negation, ranges.as_str()) {
        ("", "") => None,
        (_, "") => Some(".".to_owned()),
        _ => Some(format!("[{negation}{ranges}]")),
    }
}

fn class_member(chars: &mut Peekable<Chars>) -> Option<char> {
    match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    }
}

fn escape(c: char) -> String {
    format!("\\x{{{:x}}}", u32::from(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn patterns_match_as_in_go() {
        for (pattern, name, expected) in [
            ("*", "", true),
            ("a*b*c", "axxbyybzc", true),
            ("a*b", "axxbc", false),
            ("ubuntu-2?04", "ubuntu-2404", true),
            ("?", "é", true),
            ("?", "", false),
            ("DC", "dc", false),
            ("n[0-3x]", "nx", true),
            ("n[0-3]", "n4", false),
            ("n[^0-3]", "n4", true),
            ("n[^0-3]", "n2", false),
            (r"a\*", "a*", true),
            (r"a\*", "ab", false),
            (r"[\]]", "]", true),
            ("[", "a", false),
            ("[]a]", "a", false),
            ("a\\", "a", false),
            ("[old] base", "[old] base", true),
            // Nothing that is special in a regular expression is special here.
            ("a.+(b)|?", "a.+(b)|c", true),
            ("a.?", "abc", false),
            ("[a&&b~~[:]", "&", true),
            ("a?*", "a\n\n", true),
            ("a?", "ab\n", false),
            ("[z-ab]", "b", true),
            ("[z-a]", "m", false),
            ("[^z-a]", "m", true),
        ] {
            assert_eq!(Glob::new(pattern).matches(name), expected, "{pattern:?} against {name:?}");
        }
    }

    #[test]
    fn the_longest_pattern_still_matches() {
        for pattern in ["?".repeat(2048), "*?".repeat(1024), "[^a]".repeat(511) + "*"] {
            assert!(Glob::new(&pattern).matches(&"é".repeat(2048)));
        }
    }

    fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
        match (pattern, name) {
            ([], _) => name.is_empty(),
            ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| by_definition(rest, &name[skipped..])),
            ([wanted, rest @ ..], [c, tail @ ..]) => (*wanted == b'?' || wanted == c) && by_definition(rest, tail),
            _ => false,
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn stars_agree_with_their_definition(pattern in "[ab*?]{0,7}", name in "[ab]{0,8}") {
            prop_assert_eq!(Glob::new(&pattern).matches(&name), by_definition(pattern.as_bytes(), name.as_bytes()));
        }

        #[test]
        fn an_escaped_name_matches_only_itself(name in r"[a\[\]*?^\\é-]{1,12}") {
            let glob = Glob::new(&name.chars().flat_map(|c| ['\\', c]).collect::<String>());
            prop_assert!(glob.matches(&name) && !glob.matches(&(name.clone() + "x")));
        }
    }
}
