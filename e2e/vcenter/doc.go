// Package vcenter runs VMware's vCenter simulator in-process for tests.
package vcenter

import (
	_ "github.com/vmware/govmomi/pbm/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator"
	_ "go.yaml.in/yaml/v3"
)
