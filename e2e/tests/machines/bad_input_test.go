package machines

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// Most of a VSphereMachine's spec cannot be edited, so most cases are put right by changing vCenter or a Secret.
func TestABadMachineSaysWhyCreatesNothingAndRecovers(t *testing.T) {
	t.Parallel()
	addTemplate := func(w *harness.World, path string) {
		_, err := w.VCenter.AddTemplate(path)
		w.Must(err)
	}
	userData := map[string]string{"value": fixture.CloudConfig(harness.SharedWorkload)}
	cases := map[string]struct {
		spec      Map
		bootstrap string
		prepare   func(*harness.World, *fixture.Cluster)
		named     []string
		mend      func(*harness.World, *fixture.Cluster, *fixture.Machine)
	}{
		"unknown template": {
			spec: Map{"template": "debian"}, named: []string{"spec.template", "debian"},
			mend: func(w *harness.World, _ *fixture.Cluster, _ *fixture.Machine) { addTemplate(w, "/DC0/vm/debian") },
		},
		"unknown folder": {
			spec: Map{"folder": "/DC0/vm/R&D <new>"}, named: []string{"spec.folder", "/DC0/vm/R&D <new>"},
			mend: func(w *harness.World, _ *fixture.Cluster, _ *fixture.Machine) {
				w.Must(w.VCenter.AddFolder("/DC0/vm/R&D <new>"))
			},
		},
		"unknown datastore": {
			spec: Map{"datastore": "fast"}, named: []string{"spec.datastore", "fast"},
			mend: func(w *harness.World, _ *fixture.Cluster, _ *fixture.Machine) {
				w.Must(w.VCenter.AddDatastore("/DC0/datastore/fast"))
			},
		},
		"unknown resource pool": {
			spec: Map{"resourcePool": "prod"}, named: []string{"spec.resourcePool", "prod"},
			mend: func(w *harness.World, _ *fixture.Cluster, _ *fixture.Machine) {
				w.Must(w.VCenter.AddResourcePool(vcenter.ResourcePool + "/prod"))
			},
		},
		"unknown network": {
			spec:  fixture.Devices(fixture.DHCP(vcenter.Network), fixture.DHCP("VM Netwrok")),
			named: []string{"spec.network.devices[1].networkName", "VM Netwrok"},
			mend: func(w *harness.World, _ *fixture.Cluster, m *fixture.Machine) {
				w.Edit(object.VSphereMachine, m.Name, func(o object.Object) { o.Set("spec.network.devices.1.networkName", vcenter.Network) })
			},
		},
		"ambiguous template": {
			spec: Map{"template": "twin"}, named: []string{"spec.template", "/DC0/vm/a/twin", "/DC0/vm/b/twin"},
			prepare: func(w *harness.World, _ *fixture.Cluster) {
				addTemplate(w, "/DC0/vm/a/twin")
				addTemplate(w, "/DC0/vm/b/twin")
			},
			mend: func(w *harness.World, _ *fixture.Cluster, _ *fixture.Machine) {
				w.Must(w.VCenter.Rename(w.VCenter.IDs()["/DC0/vm/b/twin"], "single"))
			},
		},
		"no bootstrap Secret": {
			bootstrap: "late", named: []string{"spec.bootstrap", "late"},
			mend: func(w *harness.World, c *fixture.Cluster, _ *fixture.Machine) {
				w.Create(fixture.ClusterSecret(c.Name, "late", userData))
			},
		},
		"no key in an unlabelled bootstrap Secret": {
			bootstrap: "keyless", named: []string{"spec.bootstrap", "keyless", "value"},
			prepare: func(w *harness.World, _ *fixture.Cluster) {
				w.Create(fixture.Secret("keyless", map[string]string{"data": "misplaced"}))
			},
			mend: func(w *harness.World, _ *fixture.Cluster, _ *fixture.Machine) {
				w.Patch(object.Secret, "keyless", Map{"stringData": userData})
			},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			cluster := w.CreateCluster()
			if c.prepare != nil {
				c.prepare(w, cluster)
			}
			kept, deleted := cluster.ControlPlane("kept", c.spec), cluster.ControlPlane("deleted", c.spec)
			for _, machine := range []*fixture.Machine{kept, deleted} {
				if c.bootstrap != "" {
					machine.Machine.Set("spec.bootstrap.dataSecretName", c.bootstrap)
				}
				w.Create(machine)
			}
			for _, machine := range []*fixture.Machine{kept, deleted} {
				failed := w.WaitCondition(object.VSphereMachine, machine.Name, "VirtualMachineProvisioned", "False", "NotProvisioned", c.named...)
				harness.Mentions(t, "the legacy Ready", failed.LegacyCondition("Ready").Message, c.named...)
			}
			// This is the line that `clusterctl describe` shows.
			w.WaitCondition(object.Machine, kept.Name, "InfrastructureReady", "False", "", c.named...)

			w.Delete(object.Machine, deleted.Name)
			w.WaitGone(object.Machine, deleted.Name)
			harness.EqualIgnoringEmpty(t, "tasks", w.VCenter.Tasks(), List{})

			c.mend(w, cluster, kept)
			w.WaitRunning(kept.Name)
			harness.EqualIgnoringEmpty(t, "VMs", w.VMNames(), List{kept.Name})
		})
	}
}
