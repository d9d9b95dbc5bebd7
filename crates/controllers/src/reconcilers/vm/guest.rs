//! What a guest is told about its network, and what it tells back. No I/O.

use std::net::IpAddr;

use capv_api::{DhcpOverrides, NetworkDevice, NetworkSpec, NetworkStatus, Route, VSphereVMStatus, listed};
use capv_vsphere::{Vm, metadata};
use ipnet::IpNet;

use super::request::text;
use crate::reconcilers::ip_claims::{self, PoolAddress};

/// The schema's limit on each list of addresses and of adapters.
const MOST: usize = 128;

/// The first device that nothing gives an address, as when an outside controller has yet to fill in `ipAddrs`.
pub fn unaddressed_device(network: &NetworkSpec) -> Option<usize> {
    network.devices.iter().position(|device| {
        ![device.dhcp4, device.dhcp6, device.skip_ip_allocation].contains(&Some(true))
            && device.ip_addrs.is_empty()
            && device.addresses_from_pools.is_empty()
    })
}

/// The guest metadata for the VM's adapters. `addresses` has an entry for each device.
pub fn render(name: &str, network: &NetworkSpec, addresses: &[Vec<PoolAddress>], vm: &Vm) -> Result<String, String> {
    let mut specs = Vec::new();
    for at in 0..vm.nics.len() {
        let mut spec = network.devices.get(at).cloned().unwrap_or_default();
        ip_claims::assign(&mut spec, at, addresses.get(at).map_or(&[], Vec::as_slice))?;
        specs.push(spec);
    }
    // A device that cannot reach a route's next hop never finishes its set-up, and the boot waits two minutes for it.
    for route in &network.routes {
        let best = specs.iter().map(|spec| reach(spec, route)).max();
        specs
            .iter_mut()
            .filter(|spec| Some(reach(spec, route)) == best)
            .for_each(|spec| spec.routes.push(route.clone()));
    }
    let devices = vm.nics.iter().zip(specs).map(|(nic, spec)| device(&nic.mac, spec)).collect();
    Ok(metadata::render(&metadata::Guest { hostname: name.to_owned(), devices }))
}

/// What says that a device can reach a next hop, from the weakest evidence to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Nothing,
    SameFamily,
    Lease,
    Subnet,
}

fn reach(device: &NetworkDevice, route: &Route) -> Reach {
    let Ok(hop) = route.via.parse::<IpAddr>() else { return Reach::Nothing };
    let subnets = || device.ip_addrs.iter().filter_map(|address| address.parse::<IpNet>().ok());
    if subnets().any(|subnet| subnet.contains(&hop)) {
        Reach::Subnet
    } else if (if hop.is_ipv4() { device.dhcp4 } else { device.dhcp6 }) == Some(true) {
        Reach::Lease
    } else if subnets().any(|subnet| subnet.addr().is_ipv4() == hop.is_ipv4()) {
        Reach::SameFamily
    } else {
        Reach::Nothing
    }
}

fn device(mac: &str, spec: NetworkDevice) -> metadata::Device {
    let items = |entries: &[String]| entries.iter().flat_map(|entry| listed(entry)).map(str::to_owned).collect();
    metadata::Device {
        mac: mac.to_owned(),
        name: text(&spec.device_name),
        dhcp4: spec.dhcp4 == Some(true),
        dhcp6: spec.dhcp6 == Some(true),
        dhcp4_overrides: spec.dhcp4_overrides.map(overrides),
        dhcp6_overrides: spec.dhcp6_overrides.map(overrides),
        addresses: spec.ip_addrs,
        gateway4: text(&spec.gateway4),
        gateway6: text(&spec.gateway6),
        mtu: spec.mtu.unwrap_or_default(),
        routes: routes(&spec.routes),
        nameservers: items(&spec.nameservers),
        search_domains: items(&spec.search_domains),
    }
}

fn overrides(spec: DhcpOverrides) -> metadata::DhcpOverrides {
    let DhcpOverrides {
        hostname,
        route_metric,
        send_hostname,
        use_dns,
        use_domains,
        use_hostname,
        use_mtu,
        use_ntp,
        use_routes,
    } = spec;
    let route_metric = route_metric.map(i64::from);
    metadata::DhcpOverrides {
        hostname,
        route_metric,
        send_hostname,
        use_dns,
        use_domains,
        use_hostname,
        use_mtu,
        use_ntp,
        use_routes,
    }
}

