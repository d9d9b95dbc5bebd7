//! Decides whether a namespace may borrow an account, and whether an account may be sent to a server. No I/O.

use std::collections::BTreeMap;

use capv_api::VSphereClusterIdentity;
use capv_runtime::Key;
use capv_vsphere::{Endpoint, Login, Trust};

use super::account::Account;
use super::servers::{self, Servers};

/// An account, and on what terms the object that wants to log in has it.
#[derive(Clone, Debug)]
pub struct Credentials {
    pub account: Account,
    /// `None` for a Secret of the object's own namespace.
    pub loan: Option<Loan>,
}

#[derive(Clone, Debug)]
pub struct Loan {
    pub lender: Lender,
    /// The servers that it was already used on when the limit came into force.
    pub inherited: Servers,
}

#[derive(Clone, Debug)]
pub enum Lender {
    Identity { name: String, secret: Key },
    Manager { file: String },
}

/// Where an object wants to log in, and what is on offer to vouch for that server.
#[derive(Clone, Debug, Default)]
pub struct Target<'a> {
    pub server: &'a str,
    /// Any one of them will do.
    pub thumbprints: Vec<&'a str>,
    /// From the namespaces that may vouch for the account. They count only if there is no thumbprint.
    pub ca_bundles: Vec<String>,
    pub require_verified: bool,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// The server's address cannot be read.
    Malformed(capv_vsphere::Error),
    /// The account's owner has not named the server. Holds what they must add, and where.
    NotListed(String),
}

/// The login to make, if the account may go there. The client enforces its `trust` before it sends the password.
pub fn authorize(credentials: Credentials, target: Target<'_>) -> Result<Login, Refusal> {
    let Credentials { account, loan } = credentials;
    let endpoint = Endpoint::parse(target.server).map_err(Refusal::Malformed)?;
    if let Some(Loan { lender, inherited }) = loan
        && !account.servers.contains(&endpoint)
        && !inherited.contains(&endpoint)
    {
        return Err(Refusal::NotListed(not_listed(&lender, &account.servers, &endpoint)));
    }
    let trust = Trust {
        ca_bundles: if target.thumbprints.is_empty() { target.ca_bundles } else { Vec::new() },
        pins: target.thumbprints.into_iter().map(str::to_owned).collect(),
        require_verified: target.require_verified,
    };
    Ok(Login { server: target.server.to_owned(), username: account.username, password: account.password, trust })
}

/// The borrower reads this, so it shows nothing of what the list holds.
fn not_listed(lender: &Lender, listed: &Servers, endpoint: &Endpoint) -> String {
    let server = servers::entry(endpoint);
    let (whose, place) = match lender {
        Lender::Identity { name, secret } => (format!("VSphereClusterIdentity {name}"), format!("Secret {secret}")),
        Lender::Manager { file } => {
            ("the manager".to_owned(), format!("the credentials file {file} (VSPHERE_SERVERS of the install)"))
        }
    };
    let hint = match listed.malformed {
        0 => "",
        _ => ", which has an entry that is not a host[:port]; commas or line ends separate the entries",
    };
    format!(
        "the account of {whose} may not be sent to {server}. To allow that, its owner must add {server} under the key \
         servers of {place}{hint}"
    )
}

/// Whether clusters in a namespace may use the identity. `labels` is `None` if there is no such namespace.
pub fn admits(
    identity: &VSphereClusterIdentity,
    namespace: &str,
    labels: Option<&BTreeMap<String, String>>,
) -> Result<(), String> {
    let allowed =
        identity.spec.allowed_namespaces.as_ref().ok_or("has no spec.allowedNamespaces, so it admits no namespace")?;
    match labels.map(|labels| allowed.selector.matches(labels)) {
        Some(Ok(true)) => Ok(()),
        Some(Err(error)) => Err(format!("has a bad spec.allowedNamespaces.selector: {error}")),
        _ => Err(format!("does not admit namespace {namespace} in its spec.allowedNamespaces")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(servers: &str) -> Credentials {
        let account = Account {
            username: "u".into(),
            password: "hunter2".into(),
            servers: Servers::parse(servers),
            allows_take_over: false,
        };
        Credentials { account, loan: None }
    }

    fn borrowed(servers: &str, inherited: &str) -> Credentials {
        let lender = Lender::Identity { name: "shared".into(), secret: Key::new("capv-system", "login") };
        Credentials { loan: Some(Loan { lender, inherited: Servers::parse(inherited) }), ..own(servers) }
    }

    fn to(server: &str) -> Target<'_> {
        Target { server, ..Target::default() }
    }

    #[test]
    fn a_borrowed_account_goes_only_to_the_endpoints_of_its_owner() {
        for (server, allowed) in [
            ("vc", true),
            (" VC:443 ", true),
            ("https://vc/sdk", true),
            ("https://vc", true),
            ("old:8443", true),
            ("old", false),
            ("vc:8443", false),
            ("vc.evil", false),
            ("evil/vc", false),
            ("vc@evil", false),
            ("https://vc:443@evil/sdk", false),
            ("evil#@vc", false),
            ("evil\\@vc", false),
            ("http://vc", false),
            ("http://vc:443", false),
            ("https://vc/plugins/mine", false),
            ("https://vc/sdk?to=evil", false),
            ("vc,evil", false),
        ] {
            assert_eq!(authorize(borrowed("other, vc", "old:8443"), to(server)).is_ok(), allowed, "{server}");
        }
        assert!(authorize(borrowed("", ""), to("vc")).is_err());
        assert!(authorize(borrowed("*", ""), to("vc")).is_err());
    }

    #[test]
    fn a_namespaces_own_account_goes_where_it_says() {
        assert_eq!(authorize(own("vc"), to("elsewhere")).unwrap().password, "hunter2");
    }

    #[test]
    fn a_refusal_says_what_to_add_and_where_and_no_more() {
        let Err(Refusal::NotListed(why)) = authorize(borrowed("private", ""), to("https://me:pw@NEW:443/")) else {
            panic!("not refused");
        };
        assert!(why.ends_with("must add new under the key servers of Secret capv-system/login"), "{why}");
        assert!(!why.contains("private") && !why.contains("pw"), "{why}");
        let Err(Refusal::NotListed(why)) = authorize(borrowed("a b", ""), to("a")) else { panic!("not refused") };
        assert!(why.contains("an entry that is not a host[:port]"), "{why}");
    }

    #[test]
    fn no_ca_overrides_a_thumbprint() {
        let trust = |thumbprints| {
            let target = Target { thumbprints, ca_bundles: vec!["ca".into()], require_verified: true, server: "vc" };
            authorize(own(""), target).unwrap().trust
        };
        assert_eq!(trust(vec![]), Trust { pins: vec![], ca_bundles: vec!["ca".into()], require_verified: true });
        assert_eq!(trust(vec!["AA"]), Trust { pins: vec!["AA".into()], ca_bundles: vec![], require_verified: true });
    }
}
