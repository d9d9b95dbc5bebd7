//! Durations as Go spells them, such as `1h30m`.

use kube::core::Duration;

/// Go counts nanoseconds in 64 bits.
const LONGEST: std::time::Duration = std::time::Duration::from_nanos(i64::MAX as u64);

/// `None` for anything that Go refuses.
pub fn parse(text: &str) -> Option<Duration> {
    // kube reads an empty text as zero, which would turn a flag with an unset variable into "no grace period". It also
    // allows several signs, and a zero after the last unit.
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned != "0" && (unsigned.starts_with(['+', '-']) || !unsigned.ends_with(char::is_alphabetic)) {
        return None;
    }
    text.parse::<Duration>().ok().filter(|duration| std::time::Duration::from(*duration) <= LONGEST)
}

/// Whole seconds, rounded towards zero and clamped to an `i32`.
pub(crate) fn parse_seconds(text: &str) -> Option<i32> {
    let duration = parse(text)?;
    let seconds = i32::try_from(std::time::Duration::from(duration).as_secs()).unwrap_or(i32::MAX);
    Some(if duration.is_negative() { -seconds } else { seconds })
}

/// As Go writes it, `5m0s`. kube would write `300s`, which a client that compares texts takes for a change.
/// It is clamped like [`parse_seconds`], so that it can be parsed again.
pub(crate) fn format_seconds(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let total = seconds.unsigned_abs().min(i32::MAX.unsigned_abs().into());
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
