//! Guest metadata.

use proptest::prelude::*;

use crate::metadata::{Addressing, Device, DhcpOverrides, Guest, Route, addresses, hostname, render};

const EXPECTED: &str = include_str!("metadata.yaml");

fn route(to: &str) -> Route {
    Route { to: to.into(), via: "192.0.2.254".into(), metric: 50 }
}

#[test]
fn the_machine_is_named_only_by_text_that_gives_one_name_twice() {
    let awkward = "a \"b\"\nlocal-hostname: c";
    let rendered = render(&Guest { hostname: awkward.into(), ..Guest::default() });
    let cases = [
        (EXPECTED, Some("web-0")),
        (&rendered, Some(awkward)),
        ("instance-id: web-0\r\nlocal-hostname: web-0\r\n", Some("web-0")),
        ("instance-id: i-17\nlocal-hostname: web-0\n", None),
        ("local-hostname: web-0\n", None),
        ("other:\n  instance-id: web-0\n  local-hostname: web-0\n", None),
        ("instance-id: \"\"\nlocal-hostname: \"\"\n", None),
    ];
    for (text, expected) in cases {
        assert_eq!(hostname(text).as_deref(), expected, "{text}");
    }
}

#[test]
fn a_dhcp_and_a_static_device_render_to_the_byte() {
    let dhcp = Device {
        mac: "00:50:56:aa:00:01".into(),
        dhcp4: true,
        dhcp4_overrides: Some(DhcpOverrides { route_metric: Some(200), use_dns: Some(false), ..Default::default() }),
        ..Device::default()
    };
    let fixed = Device {
        mac: "00:50:56:aa:00:02".into(),
        name: "stor0".into(),
        addresses: vec!["192.0.2.10/24".into()],
        gateway4: "192.0.2.1".into(),
        mtu: 9000,
        routes: vec![route("198.51.100.0/24")],
        nameservers: vec!["192.0.2.53".into()],
        search_domains: vec!["example.org".into()],
        ..Device::default()
    };
    assert_eq!(render(&Guest { hostname: "web-0".into(), devices: vec![dhcp, fixed] }), EXPECTED);
}

#[test]
fn overrides_keep_their_order() {
    let overrides = DhcpOverrides {
        hostname: Some("h".into()),
        route_metric: Some(0),
        send_hostname: Some(true),
        use_dns: Some(true),
        use_domains: Some("route".into()),
        use_hostname: Some(false),
        use_mtu: Some(true),
        use_ntp: Some(false),
        use_routes: Some("false".into()),
    };
    let device =
        Device { dhcp6: true, dhcp6_overrides: Some(overrides), routes: vec![route("own")], ..Device::default() };
    let text = render(&Guest { devices: vec![device], ..Guest::default() });
    let flat = text.lines().map(str::trim).collect::<Vec<_>>().join("|");
    let expected = "accept-ra: true|dhcp6-overrides:|hostname: \"h\"|route-metric: 0|send-hostname: true|use-dns: true|\
        use-domains: route|use-hostname: false|use-mtu: true|use-ntp: false|use-routes: \"false\"|routes:|- to: \"own\"|";
    assert!(flat.contains(expected) && flat.contains("ipv4: false|ipv6: true"), "{text}");
}

#[test]
fn name_servers_and_routes_are_not_addresses() {
    let expected = [
        Addressing { mac: "00:50:56:aa:00:01".into(), dhcp4: true, ..Addressing::default() },
        Addressing {
            mac: "00:50:56:aa:00:02".into(),
            addresses: vec!["192.0.2.10/24".into()],
            ..Addressing::default()
        },
    ];
    assert_eq!(addresses(EXPECTED), expected);
    assert_eq!(addresses(&EXPECTED.replace('\n', "\r\n")), expected);
    assert_eq!(addresses("not: ours"), []);
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn users_text_adds_no_line_and_reads_back(text in "([\"\\\\\r\n\u{85}\u{2028}#: ]|\n      dhcp4: true|\\PC){1,12}") {
        let document = |text: &str| {
            let overrides = DhcpOverrides { use_domains: Some(text.into()), ..Default::default() };
            let (name, addresses) = (text.to_owned(), vec![text.to_owned()]);
            let device = Device { name, addresses, routes: vec![route(text)], dhcp4_overrides: Some(overrides), ..Device::default() };
            render(&Guest { hostname: text.into(), devices: vec![device] })
        };
        let lines = |text: &str| document(text).split(['\n', '\r', '\u{85}', '\u{2028}']).count();
        prop_assert_eq!(lines(&text), lines("plain"));
        prop_assert_eq!(addresses(&document(&text)), [Addressing { addresses: vec![text], ..Addressing::default() }]);
    }
}
