//! Guest metadata: the cloud-init document that names a VM and configures its network.
//!
//! The layout is CAPV's to the byte, because both compare the text to decide whether a VM needs reconfiguring.

use std::fmt::Display;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guest {
    pub hostname: String,
    /// One for each of the VM's NICs, in order.
    pub devices: Vec<Device>,
}

/// Empty text and zero mean "not set".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    pub mac: String,
    /// `eth<index>` if empty.
    pub name: String,
    pub dhcp4: bool,
    pub dhcp6: bool,
    pub dhcp4_overrides: Option<DhcpOverrides>,
    pub dhcp6_overrides: Option<DhcpOverrides>,
    /// With prefix lengths.
    pub addresses: Vec<String>,
    pub gateway4: String,
    pub gateway6: String,
    pub mtu: i64,
    pub routes: Vec<Route>,
    pub nameservers: Vec<String>,
    pub search_domains: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DhcpOverrides {
    pub hostname: Option<String>,
    pub route_metric: Option<i64>,
    pub send_hostname: Option<bool>,
    pub use_dns: Option<bool>,
    pub use_domains: Option<String>,
    pub use_hostname: Option<bool>,
    pub use_mtu: Option<bool>,
    pub use_ntp: Option<bool>,
    pub use_routes: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub to: String,
    pub via: String,
    pub metric: i64,
}

/// How one NIC gets its addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Addressing {
    /// In lower case.
    pub mac: String,
    pub dhcp4: bool,
    pub dhcp6: bool,
    /// Sorted.
    pub addresses: Vec<String>,
}

pub fn render(guest: &Guest) -> String {
    let waits = |dhcp: fn(&Device) -> bool, v4: bool| {
        // An address with a prefix length, as every valid one has, does not count.
        let bare = |text: &String| text.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.to_canonical().is_ipv4() == v4);
        guest.devices.iter().any(|device| dhcp(device) || device.addresses.iter().any(bare))
    };
    let mut yaml = Yaml("\n".into());
    yaml.pair(0, "instance-id", quoted(&guest.hostname));
    yaml.pair(0, "local-hostname", quoted(&guest.hostname));
    yaml.line(0, "wait-on-network:");
    yaml.pair(1, "ipv4", waits(|device| device.dhcp4, true));
    yaml.pair(1, "ipv6", waits(|device| device.dhcp6, false));
    yaml.line(0, "network:");
    yaml.pair(1, "version", 2);
    yaml.line(1, "ethernets:");
    for (index, device) in guest.devices.iter().enumerate() {
        yaml.device(index, device);
    }
    yaml.0
}

struct Yaml(String);

impl Yaml {
    fn line(&mut self, depth: usize, text: impl Display) {
        self.0.push_str(&format!("{:indent$}{text}\n", "", indent = depth * 2));
    }

    fn pair(&mut self, depth: usize, key: &str, value: impl Display) {
        self.line(depth, format_args!("{key}: {value}"));
    }

    fn optional(&mut self, depth: usize, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.pair(depth, key, value);
        }
    }

    fn list(&mut self, depth: usize, key: &str, items: &[String]) {
        if !items.is_empty() {
            self.line(depth, format_args!("{key}:"));
            items.iter().for_each(|item| self.line(depth, format_args!("- {}", quoted(item))));
        }
    }

    fn device(&mut self, index: usize, device: &Device) {
        let given = |text: &str| (!text.is_empty()).then(|| quoted(text));
        self.line(2, format_args!("id{index}:"));
        self.line(3, "match:");
        self.pair(4, "macaddress", quoted(&device.mac));
        self.pair(3, "set-name", given(&device.name).unwrap_or_else(|| format!("\"eth{index}\"")));
        self.pair(3, "wakeonlan", true);
        self.pair(3, "dhcp4", device.dhcp4);
        self.pair(3, "dhcp6", device.dhcp6);
        self.pair(3, "accept-ra", device.dhcp6);
        self.overrides("dhcp4-overrides:", device.dhcp4_overrides.as_ref());
        self.overrides("dhcp6-overrides:", device.dhcp6_overrides.as_ref());
        self.list(3, "addresses", &device.addresses);
        self.optional(3, "gateway4", given(&device.gateway4));
        self.optional(3, "gateway6", given(&device.gateway6));
        self.optional(3, "mtu", Some(device.mtu).filter(|&mtu| mtu != 0));
        if !device.routes.is_empty() {
            self.line(3, "routes:");
        }
        for route in &device.routes {
            self.pair(3, "- to", quoted(&route.to));
            self.pair(4, "via", quoted(&route.via));
            self.pair(4, "metric", route.metric);
        }
        if !device.nameservers.is_empty() || !device.search_domains.is_empty() {
            self.line(3, "nameservers:");
        }
        self.list(4, "addresses", &device.nameservers);
        self.list(4, "search", &device.search_domains);
    }

    fn overrides(&mut self, heading: &str, overrides: Option<&DhcpOverrides>) {
        let Some(overrides) = overrides.filter(|it| **it != DhcpOverrides::default()) else { return };
        // `true`, `false` and `route` go unquoted.
        let word = |text: &str| match !text.is_empty() && text.chars().all(|c| c.is_ascii_alphabetic()) {
            true => text.to_owned(),
            false => quoted(text),
        };
        self.line(3, heading);
        self.optional(4, "hostname", overrides.hostname.as_deref().map(quoted));
        self.optional(4, "route-metric", overrides.route_metric);
        self.optional(4, "send-hostname", overrides.send_hostname);
        self.optional(4, "use-dns", overrides.use_dns);
        self.optional(4, "use-domains", overrides.use_domains.as_deref().map(word));
        self.optional(4, "use-hostname", overrides.use_hostname);
        self.optional(4, "use-mtu", overrides.use_mtu);
        self.optional(4, "use-ntp", overrides.use_ntp);
        self.optional(4, "use-routes", overrides.use_routes.as_deref().map(quoted));
    }
}

/// A double-quoted scalar on one line, which reads the same as YAML and as JSON.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
                out.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => out.push(c),
        }
    }
    out + "\""
}

/// Text that is not in quotes is taken as it stands.
fn unquoted(text: &str) -> String {
    serde_json::from_str(text).unwrap_or_else(|_| text.to_owned())
}

/// The machine's name, from text that [`render`] or any version of CAPV wrote. Both give it twice; text that does not
/// is somebody else's.
pub fn hostname(text: &str) -> Option<String> {
    let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)).map(|value| unquoted(value.trim()));
    value("local-hostname:").filter(|name| !name.is_empty() && value("instance-id:").as_ref() == Some(name))
}

/// Each NIC's addressing, in order, from text that [`render`] or any version of CAPV wrote.
pub fn addresses(text: &str) -> Vec<Addressing> {
    let mut nics: Vec<Addressing> = Vec::new();
    let mut in_addresses = false;
    for line in text.lines().map(str::trim_end) {
        if let Some(mac) = line.strip_prefix("        macaddress: ") {
            nics.push(Addressing { mac: unquoted(mac).to_ascii_lowercase(), ..Addressing::default() });
        }
        // Name servers have an `addresses` too, one level further in.
        let (Some(nic), Some(member)) = (nics.last_mut(), line.strip_prefix("      ")) else { continue };
        match member.strip_prefix("- ") {
            Some(address) if in_addresses => nic.addresses.push(unquoted(address)),
            _ => in_addresses = member == "addresses:",
        }
        nic.dhcp4 |= member == "dhcp4: true";
        nic.dhcp6 |= member == "dhcp6: true";
    }
    nics.iter_mut().for_each(|nic| nic.addresses.sort());
    nics
}
