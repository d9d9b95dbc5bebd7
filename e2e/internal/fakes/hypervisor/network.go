//go:build kind

package hypervisor

import (
	"errors"
	"fmt"

	"capv-rs/e2e/internal/environment/tools"
)

// A Network is a bridge with a DHCP server, for the NICs on one of vCenter's networks.
type Network struct {
	// Name is vCenter's, and Number tells the subnets apart.
	Name   string
	Number int
}

// Address returns a host of the network's /24. DHCP gives out those from 100 on.
func (n Network) Address(host int) string { return fmt.Sprintf("198.18.%d.%d", n.Number, host) }

// Gateway is this process's own address on the network.
func (n Network) Gateway() string { return n.Address(1) }

func (n Network) bridge() string { return fmt.Sprint("vmnet", n.Number) }

func (n Network) create(image string) error {
	_, addErr := tools.Run("ip", "link", "add", n.bridge(), "up", "type", "bridge")
	_, addressErr := tools.Run("ip", "address", "add", n.Gateway()+"/24", "dev", n.bridge())
	_, dhcpErr := tools.Run("podman", "run", "--detach", "--name=dhcp-"+n.bridge(), "--network=host", "--cap-add=NET_ADMIN,NET_RAW", "--entrypoint=dnsmasq", image,
		"--no-daemon", "--conf-file=/dev/null", "--port=0", "--bind-interfaces", "--interface="+n.bridge(), "--except-interface=lo",
		"--dhcp-range="+n.Address(100)+","+n.Address(200), "--dhcp-authoritative", "--no-ping")
	return errors.Join(addErr, addressErr, dhcpErr)
}

func (n Network) remove() error {
	_, dhcpErr := tools.Run("podman", "rm", "--force", "--time=0", "dhcp-"+n.bridge())
	_, bridgeErr := tools.Run("ip", "link", "delete", n.bridge())
	return errors.Join(dhcpErr, bridgeErr)
}
