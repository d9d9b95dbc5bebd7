//! Users' text: addresses, thumbprints, and whatever goes into XML.

use proptest::prelude::*;

use crate::{
    Bootstrap, Error, Login, MoRef, Trust,
    wire::{endpoint::Endpoint, xml},
};

#[test]
fn every_form_of_address_gives_the_sdk_url() {
    for (server, url, name) in [
        ("vc.example.org", "https://vc.example.org/sdk", "vc.example.org"),
        (" VC.example.org:443\n", "https://vc.example.org/sdk", "vc.example.org"),
        ("vc.example.org.:8443", "https://vc.example.org.:8443/sdk", "vc.example.org:8443"),
        ("192.0.2.1:8443", "https://192.0.2.1:8443/sdk", "192.0.2.1:8443"),
        ("2001:db8::1", "https://[2001:db8::1]/sdk", "[2001:db8::1]"),
        ("[2001:db8::1]:8443", "https://[2001:db8::1]:8443/sdk", "[2001:db8::1]:8443"),
        ("https://me:secret@vc.example.org/other", "https://vc.example.org/other", "vc.example.org"),
    ] {
        let endpoint = Endpoint::parse(server).unwrap();
        assert_eq!((endpoint.url.as_str(), endpoint.name.as_str()), (url, name));
    }
    for server in ["", ".", "ftp://vc", "vc:port", "a b", "https://me:secret@vc:port"] {
        let text = Endpoint::parse(server).unwrap_err().to_string();
        assert!(text.starts_with("server ") && !text.contains("secret"), "{text}");
    }
}

#[test]
fn endpoints_are_equal_whatever_their_spelling() {
    let parse = |server| Endpoint::parse(server).unwrap();
    for same in ["VC:443", "vc.", "https://vc/sdk", "https://me@Vc.:443/#top"] {
        assert_eq!(parse(same), parse("vc"));
    }
    for other in ["vc2", "vc:8443", "http://vc", "http://vc:443", "vc/ui", "vc/sdk?a"] {
        assert_ne!(parse(other), parse("vc"));
    }
}

#[test]
fn errors_are_told_apart_by_type_and_not_by_their_words() {
    let bad_pin = Trust { pins: vec!["x".into()], ..Trust::default() }.normalized().unwrap_err();
    assert!(bad_pin.is_connection() && Endpoint::parse("a b").unwrap_err().is_connection());
    assert!(Error::not_found("folder", "x", "in vCenter").is_not_found());
    let lookalike = Error::invalid("server", "x", "was not found");
    assert!(!lookalike.is_connection() && !lookalike.is_not_found());
}

#[test]
fn an_id_stays_inside_its_path_segment() {
    let url = Endpoint::parse("vc.example.org").unwrap().sibling(["rest", "../x?y#z"], Some("~action=get"));
    assert_eq!(url.as_str(), "https://vc.example.org/rest/..%2Fx%3Fy%23z?~action=get");
}

#[test]
fn a_pin_has_one_spelling_and_makes_bundles_irrelevant() {
    let trust = |pin: &str| Trust { pins: vec![pin.into()], ca_bundles: vec!["x".into()], require_verified: false };
    let expected = Trust { pins: vec![["AB"; 20].join(":")], ca_bundles: vec![], require_verified: true };
    assert_eq!(trust(&format!(" {}\r\n", "aB".repeat(20))).normalized(), Ok(expected));
    assert_eq!(trust(" ").normalized().unwrap().pins, [""; 0]);
    for pin in ["AB:CD", &"G".repeat(40), &"A".repeat(41), &"é".repeat(20)] {
        assert!(matches!(trust(pin).normalized(), Err(Error::Invalid { field, .. }) if field == "thumbprint"));
    }
}

#[test]
fn references_read_back_as_written() {
    assert_eq!(MoRef::vm("vm-1:a").to_string().parse(), Ok(MoRef::vm("vm-1:a")));
    for text in ["", "vm-1", ":vm-1", "Task:", "a b:c"] {
        assert!(text.parse::<MoRef>().is_err(), "{text}");
    }
}

#[test]
fn secrets_stay_out_of_debug_and_error_text() {
    let login = Login { server: "https://me:hunter2@vc".into(), password: "hunter2".into(), ..Login::default() };
    assert_eq!(format!("{login:?}"), "Login { server: \"vc\", .. }");
    let bootstrap = Bootstrap { bytes: b"hunter2".into(), ..Bootstrap::default() };
    assert_eq!(format!("{bootstrap:?}"), "Bootstrap { format: CloudConfig, .. }");
    let error = xml::leaf("password", "hunter2\0").write(None, &mut String::new()).unwrap_err();
    assert_eq!(error.to_string(), "password holds U+0000, which cannot be sent to vCenter");
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn text_stays_text_in_xml(text in "([<>&\"' \t\r\n]|]]>|&amp;|</a>|\\PC){0,20}", kind in "[a-z<>&\"']{1,8}") {
        let node = xml::el("a").set("b", &text).refer("c", &MoRef::new(kind, &text));
        let mut written = String::new();
        node.write(Some("urn:vim25"), &mut written).unwrap();
        prop_assert_eq!(xml::parse(&written), Ok(node));
    }
}
