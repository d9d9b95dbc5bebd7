package accounts

// A borrowed account, an identity's or the manager's, goes only to the servers that its owner has listed.

import (
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A lender is the owner of an account.
type lender struct {
	lendTo func(*fixture.Cluster) *fixture.Cluster
	// list replaces the key "servers", and place is where a refusal must say that this key is.
	list  func(servers string)
	place string
	// commandFlags let a command find the account.
	commandFlags []string
	// vmsNeedACluster says that a VSphereVM gets the account only by way of a cluster.
	vmsNeedACluster bool
}

func TestAnIdentitysAccountGoesOnlyToTheServersOfItsOwner(t *testing.T) {
	w := harness.New(t)
	name := w.Namespace
	w.CreateInManagerNamespace(fixture.Secret(name, w.Account(vcenter.Username, vcenter.Password)))
	w.Create(fixture.Identity(name, name))
	borrow(t, w, lender{
		lendTo: func(c *fixture.Cluster) *fixture.Cluster { return c.WithIdentity(name) },
		list: func(servers string) {
			w.InManagerNamespace().Patch(object.Secret, name, Map{"stringData": Map{"servers": servers}})
		},
		place:           "Secret " + environment.ManagerNamespace + "/" + name,
		vmsNeedACluster: true,
	})
}

func TestTheManagersAccountGoesOnlyToTheServersOfItsOwner(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	list := func(servers string) {
		w.SetFileAccount(map[string]string{"username": vcenter.Username, "password": vcenter.Password, "servers": servers})
	}
	list(w.VCenter.Server())
	file := w.Provider.(*environment.LocalProvider).CredentialsFile()
	borrow(t, w, lender{
		lendTo: (*fixture.Cluster).WithManagersAccount, list: list, place: file, commandFlags: []string{"--credentials-file=" + file},
	})
}

// borrow names an unlisted server, with its right thumbprint, in every place that leads to a login. Each place has a
// server of its own, so that a password that arrives can be traced.
func borrow(t *testing.T, w *harness.World, owner lender) {
	ofCluster, ofMachine, ofVM := w.AddVCenter(vcenter.Options{}), w.AddVCenter(vcenter.Options{}), w.AddVCenter(vcenter.Options{})
	at := func(vc *vcenter.VCenter) Map { return Map{"server": vc.Server(), "thumbprint": vc.Thumbprint()} }
	advice := func(vc *vcenter.VCenter) []string {
		return []string{"must add " + vc.Server(), "key servers", owner.place}
	}
	refused := func(vc *vcenter.VCenter, kind object.Kind, name string) {
		t.Helper()
		w.Eventually("the refusal of "+kind.Name+" "+name, func() error {
			o, err := w.TryGet(kind, name)
			if vc.Calls()["Login"] > 0 {
				t.Errorf("the server of %s %s got the password", kind, name)
				return nil
			} else if err != nil {
				return err
			}
			says := func(c object.Condition) bool {
				return !slices.ContainsFunc(advice(vc), func(text string) bool { return !strings.Contains(c.Message, text) })
			}
			return harness.Expect(slices.ContainsFunc(o.Conditions(), says), "want %q in %v", advice(vc), o.Conditions())
		})
	}

	home, stray := owner.lendTo(w.NewClusterWithoutNodes()), owner.lendTo(w.NewClusterWithoutNodesOn(ofCluster))
	w.Create(stray)
	machine := w.StartCluster(home).Worker("a", at(ofMachine))
	lone := object.New(object.VSphereVM, "lone", Map{"spec": home.Site.MachineSpec}).Merge(Map{"spec": at(ofVM)})
	// A BIOS UUID says that there may be a VM to destroy.
	lone.Set("spec.biosUUID", "42000000-0000-4000-8000-000000000001").SetFinalizers([]string{"vspherevm.infrastructure.cluster.x-k8s.io"})
	if owner.vmsNeedACluster {
		lone.Label(object.ClusterNameLabel, home.Name)
	}
	w.Create(machine, lone)
	refused(ofCluster, object.VSphereCluster, stray.Name)
	refused(ofMachine, object.VSphereMachine, machine.Name)
	w.Delete(object.VSphereVM, lone.GetName())
	refused(ofVM, object.VSphereVM, lone.GetName())
	w.Settle()

	logins := func() []int {
		return []int{ofCluster.Calls()["Login"], ofMachine.Calls()["Login"], ofVM.Calls()["Login"]}
	}
	for _, run := range []struct {
		args  []string
		input []byte
		about *vcenter.VCenter
	}{
		{[]string{"audit"}, nil, ofMachine},
		{[]string{"check"}, nil, ofCluster},
		{[]string{"check", "-f", "-"}, object.Format(owner.lendTo(w.NewClusterWithoutNodesOn(ofVM)).Infra), ofVM},
	} {
		before := logins()
		out, status := w.RunCommand(run.input, slices.Concat(run.args, owner.commandFlags)...)
		what := strings.Join(run.args, " ")
		harness.Equal(t, "the logins after "+what, logins(), before)
		harness.Equal(t, "the status of "+what, status, 1)
		harness.Mentions(t, what, out, advice(run.about)...)
	}
	harness.Equal(t, "the calls to the unlisted servers", ofCluster.TotalCalls()+ofMachine.TotalCalls()+ofVM.TotalCalls(), 0)

	owner.list(w.VCenter.Server() + ", HTTPS://" + ofCluster.Server() + "/sdk\r\nhttps://" + ofMachine.Server() + "\n " + ofVM.Server() + " ,")
	w.WaitProvisioned(stray.Name)
	w.WaitMachinesProvisioned(machine)
	harness.Equal(t, "the VMs on the machine's server", len(ofMachine.VMs()), 1)
	w.Until("the lone VSphereVM to log in", func() bool { return ofVM.Calls()["Login"] > 0 })

	owner.list(w.VCenter.Server())
	w.WaitCondition(object.VSphereCluster, stray.Name, "VCenterAvailable", "False", "", advice(ofCluster)...)
	w.Until("the logins on servers that are no longer listed to end", func() bool { return ofCluster.Sessions("")+ofMachine.Sessions("") == 0 })
}

func TestANamespacesOwnAccountGoesWhereItSays(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	other := w.AddVCenter(vcenter.Options{})
	cluster := w.NewClusterWithoutNodes()
	cluster.Credentials.Set("stringData.servers", "vcenter.example.com")
	w.Provision(w.StartCluster(cluster).Worker("a", Map{"server": other.Server(), "thumbprint": other.Thumbprint()}))
	harness.Equal(t, "the VMs on the machine's server", len(other.VMs()), 1)
}