fn routes(specs: &[Route]) -> Vec<metadata::Route> {
    specs
        .iter()
        .map(|route| metadata::Route { to: route.to.clone(), via: route.via.clone(), metric: route.metric.into() })
        .collect()
}

/// How the addresses that a running VM was given differ from those in `wanted`, if they do.
pub fn address_difference(vm: &Vm, wanted: &str) -> Option<String> {
    let (given, wanted) =
        (metadata::addresses(vm.metadata.as_deref().unwrap_or_default()), metadata::addresses(wanted));
    let words = |nics: &[metadata::Addressing]| {
        let nic = |nic: &metadata::Addressing| {
            let dhcp =
                [("DHCP", nic.dhcp4), ("DHCPv6", nic.dhcp6)].into_iter().filter(|(_, on)| *on).map(|(name, _)| name);
            format!("[{}]", dhcp.chain(nic.addresses.iter().map(String::as_str)).collect::<Vec<_>>().join(", "))
        };
        Some(nics.iter().map(nic).collect::<Vec<_>>().join(" "))
            .filter(|words| !words.is_empty())
            .unwrap_or("nothing".to_owned())
    };
    // An adapter that someone else added has no addresses on either side.
    let addressed = |mut nics: Vec<metadata::Addressing>| {
        nics.retain(|nic| nic.dhcp4 || nic.dhcp6 || !nic.addresses.is_empty());
        nics
    };
    let (given, wanted) = (addressed(given), addressed(wanted));
    (given != wanted).then(|| {
        let (given, wanted) = (words(&given), words(&wanted));
        format!("The running VM was given {given}, but spec.network.devices and its claims now say {wanted}. A running VM is never re-addressed; replace the Machine")
    })
}

/// The VM as if its guest reported the addresses that it was given. `None` if it also gets some by DHCP.
pub fn with_given_addresses(vm: &Vm) -> Option<Vm> {
    let given = metadata::addresses(vm.metadata.as_deref()?);
    if given.iter().any(|nic| nic.dhcp4 || nic.dhcp6) {
        return None;
    }
    let mut vm = vm.clone();
    for nic in vm.nics.iter_mut().filter(|nic| nic.addresses.is_empty()) {
        let its = given.iter().filter(|it| it.mac.eq_ignore_ascii_case(&nic.mac)).flat_map(|it| &it.addresses);
        nic.addresses = its.filter_map(|address| Some(address.parse::<IpNet>().ok()?.addr().to_string())).collect();
    }
    Some(vm)
}

/// With `keep`, an adapter that reports no address keeps those that it had. VMware Tools drops its report on a Node with
/// many Pods, and while it is restarted.
pub fn report(status: &mut VSphereVMStatus, vm: &Vm, keep: bool) {
    let fits = |text: &String, longest: usize| (1..=longest).contains(&text.len());
    let nic = |nic: &capv_vsphere::Nic| NetworkStatus {
        connected: Some(nic.connected),
        ip_addrs: nic.addresses.iter().filter(|address| fits(address, 39)).take(MOST).cloned().collect(),
        mac_addr: nic.mac.clone(),
        network_name: Some(nic.network_name.clone()).filter(|name| fits(name, 1024)),
    };
    let or_earlier = |now: NetworkStatus| {
        let earlier = status.network.iter().find(|it| it.mac_addr == now.mac_addr && !it.ip_addrs.is_empty());
        earlier.filter(|_| keep && now.ip_addrs.is_empty()).cloned().unwrap_or(now)
    };
    status.network = vm.nics.iter().filter(|nic| fits(&nic.mac, 17)).take(MOST).map(nic).map(or_earlier).collect();
    status.addresses = status.network.iter().flat_map(|nic| &nic.ip_addrs).take(MOST).cloned().collect();
}

#[cfg(test)]
mod tests {
    use capv_vsphere::Nic;
    use serde_json::{Value, json};

    use super::*;

