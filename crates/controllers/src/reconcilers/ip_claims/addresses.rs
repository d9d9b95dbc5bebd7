//! Puts pool addresses on a network device.

use std::net::IpAddr;

use capv_api::NetworkDevice;
use capv_api::capi::IPAddress;
use capv_runtime::Object;

/// What one IPAddress grants.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolAddress {
    source: String,
    address: IpAddr,
    prefix: i32,
    gateway: Option<IpAddr>,
}

impl PoolAddress {
    pub fn address(&self) -> IpAddr {
        self.address
    }

    pub fn of(object: &IPAddress) -> Result<Self, String> {
        let (source, spec) = (object.key().name, &object.spec);
        let parse = |field: &str, text: &str| {
            text.trim()
                .parse::<IpAddr>()
                .map_err(|_| format!("IPAddress {source} has spec.{field} {text:?}, which is not an IP address"))
        };
        let address = parse("address", &spec.address)?;
        let gateway =
            spec.gateway.as_deref().filter(|text| !text.is_empty()).map(|text| parse("gateway", text)).transpose()?;
        let prefix = spec.prefix.unwrap_or_default();
        if !(0..=if address.is_ipv4() { 32 } else { 128 }).contains(&prefix) {
            return Err(format!("IPAddress {source} has spec.prefix {prefix}, which does not fit {address}"));
        }
        match gateway {
            Some(gateway) if gateway.is_ipv4() != address.is_ipv4() => {
                Err(format!("IPAddress {source} has spec.gateway {gateway}, of another family than {address}"))
            }
            _ => Ok(Self { source, address, prefix, gateway }),
        }
    }
}

/// Appends the addresses to those of the device at `index`. One without a gateway leaves the device's own.
pub fn assign(device: &mut NetworkDevice, index: usize, addresses: &[PoolAddress]) -> Result<(), String> {
    for PoolAddress { source, address, prefix, gateway } in addresses {
        let same = |text: &str, ip: &IpAddr| text.split('/').next().and_then(|text| text.parse().ok()) == Some(*ip);
        if device.ip_addrs.iter().any(|present| same(present, address)) {
            return Err(format!(
                "IPAddress {source} gives spec.network.devices[{index}] the address {address} a second time"
            ));
        }
        device.ip_addrs.push(format!("{address}/{prefix}"));
        let Some(gateway) = gateway else { continue };
        let (field, own) =
            if gateway.is_ipv4() { ("gateway4", &mut device.gateway4) } else { ("gateway6", &mut device.gateway6) };
        if let Some(own) = own.as_ref().filter(|own| !same(own, gateway)) {
            return Err(format!(
                "IPAddress {source} has the gateway {gateway}, but spec.network.devices[{index}].{field} is already {own}"
            ));
        }
        *own = Some(gateway.to_string());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::object;

    fn assigned(device: Value, specs: &[(&str, i32, Option<&str>)]) -> Result<Value, String> {
        let granted = |(address, prefix, gateway): &(&str, i32, Option<&str>)| {
            PoolAddress::of(&object("ip", json!({"spec": {"address": address, "prefix": prefix, "gateway": gateway}})))
        };
        let mut device: NetworkDevice = serde_json::from_value(device).unwrap();
        assign(&mut device, 1, &specs.iter().map(granted).collect::<Result<Vec<_>, _>>()?)?;
        Ok(json!(device))
    }

    #[test]
    fn pool_addresses_follow_static_ones_and_keep_the_devices_gateway() {
        let device = json!({"ipAddrs": ["192.0.2.5/24"], "gateway4": "192.0.2.1"});
        let expected = json!({
            "ipAddrs": ["192.0.2.5/24", "192.0.2.6/24", "2001:db8::6/64"], "gateway4": "192.0.2.1", "gateway6": "2001:db8::1",
        });
        assert_eq!(
            assigned(device, &[("192.0.2.6", 24, None), ("2001:DB8::6", 64, Some("2001:db8::1"))]),
            Ok(expected)
        );
    }

    #[test]
    fn contradictions_name_their_field() {
        let device = json!({"ipAddrs": ["192.0.2.5/24"], "gateway4": "192.0.2.1"});
        for (spec, words) in [
            (("nonsense", 24, None), "spec.address \"nonsense\""),
            (("192.0.2.6", 33, None), "spec.prefix 33"),
            (("192.0.2.6", 24, Some("x")), "spec.gateway \"x\""),
            (("192.0.2.6", 24, Some("2001:db8::1")), "another family"),
            (("192.0.2.5", 25, None), "192.0.2.5 a second time"),
            (("192.0.2.6", 24, Some("192.0.2.2")), "devices[1].gateway4 is already 192.0.2.1"),
        ] {
            let problem = assigned(device.clone(), &[spec]).unwrap_err();
            assert!(problem.contains(words), "{problem}");
        }
    }
}
