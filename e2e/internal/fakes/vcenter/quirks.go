package vcenter

// Ways in which a real vCenter, or what stands before it, is reported to differ from vcsim.

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

// Quirks are off unless they are set.
type Quirks struct {
	// StreamedKeys is how the change stream reports a key of extraConfig: as itself, or as its "parent", or as "nothing".
	StreamedKeys string `json:"streamedKeys"`
	// EmptyWithoutSession has a lapsed session answer a read with no object and no fault.
	EmptyWithoutSession bool `json:"emptyWithoutSession"`
	// PoliciesNeverShow has the policy service list no disk as having its policy.
	PoliciesNeverShow bool `json:"policiesNeverShow"`
}

// SetQuirks replaces the quirks.
func (vc *VCenter) SetQuirks(quirks Quirks) { vc.quirks.Store(quirks) }

func (vc *VCenter) currentQuirks() Quirks {
	quirks, _ := vc.quirks.Load().(Quirks)
	return quirks
}

// distort returns the reply that the quirks make of one.
func (q Quirks) distort(method string, reply *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	namespace := "urn:vim25"
	switch {
	case q.EmptyWithoutSession && method == "RetrievePropertiesEx" && bytes.Contains(reply.Body.Bytes(), []byte("NotAuthenticated")):
	case q.PoliciesNeverShow && method == "PbmQueryAssociatedProfiles":
		namespace = "urn:pbm"
	default:
		return reply
	}
	reply.Code = http.StatusOK
	reply.Body.Reset()
	fmt.Fprintf(reply.Body, `%s<e:Envelope xmlns:e="%s"><e:Body><%sResponse xmlns="%s"/></e:Body></e:Envelope>`, xml.Header, envelopeNamespace, method, namespace)
	return reply
}

// reportKeys rewrites the changes of keyed paths in an update.
func (q Quirks) reportKeys(ctx *simulator.Context, update *types.ObjectUpdate) {
	if q.StreamedKeys == "" {
		return
	}
	count := len(update.ChangeSet)
	update.ChangeSet = slices.DeleteFunc(update.ChangeSet, func(change types.PropertyChange) bool {
		return strings.HasPrefix(change.Name, "config.extraConfig[")
	})
	if q.StreamedKeys == "parent" && len(update.ChangeSet) < count {
		all := types.ArrayOfOptionValue{OptionValue: get[*simulator.VirtualMachine](ctx, update.Obj).Config.ExtraConfig}
		update.ChangeSet = append(update.ChangeSet, types.PropertyChange{Name: "config.extraConfig", Op: types.PropertyChangeOpAssign, Val: all})
	}
}

// ReportInterfaces has the guest report these addresses for its first card, in one entry of guest.net for each list.
func (vc *VCenter) ReportInterfaces(id string, interfaces [][]string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		var nics []types.GuestNicInfo
		for _, addresses := range interfaces {
			nics = append(nics, types.GuestNicInfo{MacAddress: cardsOf(vm)[0].MacAddress, Connected: true, IpAddress: addresses})
		}
		set(ctx, vm, "guest.net", nics)
	})
}

// SetFreeSpace says how many GiB a datastore has free, until its files next change.
func (vc *VCenter) SetFreeSpace(path string, gib int64) error {
	return vc.do(func(ctx *simulator.Context) {
		set(ctx, find[*simulator.Datastore](ctx, path), "summary.freeSpace", gib<<30)
	})
}

// Unmount takes a datastore or a network away from a compute cluster.
func (vc *VCenter) Unmount(clusterPath, id string) error {
	return vc.do(func(ctx *simulator.Context) {
		cluster, isIt := find[*simulator.ClusterComputeResource](ctx, clusterPath), func(r ref) bool { return r.Value == id }
		cluster.Datastore, cluster.Network = slices.DeleteFunc(slices.Clone(cluster.Datastore), isIt), slices.DeleteFunc(slices.Clone(cluster.Network), isIt)
	})
}
