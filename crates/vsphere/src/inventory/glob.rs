//! Name patterns: `*`, `?`, `[a-z]` and `[^a-z]`, with `\` as the escape.

enum Token {
    Star,
    Any,
    Char(char),
    Class { negated: bool, ranges: Vec<(char, char)> },
}

pub struct Glob {
    text: String,
    /// `None` for a malformed pattern.
    tokens: Option<Vec<Token>>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), tokens: tokenize(text) }
    }

    /// The only name that matches, if there is just one.
    pub fn literal(&self) -> Option<&str> {
        Some(self.text.as_str()).filter(|text| !text.contains(['*', '?', '[', '\\']))
    }

    /// A name also matches a pattern that spells it out, so `[old] base` needs no escapes.
    pub fn matches(&self, name: &str) -> bool {
        name == self.text || self.tokens.as_deref().is_some_and(|tokens| matches(tokens, name))
    }
}

fn tokenize(text: &str) -> Option<Vec<Token>> {
    let mut chars = text.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::Star,
            '?' => Token::Any,
            '\\' => Token::Char(chars.next()?),
            '[' => {
                let negated = chars.next_if_eq(&'^').is_some();
                let mut ranges = Vec::new();
                while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                    let low = class_member(&mut chars)?;
                    let high = if chars.next_if_eq(&'-').is_some() { class_member(&mut chars)? } else { low };
                    ranges.push((low, high));
                }
                Token::Class { negated, ranges }
            }
            c => Token::Char(c),
        });
    }
    Some(tokens)
}

fn class_member(chars: &mut impl Iterator<Item = char>) -> Option<char> {
    match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    }
}

/// Only the last star is ever retried, so the work is at most the product of the two lengths.
fn matches(mut tokens: &[Token], mut name: &str) -> bool {
    let mut retry: Option<(&[Token], &str)> = None;
    loop {
        let mut rest = name.chars();
        let fits = match (tokens.first(), rest.next()) {
            (None, None) => return true,
            (Some(Token::Star), _) => {
                tokens = &tokens[1..];
                retry = Some((tokens, name));
                continue;
            }
            (Some(Token::Any), Some(_)) => true,
            (Some(Token::Char(wanted)), Some(c)) => *wanted == c,
            (Some(Token::Class { negated, ranges }), Some(c)) => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated
            }
            _ => false,
        };
        if fits {
            (tokens, name) = (&tokens[1..], rest.as_str());
            continue;
        }
        let Some((after_star, from)) = retry else { return false };
        let mut from = from.chars();
        if from.next().is_none() {
            return false;
        }
        (tokens, name) = (after_star, from.as_str());
        retry = Some((tokens, name));
    }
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
        ] {
            assert_eq!(Glob::new(pattern).matches(name), expected, "{pattern:?} against {name:?}");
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
