//! A list of vCenters, as the owner of an account writes it. No I/O.

use std::fmt;

use capv_vsphere::Endpoint;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Servers {
    endpoints: Vec<Endpoint>,
    /// Entries that are not addresses. They allow nothing, and spoil nothing for the others.
    pub malformed: usize,
}

impl Servers {
    /// Splits the text at commas and line ends.
    pub fn parse(text: &str) -> Self {
        let entries = text.trim_start_matches('\u{feff}').split([',', '\n', '\r']).map(str::trim);
        entries.filter(|entry| !entry.is_empty()).collect()
    }

    pub fn contains(&self, endpoint: &Endpoint) -> bool {
        self.endpoints.contains(endpoint)
    }

    pub fn is_empty(&self) -> bool {
        self.endpoints.is_empty()
    }
}

/// How the endpoint is written in a list: `host[:port]`, or its URL if that has another scheme or path than usual.
pub fn entry(endpoint: &Endpoint) -> String {
    let is_usual = Endpoint::parse(&endpoint.name).is_ok_and(|usual| usual == *endpoint);
    if is_usual { endpoint.name.clone() } else { endpoint.url.to_string() }
}

/// Takes each text as one address. One with a comma could become two when the list is written and read again.
impl<'a> FromIterator<&'a str> for Servers {
    fn from_iter<I: IntoIterator<Item = &'a str>>(entries: I) -> Self {
        let mut servers = Self::default();
        for text in entries {
            match Endpoint::parse(text).ok().filter(|endpoint| !endpoint.url.as_str().contains(',')) {
                Some(endpoint) => servers.endpoints.push(endpoint),
                None => servers.malformed += 1,
            }
        }
        servers.endpoints.sort_by_cached_key(entry);
        servers.endpoints.dedup();
        servers
    }
}

impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.endpoints.iter().map(entry).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_people_write_it() {
        for text in ["b:8443,a", "\u{feff} a ,\r\n\r\nB:8443,\n", "https://a/sdk\nb:8443\nA:443"] {
            assert_eq!(Servers::parse(text).to_string(), "a,b:8443", "{text:?}");
        }
        let spoilt = Servers::parse("a b, c");
        assert_eq!((spoilt.to_string(), spoilt.malformed), ("c".to_owned(), 1));
    }

    #[test]
    fn writing_a_list_and_reading_it_again_changes_nothing() {
        let in_use = ["vc", "2001:db8::1", "http://plain", "https://u:p@vc/other", "https://vc/x,evil", "vc,evil"];
        let written = in_use.into_iter().collect::<Servers>().to_string();
        assert_eq!(written, "[2001:db8::1],http://plain/sdk,https://vc/other,vc");
        assert_eq!(Servers::parse(&written).to_string(), written);
    }
}
