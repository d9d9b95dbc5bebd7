//go:build kind

// Package guests runs in `make e2e-kind`. Its clusters come from the shipped template, and each of their VMs is a
// container in which real cloud-init and netplan set the network up, and real kubeadm makes a Node.
package guests

import (
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

type (
	Map  = object.Map
	List = object.List
)

func TestMain(m *testing.M) { harness.Main(m) }
