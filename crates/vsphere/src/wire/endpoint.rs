//! The forms that a vCenter's address takes.

use std::net::Ipv6Addr;

use reqwest::Url;

use crate::{Error, Result};

/// A vCenter's address. Two are equal if they have the same scheme, [`name`](Self::name), path and query.
#[derive(Clone, Debug, Eq)]
pub struct Endpoint {
    /// Where SOAP requests go.
    pub url: Url,
    /// The host in lower case and without a trailing dot, with the port unless it is the scheme's default.
    pub name: String,
}

impl PartialEq for Endpoint {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.route() == other.route()
    }
}

impl Endpoint {
    /// Takes a host, `host:port`, a bare IPv6 address or a URL.
    pub fn parse(server: &str) -> Result<Self> {
        let text = server.trim();
        // A URL may carry a password.
        let invalid = |problem| Error::invalid_server(text.rsplit('@').next().unwrap_or_default(), problem);
        if text.is_empty() {
            return Err(invalid("is empty"));
        }
        let url = match text {
            _ if text.contains("://") => text.to_owned(),
            _ if text.parse::<Ipv6Addr>().is_ok() => format!("https://[{text}]"),
            _ => format!("https://{text}"),
        };
        let malformed = || invalid("is not a host, host:port or https URL");
        let mut url = Url::parse(&url).map_err(|_| malformed())?;
        if !matches!(url.scheme(), "https" | "http") {
            return Err(malformed());
        }
        url.set_username("").and(url.set_password(None)).map_err(|()| malformed())?;
        url.set_fragment(None);
        if url.path() == "/" {
            url.set_path("/sdk");
        }
        // The URL keeps a trailing dot, which tells the resolver to skip its search domains.
        let host = url.host_str().map(|host| host.strip_suffix('.').unwrap_or(host)).filter(|host| !host.is_empty());
        let host = host.ok_or_else(malformed)?;
        let name = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        Ok(Self { name, url })
    }

    /// What the URL has besides the name: scheme, path and query.
    pub(crate) fn route(&self) -> [&str; 3] {
        [self.url.scheme(), self.url.path(), self.url.query().unwrap_or_default()]
    }

    /// Another service on the same host. Each segment is escaped.
    pub(crate) fn sibling<'a>(&self, segments: impl IntoIterator<Item = &'a str>, query: Option<&str>) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.clear().extend(segments);
        }
        url.set_query(query);
        url
    }

    /// The host without an IPv6 address's brackets.
    pub(crate) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }
}
