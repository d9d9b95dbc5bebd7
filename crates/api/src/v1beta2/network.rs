//! Network adapters: how they are asked for, and how they are reported.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::declare::Unset;

const DNS_SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

// Declared by hand because `devices` is required yet may be empty, so it is always written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["devices"]))]
pub struct NetworkSpec {
    /// The adapters, in order. They replace those of the template. A failure domain's networks are merged in by
    /// position.
    #[schemars(length(max = 128))]
    pub devices: Vec<NetworkDevice>,
    /// Static routes that belong to no single adapter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 512))]
    pub routes: Vec<Route>,
}

impl Unset for NetworkSpec {}

/// The name servers or search domains in one entry of their list. A template's variable puts several into one.
pub fn listed(entry: &str) -> impl Iterator<Item = &str> {
    entry.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty())
}

objects! {
    #[schemars(extend("required" = ["networkName"]))]
    pub struct NetworkDevice {
        /// The network or distributed port group to connect to, by name, inventory path or managed object reference.
        #[schemars(length(min = 1, max = 2048))]
        pub network_name: String,
        /// The name of the interface in the guest. Unset means eth0, eth1 and so on.
        #[schemars(length(min = 1, max = 1024))]
        pub device_name: Option<String>,
        /// Whether the guest asks DHCP for an IPv4 address. Unset means no.
        pub dhcp4: Option<bool>,
        /// Whether the guest asks DHCP for an IPv6 address. Unset means no.
        pub dhcp6: Option<bool>,
        /// The IPv4 default gateway, for static addresses.
        #[schemars(length(min = 1, max = 64))]
        pub gateway4: Option<String>,
        /// The IPv6 default gateway, for static addresses.
        #[schemars(length(min = 1, max = 64))]
        pub gateway6: Option<String>,
        /// Static addresses with their prefix length, such as 192.0.2.10/24. Not allowed in a template.
        #[schemars(length(max = 128), inner(length(min = 1, max = 39)))]
        pub ip_addrs: Vec<String>,
        /// The largest packet that the interface sends, in bytes. Unset leaves it to the guest.
        pub mtu: Option<i64>,
        /// A fixed MAC address. Unset lets vCenter assign one.
        #[schemars(length(min = 1, max = 23))]
        pub mac_addr: Option<String>,
        /// Addresses of the DNS servers for this interface.
        #[schemars(length(max = 128), inner(length(min = 1, max = 64)))]
        pub nameservers: Vec<String>,
        /// Static routes through this interface.
        #[schemars(length(max = 512))]
        pub routes: Vec<Route>,
        /// DNS domains that the guest tries for short names.
        #[schemars(length(max = 128), inner(length(min = 1, max = 1024)))]
        pub search_domains: Vec<String>,
        /// IPAM pools to claim one address from each. The VM is powered on once every claim is bound.
        #[schemars(length(max = 128))]
        pub addresses_from_pools: Vec<PoolRef>,
        /// Which parts of a DHCPv4 lease the guest uses.
        pub dhcp4_overrides: Option<DhcpOverrides>,
        /// Which parts of a DHCPv6 lease the guest uses.
        pub dhcp6_overrides: Option<DhcpOverrides>,
        /// True for an adapter that needs no address. Otherwise an adapter without DHCP, ipAddrs or a pool holds up
        /// the VM until it is given an address.
        #[serde(rename = "skipIPAllocation")]
        pub skip_ip_allocation: Option<bool>,
    }

    #[schemars(extend("required" = ["to", "via", "metric"]))]
    pub struct Route {
        /// The destination, such as 198.51.100.0/24.
        #[schemars(length(min = 1, max = 39))]
        pub to: String,
        /// The address of the next hop.
        #[schemars(length(min = 1, max = 39))]
        pub via: String,
        /// The cost of the route. The lowest wins.
        #[schemars(range(min = 0))]
        pub metric: i32,
    }

    #[schemars(extend("required" = ["apiGroup", "kind", "name"]))]
    pub struct PoolRef {
        /// The API group of the pool, such as ipam.cluster.x-k8s.io.
        #[schemars(length(min = 1, max = 253), extend("pattern" = DNS_SUBDOMAIN))]
        pub api_group: String,
        /// The kind of the pool, such as InClusterIPPool.
        #[schemars(length(min = 1, max = 63), extend("pattern" = "^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$"))]
        pub kind: String,
        /// The name of the pool. A namespaced pool is in the namespace of the machine.
        #[schemars(length(min = 1, max = 253), extend("pattern" = DNS_SUBDOMAIN))]
        pub name: String,
    }

    pub struct DhcpOverrides {
        /// The name to send to the DHCP server in place of the guest's own.
        #[schemars(length(max = 1024))]
        pub hostname: Option<String>,
        /// The cost given to routes from the lease. The lowest wins.
        #[schemars(range(min = 0))]
        pub route_metric: Option<i32>,
        /// Whether the guest tells the DHCP server its name. Unset leaves it to the guest.
        pub send_hostname: Option<bool>,
        /// Whether the lease's DNS servers are used. Unset leaves it to the guest.
        #[serde(rename = "useDNS")]
        pub use_dns: Option<bool>,
        /// Whether the lease's domain is searched: the string "true", "false", or "route" to use it only for
        /// choosing a DNS server.
        #[schemars(length(max = 128))]
        pub use_domains: Option<String>,
        /// Whether the guest takes its name from the lease. Unset leaves it to the guest.
        pub use_hostname: Option<bool>,
        /// Whether the lease's MTU is used. Unset leaves it to the guest.
        #[serde(rename = "useMTU")]
        pub use_mtu: Option<bool>,
        /// Whether the lease's time servers are used. Unset leaves it to the guest.
        #[serde(rename = "useNTP")]
        pub use_ntp: Option<bool>,
        /// Whether the lease's routes are installed: the string "true" or "false".
        #[schemars(length(max = 128))]
        pub use_routes: Option<String>,
    }

    #[schemars(extend("required" = ["macAddr"]))]
    pub struct NetworkStatus {
        /// Whether the adapter's link is up.
        pub connected: Option<bool>,
        /// The addresses that the guest reports on the adapter.
        #[schemars(length(max = 128), inner(length(min = 1, max = 39)))]
        pub ip_addrs: Vec<String>,
        /// The MAC address of the adapter.
        #[schemars(length(min = 1, max = 17))]
        pub mac_addr: String,
        /// The network that the adapter is connected to.
        #[schemars(length(min = 1, max = 1024))]
        pub network_name: Option<String>,
    }
}
