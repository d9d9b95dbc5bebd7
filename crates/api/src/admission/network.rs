//! The network settings that netplan refuses. One of them costs a guest its whole network, since netplan then writes
//! nothing at all. `make netplan` checks these rules against the real program.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::{Cause, FieldError};
use crate::v1beta2::{CloneSpec, DhcpOverrides, NetworkConfiguration, NetworkDevice, Route, listed};

/// The kernel's limit.
const LONGEST_NAME: usize = 15;

/// The faults of the machine spec at `path`.
pub(super) fn of_machine(path: &str, spec: &CloneSpec) -> Vec<FieldError> {
    let mut faults = Faults::default();
    let mut names = HashSet::new();
    for (index, device) in spec.network.devices.iter().enumerate() {
        let path = format!("{path}.network.devices[{index}]");
        faults.device(&path, device);
        let name = device.device_name.clone().unwrap_or_else(|| format!("eth{index}"));
        if !spec.is_windows() && !is_interface_name(&name) {
            let rule =
                format!("is not an interface name: at most {LONGEST_NAME} characters, without spaces, /, : or %");
            faults.add(format!("{path}.deviceName"), &name, &rule);
        } else if !names.insert(name.clone()) {
            faults.add(format!("{path}.deviceName"), &name, "is the name of an earlier device");
        }
    }
    faults.routes(&format!("{path}.network"), &spec.network.routes);
    faults.0
}

/// The faults of a failure domain's settings for one device.
pub(super) fn of_zone(path: &str, configuration: &NetworkConfiguration) -> Vec<FieldError> {
    let NetworkConfiguration { dhcp4, dhcp6, nameservers, dhcp4_overrides, dhcp6_overrides, .. } =
        configuration.clone();
    let mut faults = Faults::default();
    faults.device(
        path,
        &NetworkDevice { dhcp4, dhcp6, nameservers, dhcp4_overrides, dhcp6_overrides, ..Default::default() },
    );
    faults.0
}

#[derive(Default)]
struct Faults(Vec<FieldError>);

impl Faults {
    fn add(&mut self, field: String, value: &str, rule: &str) {
        self.0.push(FieldError::new(field, Cause::Invalid, &format!("{value:?} {rule}")));
    }

    fn device(&mut self, path: &str, device: &NetworkDevice) {
        for (index, address) in device.ip_addrs.iter().enumerate() {
            if address.parse::<IpNet>().is_ok_and(|net| net.prefix_len() == 0) {
                self.add(format!("{path}.ipAddrs[{index}]"), address, "has a prefix length of 0");
            }
        }
        if let Some(gateway) = device.gateway4.as_ref().filter(|it| it.parse::<Ipv4Addr>().is_err()) {
            self.add(format!("{path}.gateway4"), gateway, "is not an IPv4 address without a prefix, such as 192.0.2.1");
        }
        if let Some(gateway) = device.gateway6.as_ref().filter(|it| it.parse::<Ipv6Addr>().is_err()) {
            self.add(
                format!("{path}.gateway6"),
                gateway,
                "is not an IPv6 address without a prefix, such as 2001:db8::1",
            );
        }
        if let Some(mtu) = device.mtu.filter(|mtu| u32::try_from(*mtu).is_err()) {
            self.add(format!("{path}.mtu"), &mtu.to_string(), "is not a packet size");
        }
        for (index, entry) in device.nameservers.iter().enumerate() {
            if let Some(server) = listed(entry).find(|server| server.parse::<IpAddr>().is_err()) {
                self.add(format!("{path}.nameservers[{index}]"), server, "is not an IP address");
            }
        }
        self.routes(path, &device.routes);
        self.overrides(path, device);
    }

    fn routes(&mut self, path: &str, routes: &[Route]) {
        for (index, Route { to, via, .. }) in routes.iter().enumerate() {
            let (destination, hop) = (destination(to), via.parse::<IpAddr>().ok());
            if destination.is_none() && to != "default" {
                let rule = "is neither an address, a network such as 198.51.100.0/24, nor default";
                self.add(format!("{path}.routes[{index}].to"), to, rule);
            }
            if hop.is_none() {
                self.add(format!("{path}.routes[{index}].via"), via, "is not an IP address without a prefix");
            } else if destination.zip(hop).is_some_and(|(to, via)| to.is_ipv4() != via.is_ipv4()) {
                self.add(format!("{path}.routes[{index}].via"), via, &format!("is of another IP family than {to:?}"));
            }
        }
    }

    fn overrides(&mut self, path: &str, device: &NetworkDevice) {
        let [four, six] = [&device.dhcp4_overrides, &device.dhcp6_overrides].map(|it| it.clone().unwrap_or_default());
        for (field, overrides) in [("dhcp4Overrides", &four), ("dhcp6Overrides", &six)] {
            if let Some(value) = overrides.use_routes.as_ref().filter(|value| boolean(value).is_none()) {
                self.add(format!("{path}.{field}.useRoutes"), value, "is neither true nor false");
            }
        }
        if device.dhcp4 == Some(true) && device.dhcp6 == Some(true) {
            for ((name, four), (_, six)) in effective(&four).into_iter().zip(effective(&six)) {
                if four != six {
                    let rule = format!("differs from {four:?} in dhcp4Overrides; with dhcp4 and dhcp6, set both alike");
                    self.add(format!("{path}.dhcp6Overrides.{name}"), &six, &rule);
                }
            }
        }
    }
}

/// Each override as netplan takes it, which is on where it is unset.
fn effective(overrides: &DhcpOverrides) -> [(&'static str, String); 9] {
    let switch = |value: Option<bool>| value.unwrap_or(true).to_string();
    let text = |value: Option<String>| value.unwrap_or_else(|| "unset".to_owned());
    [
        ("hostname", text(overrides.hostname.clone())),
        ("routeMetric", text(overrides.route_metric.map(|metric| metric.to_string()))),
        ("sendHostname", switch(overrides.send_hostname)),
        ("useDNS", switch(overrides.use_dns)),
        ("useDomains", text(overrides.use_domains.clone())),
        ("useHostname", switch(overrides.use_hostname)),
        ("useMTU", switch(overrides.use_mtu)),
        ("useNTP", switch(overrides.use_ntp)),
        ("useRoutes", switch(overrides.use_routes.as_deref().and_then(boolean))),
    ]
}

/// netplan's spellings.
fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "on" | "yes" | "y" => Some(true),
        "false" | "off" | "no" | "n" => Some(false),
        _ => None,
    }
}

fn destination(text: &str) -> Option<IpAddr> {
    match text.split_once('/') {
        Some((address, _)) => text.parse::<IpNet>().ok().and(address.parse().ok()),
        None => text.parse().ok(),
    }
}

fn is_interface_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME && name.chars().all(|c| c.is_ascii_graphic() && !"/:%".contains(c))
}
