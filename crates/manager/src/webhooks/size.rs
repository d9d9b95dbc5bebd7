//! Measures JSON before it is decoded. A decoded value can take a hundred times the memory of its text, so a limit on
//! bytes alone is not enough.

/// For text that is not JSON the numbers mean nothing, but they are right up to where the decoder would stop.
#[derive(Debug, Default, PartialEq)]
pub struct Size {
    /// The fields of all objects and the items of all lists. Each takes at least 32 bytes when decoded.
    pub values: usize,
    /// Objects and lists that are not empty. Each takes up to 700 bytes when decoded.
    pub collections: usize,
    pub longest_string: usize,
}

impl Size {
    pub fn of(json: &[u8]) -> Self {
        let mut size = Self::default();
        let mut just_opened = false;
        let mut at = 0;
        while let Some(&byte) = json.get(at) {
            at += 1;
            if byte.is_ascii_whitespace() {
                continue;
            }
            if just_opened && !matches!(byte, b'}' | b']') {
                size.collections += 1;
                size.values += 1;
            }
            just_opened = matches!(byte, b'{' | b'[');
            if byte == b',' {
                size.values += 1;
            } else if byte == b'"' {
                let start = at;
                while at < json.len() && json[at] != b'"' {
                    at += if json[at] == b'\\' { 2 } else { 1 };
                }
                size.longest_string = size.longest_string.max(at - start);
                at += 1;
            }
        }
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_counts_only_outside_strings() {
        for (json, values, collections, longest_string) in [
            ("7", 0, 0, 0),
            ("[{ }, [\n], {}]", 3, 1, 0),
            (r#"{"a": [1, {"b": null}], "c": "[{,\"\\", "d": 1}"#, 6, 3, 7),
            (r#"["\"#, 1, 1, 2),
        ] {
            assert_eq!(Size::of(json.as_bytes()), Size { values, collections, longest_string }, "{json}");
        }
    }
}
