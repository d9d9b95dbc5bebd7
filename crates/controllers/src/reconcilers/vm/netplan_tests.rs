//! Whatever admission accepts, real netplan renders. `make netplan` runs this.

use std::process::Command;
use std::{env, fs};

use capv_api::admission;
use capv_vsphere::{Nic, Vm};
use fastrand::Rng;
use serde_json::{Value, json};

use super::guest;

const NETWORKS: u64 = 20_000;

const ADDRESSES: [&str; 20] = [
    "192.0.2.1",
    "2001:db8::1",
    "192.0.2.0/24",
    "2001:db8::/64",
    "0.0.0.0",
    "0.0.0.0/0",
    "::/0",
    "::ffff:192.0.2.1",
    "fe80::1%eth0",
    "192.0.2.1/08",
    "192.0.2.1/33",
    "192.0.2.01",
    "192.0.2.256",
    "192.0.2",
    " 192.0.2.1",
    "192.0.2.1, 192.0.2.2",
    ",",
    "default",
    "dns.example.org",
    "[2001:db8::1]",
];
const WORDS: [&str; 12] =
    ["true", "False", "yes", "route", "null", "", "eth1", "a b", "e*", "storage-network0", "é", "\""];

struct Draw(Rng);

impl Draw {
    fn one_of(&mut self, choices: &[&str]) -> Value {
        json!(self.0.choice(choices))
    }

    /// Most fields are left out, so that enough networks have no fault.
    fn some(&mut self, mut object: Value) -> Value {
        object.as_object_mut().unwrap().retain(|_, _| self.0.u8(..5) == 0);
        object
    }

    fn routes(&mut self) -> Value {
        json!([{"to": self.one_of(&ADDRESSES), "via": self.one_of(&ADDRESSES[..8]), "metric": self.0.i32(0..)}])
    }

    fn overrides(&mut self) -> Value {
        let all = json!({
            "hostname": self.one_of(&WORDS), "routeMetric": self.0.i32(0..2), "sendHostname": self.0.bool(),
            "useDNS": self.0.bool(), "useDomains": self.one_of(&WORDS), "useHostname": self.0.bool(),
            "useMTU": self.0.bool(), "useNTP": self.0.bool(), "useRoutes": self.one_of(&WORDS),
        });
        self.some(all)
    }

    fn device(&mut self) -> Value {
        let all = json!({
            "deviceName": self.one_of(&WORDS), "gateway4": self.one_of(&ADDRESSES), "gateway6": self.one_of(&ADDRESSES),
            "ipAddrs": [self.one_of(&ADDRESSES)], "mtu": self.0.choice([-1_i64, 0, 1, 9000, 1 << 32]),
            "nameservers": [self.one_of(&ADDRESSES)], "searchDomains": [self.one_of(&WORDS)], "routes": self.routes(),
            "dhcp4Overrides": self.overrides(), "dhcp6Overrides": self.overrides(),
        });
        let mut device = self.some(all);
        (device["dhcp4"], device["dhcp6"]) = (json!(self.0.bool()), json!(self.0.bool()));
        device
    }

    fn network(&mut self) -> Value {
        let routes = json!({"routes": self.routes()});
        let mut network = self.some(routes);
        network["devices"] = (0..self.0.u8(1..=2)).map(|_| self.device()).collect();
        network
    }
}

#[test]
#[ignore = "needs netplan; run `make netplan`"]
fn whatever_admission_accepts_netplan_renders() {
    let generator = env::var("NETPLAN_GENERATE").expect("NETPLAN_GENERATE must name netplan's generator");
    let root = env::temp_dir().join(format!("capv-rs-netplan-{}", std::process::id()));
    fs::create_dir_all(root.join("etc/netplan")).unwrap();
    let nics = ["00:50:56:00:00:01", "00:50:56:00:00:02"].map(|mac| Nic { mac: mac.into(), ..Nic::default() });
    let mut accepted = 0;
    for seed in 0..NETWORKS {
        let network = Draw(Rng::with_seed(seed)).network();
        let machine = json!({"metadata": {"name": "m"}, "spec": {"template": "t", "network": network}});
        if admission::validate("VSphereMachine", &machine, None, false).is_err() {
            continue;
        }
        accepted += 1;
        let spec: capv_api::NetworkSpec = serde_json::from_value(machine["spec"]["network"].clone()).unwrap();
        let vm = Vm { nics: nics[..spec.devices.len()].to_vec(), ..Vm::default() };
        let metadata = guest::render("m", &spec, &[], &vm).unwrap();
        // cloud-init hands this part to netplan as it is.
        fs::write(root.join("etc/netplan/50.yaml"), &metadata[metadata.find("\nnetwork:").unwrap()..]).unwrap();
        let output = Command::new(&generator).arg("--root-dir").arg(&root).output().unwrap();
        assert!(output.status.success(), "seed {seed}: {network}\n{}", String::from_utf8_lossy(&output.stderr));
    }
    fs::remove_dir_all(root).unwrap();
    println!("netplan rendered all {accepted} of {NETWORKS} networks that admission accepted");
    assert!(accepted > NETWORKS / 10);
}
