//! Durations as Go spells them, such as `1h30m`, to and from whole seconds.

const SECOND: i128 = 1_000_000_000;

/// Truncates to whole seconds and clamps to an `i32`. `None` for anything that Go refuses.
pub(super) fn parse(text: &str) -> Option<i32> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut nanos = 0_i128;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return None;
        }
        let whole = if whole.is_empty() { 0 } else { whole.parse::<u64>().ok()? };
        let fraction = fraction.bytes().rev().fold(0, |sum, digit| (sum + i128::from(digit - b'0') * unit) / 10);
        nanos += i128::from(whole) * unit + fraction;
        if nanos > i128::from(i64::MAX) {
            return None;
        }
        rest = tail;
        if rest.is_empty() {
            break;
        }
    }
    let seconds = i32::try_from(nanos / SECOND).unwrap_or(i32::MAX);
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

pub(super) fn format(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let total = seconds.unsigned_abs();
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
