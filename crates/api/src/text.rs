//! Keeps messages short, however long the values that they quote.

/// `text` with its middle left out if it has more than `most` characters. The end usually says what is wrong.
pub fn abbreviated(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    let head = text.char_indices().nth(most / 2).map_or(0, |(at, _)| at);
    let tail = text.char_indices().rev().take(most / 2).last().map_or(text.len(), |(at, _)| at);
    format!("{}...{}", &text[..head], &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middle_is_left_out() {
        assert_eq!(["", "éaébé", "éabcdé"].map(|text| abbreviated(text, 5)), ["", "éaébé", "éa...dé"]);
    }
}
