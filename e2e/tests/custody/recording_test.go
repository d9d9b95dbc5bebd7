package custody

// The files in testdata hold objects and VMs as release 2.0 (commit cb66521) left them. record_test.go makes them.

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A recording is one cluster and its VMs.
type recording struct {
	Server     string `json:"server"`
	Thumbprint string `json:"thumbprint"`
	// Objects has owners before their dependants. Secrets have no data, and Cluster API's kinds no status.
	Objects []Map        `json:"objects"`
	VMs     []recordedVM `json:"vms"`
}

// A recordedVM is a full clone of vcenter.Template.
type recordedVM struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	BIOSUUID     string `json:"biosUUID"`
	InstanceUUID string `json:"instanceUUID"`
	Running      bool   `json:"running"`
	MAC          string `json:"mac"`
	DiskUUID     string `json:"diskUUID"`
	// ExtraConfig has the values of encodedKeys decoded.
	ExtraConfig map[string]string `json:"extraConfig"`
}

var encodedKeys = []string{"guestinfo.metadata", "guestinfo.userdata"}

func recordingFile(name string) string { return filepath.Join("testdata", name+".yaml") }

// newRecordedSite has neither objects nor a running provider. Its cluster has the recording's name.
func newRecordedSite(t *testing.T, name string) *site {
	t.Helper()
	s := newEmptySite(t, harness.Stopped())
	s.cluster = fixture.NewCluster(name, s.Site(s.VCenter, harness.SharedWorkload))
	return s
}

// A renaming maps the recorded identifiers that cannot be chosen, such as UIDs, to those of a replay.
type renaming map[string]string

// rename returns a copy of value in which every recorded identifier is the replay's.
func rename[V any](s *site, names renaming, value V) (renamed V) {
	s.t.Helper()
	var pairs []string
	// The longer first, so that vm-1 is not taken for the start of vm-12.
	for _, old := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, old, names[old])
	}
	text, err := json.Marshal(value)
	s.Must(err)
	s.Must(json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), &renamed))
	return renamed
}

// replay sets a recording up, without the provider, and returns its VMs by the last part of their names.
func replay(t *testing.T, name string) (*site, map[string]vcenter.VM) {
	t.Helper()
	s := newRecordedSite(t, name)
	// That release had no admission policy, so its claims may be deleted already.
	s.setPolicy(false)
	text, err := os.ReadFile(recordingFile(name))
	s.Must(err)
	var recorded recording
	s.Must(yaml.UnmarshalStrict(text, &recorded))
	names := renaming{recorded.Server: s.VCenter.Server(), recorded.Thumbprint: s.VCenter.Thumbprint()}
	// vCenter has forgotten the recorded tasks, and gives their IDs to no others.
	names["task-"] = "task-9"
	read := func(fields Map) object.Object {
		o := object.New(object.Kind{}, "", nil)
		o.Object = object.Plain(rename(s, names, fields)).(Map)
		return o
	}

	// The Cluster is paused meanwhile, so that Cluster API and the IPAM provider see only the whole.
	for _, fields := range recorded.Objects {
		o := read(fields)
		uid := string(o.GetUID())
		o.Merge(Map{"status": nil, "metadata": Map{"uid": nil, "deletionTimestamp": nil}})
		for _, built := range s.cluster.Objects() {
			if built.String() == o.String() {
				o.Set("stringData", built.Get("stringData"))
			}
		}
		o = pausedCopy(object.Objects{o})[0]
		s.Create(o)
		names[uid] = string(o.GetUID())
	}
	vms := map[string]vcenter.VM{}
	for _, vm := range recorded.VMs {
		vms[strings.TrimPrefix(vm.Name, name+"-")] = s.replayVM(names, vm)
	}
	// Only now is every identifier known that an annotation or a status may hold.
	for _, fields := range recorded.Objects {
		o := read(fields)
		live := s.Patch(kindOf(o), o.GetName(), Map{"metadata": Map{"annotations": o.GetAnnotations()}})
		if o.Deleting() {
			s.Delete(kindOf(o), o.GetName())
		}
		if status := o.Get("status"); status != nil {
			patch, err := json.Marshal(Map{"status": status})
			s.Must(err)
			s.Must(s.Client.Status().Patch(t.Context(), live.Unstructured, client.RawPatch(types.MergePatchType, patch)))
		}
	}
	s.unpause()
	return s, vms
}

func (s *site) replayVM(names renaming, recorded recordedVM) vcenter.VM {
	s.t.Helper()
	vm, err := s.VCenter.CloneForeign(vcenter.Foreign{
		Name: recorded.Name, BIOSUUID: recorded.BIOSUUID, InstanceUUID: rename(s, names, recorded.InstanceUUID),
	})
	s.Must(err)
	maps.Copy(names, renaming{recorded.ID: vm.ID, recorded.MAC: vm.NICs[0].MAC, recorded.DiskUUID: vm.Disks[0].UUID})
	extraConfig := rename(s, names, recorded.ExtraConfig)
	for _, key := range encodedKeys {
		extraConfig[key] = base64.StdEncoding.EncodeToString([]byte(extraConfig[key]))
	}
	s.Must(s.VCenter.SetExtraConfig(vm.ID, extraConfig))
	if recorded.Running {
		s.Must(s.VCenter.PowerOn(vm.ID))
		s.Until(vm.Name+" to boot", func() bool { return len(addressesOf(s.now(vm))) > 0 })
	}
	return s.now(vm)
}
