//go:build kind

package hypervisor

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/vcenter"
)

// A guest is a container, which keeps its files from one boot to the next.
type guest struct {
	name, container string
	created         bool
	// boot is vCenter's number for the power-on, and 0 while the guest is off. pid is that of its systemd.
	boot int
	pid  string

	hostname  string
	addresses map[string][]netip.Prefix // by MAC address
}

// guestInfo is what cloud-init's VMware datasource reads from its environment where it has no RPC channel.
func guestInfo(vm vcenter.VM) []byte {
	text := []byte("VMX_GUESTINFO=1\n")
	for key, value := range vm.ExtraConfig {
		if strings.HasPrefix(key, "guestinfo.") && value != "" {
			text = fmt.Appendf(text, "VMX_%s=%s\n", strings.ToUpper(strings.ReplaceAll(key, ".", "_")), value)
		}
	}
	return text
}

func (g *guest) powerOn(config Config, vm vcenter.VM, boot int) (err error) {
	info := filepath.Join(config.Dir, g.container)
	if err := os.WriteFile(info, guestInfo(vm), 0o600); err != nil {
		return err
	}
	if !g.created {
		_, err := tools.Run("podman", "create", "--name="+g.container, "--hostname=template", "--privileged", "--cgroupns=private", "--tty",
			"--network=none", "--no-hosts", "--no-hostname", "--tmpfs=/run", "--tmpfs=/tmp", "--volume=/var",
			"--volume="+info+":/etc/guestinfo:ro", "--volume="+config.Archives+":/kind/images:ro", config.Image)
		if err != nil {
			return err
		}
		g.created = true
	}
	// Between init and start the container has its namespaces, and runs nothing yet.
	if _, err := tools.Run("podman", "init", g.container); err != nil {
		return err
	}
	if g.pid, err = tools.Run("podman", "inspect", "--format={{.State.Pid}}", g.container); err != nil {
		return err
	}
	for i, nic := range vm.NICs {
		network := slices.IndexFunc(config.Networks, func(n Network) bool { return n.Name == nic.Network })
		if network < 0 {
			return fmt.Errorf("%s is on %q, which has no bridge", vm.Name, nic.Network)
		}
		// The names are those that vmxnet3 cards get from their PCI slots.
		_, err := tools.Run("ip", "link", "add", fmt.Sprintf("v%s-%d", g.pid, i), "master", config.Networks[network].bridge(), "up",
			"type", "veth", "peer", "name", fmt.Sprint("ens", 192+32*i), "address", nic.MAC, "netns", g.pid)
		if err != nil {
			return err
		}
	}
	g.boot = boot
	_, err = tools.Run("podman", "start", g.container)
	return err
}

// observe reads what VMware Tools would, and says whether that has changed.
func (g *guest) observe() (changed bool, err error) {
	out, err := tools.Run("nsenter", "--target="+g.pid, "--net", "--uts", "sh", "-ec", "uname -n; ip -json address")
	if err != nil {
		return false, fmt.Errorf("the guest %s has stopped: %w", g.name, err)
	}
	hostname, listing, _ := strings.Cut(out, "\n")
	var links []struct {
		MAC       string `json:"address"`
		Addresses []struct {
			Local  netip.Addr
			Length int `json:"prefixlen"`
		} `json:"addr_info"`
	}
	if err := json.Unmarshal([]byte(listing), &links); err != nil {
		return false, err
	}
	addresses := map[string][]netip.Prefix{}
	for _, link := range links {
		for _, a := range link.Addresses {
			addresses[link.MAC] = append(addresses[link.MAC], netip.PrefixFrom(a.Local, a.Length))
		}
	}
	changed = hostname != g.hostname || !reflect.DeepEqual(addresses, g.addresses)
	g.hostname, g.addresses = hostname, addresses
	return changed, nil
}

func (g *guest) powerOff() error {
	g.boot, g.hostname, g.addresses = 0, "", nil
	_, err := tools.Run("podman", "stop", "--time=0", g.container)
	return err
}

func (g *guest) destroy() error {
	_, err := tools.Run("podman", "rm", "--force", "--time=0", "--volumes", g.container)
	return err
}
