//! Guesses what a mistyped name was meant to be.

const LEAST_SIMILARITY: f64 = 0.6;
/// Comparing two names costs the product of their lengths. vSphere's own have at most 80 characters.
const LONGEST: usize = 256;

/// The candidate that `text` is most likely a misspelling of.
pub fn near_miss<'a>(text: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text = text.trim();
    if text.len() > LONGEST {
        return None;
    }
    let text = text.to_lowercase();
    let length = text.chars().count();
    // Each character that one name has more than the other is an edit, so most candidates need no comparison.
    let could_be_similar = |candidate: &&str| {
        let other = candidate.chars().count();
        length.min(other) as f64 >= LEAST_SIMILARITY * length.max(other) as f64
    };
    let similarity = |candidate: &str| strsim::normalized_damerau_levenshtein(&text, &candidate.to_lowercase());
    candidates
        .into_iter()
        .filter(could_be_similar)
        .map(|candidate| (similarity(candidate), candidate))
        .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// Ends a message with the near miss, if there is one.
pub fn suggestion<'a>(text: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    near_miss(text, candidates).map(|meant| format!("; did you mean {meant:?}?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_of_ordinary_length_gets_the_closest_candidate() {
        assert_eq!(near_miss(" Sevrer", ["serve", "server", "folder"]), Some("server"));
        assert_eq!(["abc", "ab"].map(|text| near_miss(text, ["abcde"])), [Some("abcde"), None]);
        let long = "a".repeat(LONGEST + 1);
        assert_eq!([&long[1..], &long].map(|text| near_miss(text, [&*long]).is_some()), [true, false]);
    }
}
