//! A vCenter account, as a Secret or the credentials file gives it. No I/O.

use super::servers::Servers;

#[derive(Clone, PartialEq, Eq)]
pub struct Account {
    pub username: String,
    /// Only [`authorize`](super::policy::authorize) hands it on.
    pub(super) password: String,
    /// Where its owner lets others send it.
    pub servers: Servers,
    /// Its owner lets borrowers take over a VM that is not their namespace's.
    pub allows_take_over: bool,
}

impl std::fmt::Debug for Account {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Account").finish_non_exhaustive()
    }
}

impl Account {
    /// `value` gives what the source has under a key. A problem reads as the end of a sentence about the source.
    pub fn from_keys<'a>(value: impl Fn(&str) -> Option<&'a [u8]>) -> Result<Self, String> {
        let text = |key: &str| {
            let text = str::from_utf8(value(key).unwrap_or_default()).ok().filter(|text| !text.contains('\0'));
            let text = text.ok_or_else(|| format!("has a value for the key {key} that is not UTF-8 text"))?;
            // `echo` and editors add these, and no account has them.
            Ok::<_, String>(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))
        };
        let required = |key: &str| match text(key)? {
            text if text.trim().is_empty() => Err(format!("has no value for the key {key}")),
            text => Ok(text.to_owned()),
        };
        Ok(Self {
            username: required("username")?,
            password: required("password")?,
            servers: Servers::parse(&String::from_utf8_lossy(value("servers").unwrap_or_default())),
            allows_take_over: text("allowTakeOver").is_ok_and(|value| value.trim().eq_ignore_ascii_case("true")),
        })
    }
}
