package placement

// What one cluster says or cannot see does no harm to another's modules and zones.

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	vapi "github.com/vmware/govmomi/vapi/cluster"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAModuleSurvivesAClusterThatCopiedItsEntry(t *testing.T) {
	t.Parallel()
	w := harness.New(t, antiAffinity)
	original := w.StartCluster(w.NewClusterWithoutNodes())
	machine := member("md", original.Worker("a"))
	w.Provision(machine)
	uuid := waitModules(w, original, map[string][]string{"md": {machine.Name}})["md"]
	want := map[string][]string{uuid: {w.VM(machine.Name).ID}}
	expectModule := func(when string) {
		t.Helper()
		w.Settle()
		modules, err := w.VCenter.ClusterModules()
		w.Must(err)
		maps.DeleteFunc(modules, func(other string, _ []string) bool { return other != uuid })
		harness.Equal(t, "the module "+when, modules, want)
	}
	entries := w.Get(object.VSphereCluster, original.Name).Get("spec.clusterModules")

	edited, deleted := w.NewClusterWithoutNodes(), w.NewClusterWithoutNodes()
	deleted.Infra.Set("spec.clusterModules", entries)
	w.Create(edited)
	w.StartCluster(deleted)
	w.WaitProvisioned(edited.Name)
	w.Patch(object.VSphereCluster, edited.Name, Map{"spec": Map{"clusterModules": entries}})
	expectModule("after its entry was pasted into a cluster that has no such group")
	w.Delete(object.Cluster, deleted.Name)
	w.WaitGone(object.Cluster, deleted.Name)
	expectModule("after a copy was deleted")
}

// The manager knows nothing of a cluster in another namespace or another management cluster.
func TestAModuleOfAnUnknownClusterSurvivesToo(t *testing.T) {
	t.Parallel()
	w := harness.New(t, antiAffinity)
	vm, err := w.VCenter.CloneForeign(vcenter.Foreign{Name: "theirs"})
	w.Must(err)
	theirs := vapi.NewManager(w.VCenter.AdminREST())
	uuid, err := theirs.CreateModule(t.Context(), types.ManagedObjectReference{Type: "ClusterComputeResource", Value: w.VCenter.IDs()[vcenter.ClusterPath]})
	w.Must(err)
	_, err = theirs.AddModuleMembers(t.Context(), uuid, vm.Ref())
	w.Must(err)

	cluster := w.NewClusterWithoutNodes()
	cluster.Infra.Set("spec.clusterModules", List{Map{"controlPlane": false, "targetObjectName": "md", "moduleUUID": uuid}})
	w.StartCluster(cluster)
	w.DeleteCluster(cluster.Name)
	modules, err := w.VCenter.ClusterModules()
	w.Must(err)
	harness.Equal(t, "the modules", modules, map[string][]string{uuid: {vm.ID}})
}

// hideFrom starts a proxy for vCenter, through which one user finds nothing by this name. The simulator has no privileges.
func hideFrom(t *testing.T, vc *vcenter.VCenter, user, name string) (server, thumbprint string) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(vc.CA()))
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: vc.Server()})
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	// The provider hangs up on its open waits when it stops.
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	var sessions sync.Map
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		blind := slices.ContainsFunc(r.CookiesNamed(soap.SessionCookieName), func(cookie *http.Cookie) bool {
			_, found := sessions.Load(cookie.Value)
			return found
		})
		// The length stays, so that the headers remain true.
		rename := func(body []byte, letter string) []byte {
			if !blind {
				return body
			}
			return bytes.ReplaceAll(body, []byte(name), bytes.Repeat([]byte(letter), len(name)))
		}
		r.Body = io.NopCloser(bytes.NewReader(rename(request, "x")))
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		for _, cookie := range reply.Result().Cookies() {
			if bytes.Contains(request, []byte(">"+user+"<")) {
				sessions.Store(cookie.Value, nil)
			}
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(rename(reply.Body.Bytes(), "y"))
	}))
	t.Cleanup(func() {
		_ = proxy.Config.Close()
		proxy.Close()
	})
	return proxy.Listener.Addr().String(), soap.ThumbprintSHA256(proxy.Certificate())
}

func TestAnAccountThatCannotSeeAZoneWithdrawsItFromNobodyElse(t *testing.T) {
	w := zonedWorld(t)
	const folder = "restricted"
	w.Must(w.VCenter.AddFolder(vcenter.Folder + "/" + folder))
	server, thumbprint := hideFrom(t, w.VCenter, "blind", folder)
	z := newZone(w, "a", east)
	z.zone.Merge(Map{"spec": Map{"server": server, "placementConstraint": Map{"folder": folder}}})
	w.Create(z)
	newCluster := func(suffix, user string) *fixture.Cluster {
		cluster := fixture.NewCluster(w.Namespace+"-"+suffix, zonedCluster(w).Site)
		cluster.Infra.Merge(Map{"spec": Map{"server": server, "thumbprint": thumbprint, "failureDomainSelector": Map{}}})
		cluster.Credentials.Set("stringData", w.AddAccount(user))
		return cluster
	}
	// The blind ones come before and after it, both by name and by age.
	first, sighted, last := newCluster("a", "blind"), newCluster("b", "sighted"), newCluster("c", "blind")
	w.Create(first)
	w.WaitCondition(object.VSphereDeploymentZone, z.name, "PlacementConstraintReady", "False", "FolderNotFound", folder)
	w.Create(sighted, last)
	waitOffered := func() {
		w.WaitFor(object.VSphereCluster, sighted.Name, func(o object.Object) error {
			return harness.Expect(slices.Equal(offered(o), []string{z.name}), "it offers %v", offered(o))
		})
	}
	waitOffered()

	w.RestartProvider()
	machine := z.takes(sighted.Worker("a"))
	w.Provision(machine)
	harness.Equal(t, "the folder", w.VM(machine.Name).Folder, vcenter.Folder+"/"+folder)
	w.Settle()
	harness.Equal(t, "the zones after a restart", offered(w.Get(object.VSphereCluster, sighted.Name)), []string{z.name})
}