    fn network(devices: Value) -> NetworkSpec {
        serde_json::from_value(json!({ "devices": devices })).unwrap()
    }

    #[test]
    fn a_device_needs_some_way_to_an_address() {
        let devices =
            json!([{"dhcp6": true}, {"skipIPAllocation": true}, {"ipAddrs": ["192.0.2.1/24"]}, {"dhcp4": false}]);
        assert_eq!(unaddressed_device(&network(devices)), Some(3));
    }

    /// The devices of the metadata for a VM with two adapters.
    fn rendered(network: Value) -> [Value; 2] {
        let vm = Vm { nics: vec![Nic::default(); 2], ..Vm::default() };
        let text = render("web", &serde_json::from_value(network).unwrap(), &[], &vm).unwrap();
        let metadata: Value = serde_saphyr::from_str(&text).unwrap();
        ["id0", "id1"].map(|id| metadata["network"]["ethernets"][id].clone())
    }

    #[test]
    fn a_route_of_the_whole_network_goes_to_the_devices_that_can_reach_its_next_hop() {
        let (near, far) = (json!({"ipAddrs": ["192.0.2.10/24"]}), json!({"ipAddrs": ["198.51.100.10/24"]}));
        let (leased, leased6) = (json!({"dhcp4": true}), json!({"dhcp6": true}));
        for (devices, expected) in [
            (json!([far, near]), [false, true]),
            (json!([near, leased]), [true, false]),
            (json!([far, leased]), [false, true]),
            (json!([leased, leased6]), [true, false]),
            (json!([leased, {"skipIPAllocation": true}]), [true, false]),
            (json!([leased, leased]), [true, true]),
        ] {
            let routes = json!([{"to": "203.0.113.0/24", "via": "192.0.2.1", "metric": 1}]);
            let rendered = rendered(json!({"devices": devices, "routes": routes}));
            assert_eq!(rendered.map(|device| device["routes"] == routes), expected, "{devices}");
        }
    }

    #[test]
    fn one_entry_may_list_several_name_servers_or_domains() {
        let [device, _] =
            rendered(json!({"devices": [{"nameservers": ["192.0.2.53, 192.0.2.54"], "searchDomains": ["a b,"]}]}));
        assert_eq!(device["nameservers"], json!({"addresses": ["192.0.2.53", "192.0.2.54"], "search": ["a", "b"]}));
    }

    #[test]
    fn given_addresses_stand_in_for_a_report_unless_a_device_has_dhcp() {
        let nic = |mac: &str| Nic { mac: mac.into(), ..Nic::default() };
        let assumed = |second: Value| {
            let mut vm = Vm { nics: vec![nic("00:50:56:00:00:0A"), nic("00:50:56:00:00:0B")], ..Vm::default() };
            let devices = network(json!([{"ipAddrs": ["192.0.2.1/24", "2001:db8::1/64"]}, second]));
            vm.metadata = render("web", &devices, &[], &vm).ok();
            with_given_addresses(&vm).map(|vm| vm.nics.iter().map(|nic| nic.addresses.join(" ")).collect::<Vec<_>>())
        };
        assert_eq!(assumed(json!({"skipIPAllocation": true})).unwrap(), ["192.0.2.1 2001:db8::1", ""]);
        assert_eq!(assumed(json!({"dhcp6": true})), None);
    }

    #[test]
    fn only_a_change_of_address_is_a_difference() {
        let nic = |mac: &str| Nic { mac: mac.into(), ..Nic::default() };
        let mut vm = Vm { nics: vec![nic("00:50:56:00:00:01")], ..Vm::default() };
        let text = |vm: &Vm, device| render("web", &network(json!([device])), &[], vm).unwrap();
        vm.metadata = Some(text(&vm, json!({"ipAddrs": ["192.0.2.1/24"]})));
        vm.nics.push(nic("00:50:56:00:00:02"));
        assert_eq!(address_difference(&vm, &text(&vm, json!({"ipAddrs": ["192.0.2.1/24"], "mtu": 9000}))), None);
        let difference = address_difference(&vm, &text(&vm, json!({"dhcp4": true}))).unwrap();
        assert!(difference.contains("given [192.0.2.1/24], but") && difference.contains("say [DHCP]."), "{difference}");
    }
}
