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
