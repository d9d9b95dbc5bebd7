
instance-id: "web-0"
local-hostname: "web-0"
wait-on-network:
  ipv4: true
  ipv6: false
network:
  version: 2
  ethernets:
    id0:
      match:
        macaddress: "00:50:56:aa:00:01"
      set-name: "eth0"
      wakeonlan: true
      dhcp4: true
      dhcp6: false
      accept-ra: false
      dhcp4-overrides:
        route-metric: 200
        use-dns: false
    id1:
      match:
        macaddress: "00:50:56:aa:00:02"
      set-name: "stor0"
      wakeonlan: true
      dhcp4: false
      dhcp6: false
      accept-ra: false
      addresses:
      - "192.0.2.10/24"
      gateway4: "192.0.2.1"
      mtu: 9000
      routes:
      - to: "198.51.100.0/24"
        via: "192.0.2.254"
        metric: 50
      nameservers:
        addresses:
        - "192.0.2.53"
        search:
        - "example.org"
