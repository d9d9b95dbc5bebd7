//! Which proxy leads to a server, by the rules of Go's `net/http`, which CAPV's operators are used to.
//!
//! kube and reqwest each read the variables in a way of their own, so neither is left to.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose for a server. `ALL_PROXY` means nothing.
pub fn for_server(server: &Uri) -> Option<Uri> {
    choose(server, |name| std::env::var(name).ok())
}

fn choose(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<Uri> {
    let setting = |name: &str| {
        let spellings = [name.to_owned(), name.to_lowercase()];
        spellings.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
    };
    let (name, default_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let proxy = setting(name)?;
    let host = server.host()?.trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(default_port).to_string();
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
    let exemptions = setting("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_local || exemptions.split(',').any(|entry| exempts(entry.trim(), &host, &port)) {
        return None;
    }
    let proxy = proxy.trim();
    if proxy.contains("://") { proxy.parse().ok() } else { format!("http://{proxy}").parse().ok() }
}

fn exempts(entry: &str, host: &str, port: &str) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = match entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err()) {
        Some((name, port)) => (name.trim_matches(['[', ']']), port),
        None => (entry, ""),
    };
    let is_named = match (address, name.strip_prefix("*.").or(name.strip_prefix('.'))) {
        _ if name.is_empty() => false,
        (Some(address), _) => name.parse() == Ok(address),
        (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
        (None, None) => host == name || host.ends_with(&format!(".{name}")),
    };
    entry == "*" || is_named && (only_port.is_empty() || only_port == port)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable =
            |name: &str| variables.iter().find(|(its, _)| *its == name).map(|(_, value)| (*value).to_owned());
        choose(&server.parse().unwrap(), variable).map(|proxy| proxy.to_string())
    }

    #[test]
    fn no_proxy_exempts_as_in_go() {
        for (entries, server, is_exempt) in [
            ("*.corp.example", "vc.corp.example", true),
            ("*.corp.example", "corp.example", false),
            (".corp.example", "corp.example", false),
            ("corp.example", "corp.example", true),
            ("a, CORP.example ,", "vc.Corp.example:8443", true),
            ("corp.example", "mycorp.example", false),
            ("vc:443", "vc", true),
            ("vc:443", "vc:8443", false),
            ("192.0.2.0/24", "192.0.2.7:6443", true),
            ("2.7", "192.0.2.7", false),
            ("2001:db8::7", "[2001:db8:0::7]:6443", true),
            ("[2001:db8::7]:443", "[2001:db8::7]:6443", false),
            ("a,*", "192.0.2.7", true),
            (",:443,", "vc", false),
            ("", "localhost", true),
            ("", "[::1]", true),
        ] {
            let proxy = chosen(&format!("https://{server}"), &[("HTTPS_PROXY", "http://p"), ("no_proxy", entries)]);
            assert_eq!(proxy.is_none(), is_exempt, "{server} with {entries:?}");
        }
    }

    #[test]
    fn only_the_variable_of_the_servers_scheme_counts() {
        for (variables, expected) in [
            (&[("HTTPS_PROXY", ""), ("https_proxy", "proxy.example:3128")][..], Some("http://proxy.example:3128/")),
            (&[("HTTPS_PROXY", "https://a"), ("https_proxy", "https://b")], Some("https://a/")),
            (&[("ALL_PROXY", "http://a"), ("HTTP_PROXY", "http://a")], None),
        ] {
            assert_eq!(chosen("https://vc", variables).as_deref(), expected);
        }
    }
}
