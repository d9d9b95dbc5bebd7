//go:build kind

// Package hypervisor stands in for ESXi and VMware Tools. For each VM of a simulated vCenter that is powered on it runs
// a container, in which systemd, cloud-init and kubeadm are real, and reports the addresses that the guest has.
// It needs the sandbox of `make e2e-kind`.
package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/vcenter"
)

// Config says what guests are made of.
type Config struct {
	// Image is every VM's disk, and Archives a folder of container images that it imports.
	Image, Archives string
	// Dir is an empty folder for the guests' guestinfo.
	Dir      string
	Networks []Network
}

// A Hypervisor runs the guests of one vCenter, which must have been started with RealGuests.
type Hypervisor struct {
	Config
	vcenter *vcenter.VCenter
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	guests map[string]*guest // by VM ID
	err    error
}

// Start sets the networks up, and follows vCenter until Close.
func Start(vc *vcenter.VCenter, config Config) (*Hypervisor, error) {
	ctx, stop := context.WithCancel(context.Background())
	h := &Hypervisor{Config: config, vcenter: vc, stop: stop, guests: map[string]*guest{}}
	for _, network := range h.Networks {
		if err := network.create(h.Image); err != nil {
			return nil, errors.Join(err, h.Close())
		}
	}
	h.running.Go(func() {
		for tick := time.Tick(2 * time.Second); ctx.Err() == nil; <-tick {
			h.mu.Lock()
			if h.err == nil {
				h.err = h.sync()
			}
			h.mu.Unlock()
		}
	})
	return h, nil
}

func (h *Hypervisor) sync() error {
	boots, vms := h.vcenter.Boots(), h.vcenter.VMs()
	var errs []error
	for id, g := range h.guests {
		if !slices.ContainsFunc(vms, func(vm vcenter.VM) bool { return vm.ID == id }) {
			errs = append(errs, g.destroy())
			delete(h.guests, id)
		} else if g.boot != 0 && g.boot != boots[id] {
			errs = append(errs, g.powerOff())
		}
	}
	for _, vm := range vms {
		if boots[vm.ID] == 0 {
			continue
		}
		if h.guests[vm.ID] == nil {
			h.guests[vm.ID] = &guest{name: vm.Name, container: "vm-" + vm.BIOSUUID}
		}
		g := h.guests[vm.ID]
		if g.boot == 0 {
			if err := g.powerOn(h.Config, vm, boots[vm.ID]); err != nil {
				return err
			}
		}
		changed, err := g.observe()
		if errs = append(errs, err); changed {
			h.vcenter.ReportGuest(vm.ID, g.boot, g.hostname, g.addresses)
		}
	}
	return errors.Join(errs...)
}

// Err returns the failure that stopped the hypervisor, if any.
func (h *Hypervisor) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// Shell runs a script in the guest of the VM of this name, and returns what it printed.
func (h *Hypervisor) Shell(name, script string) (string, error) {
	h.mu.Lock()
	guests := slices.Collect(maps.Values(h.guests))
	h.mu.Unlock()
	for _, g := range guests {
		if g.name == name {
			return tools.Run("podman", "exec", g.container, "sh", "-ec", script)
		}
	}
	return "", fmt.Errorf("%s has never been powered on", name)
}

// Close removes the guests and the networks.
func (h *Hypervisor) Close() error {
	h.stop()
	h.running.Wait()
	var errs []error
	for _, g := range h.guests {
		errs = append(errs, g.destroy())
	}
	for _, network := range h.Networks {
		errs = append(errs, network.remove())
	}
	return errors.Join(errs...)
}
