package install

import (
	"fmt"
	"slices"
	"testing"

	"gopkg.in/gcfg.v1"
	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

func TestTheAddonsKnowEveryVCenter(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	applied := addons(t, r.generate(required.With(install.Variables{
		"VSPHERE_SERVER_2": "west.example.com:8443", "VSPHERE_DATACENTER_2": `Bob's "DC"`, "VSPHERE_TLS_THUMBPRINT_2": "01:23",
		"VSPHERE_SERVER_3": "north.example.com", "VSPHERE_DATACENTER_3": "no", "VSPHERE_ZONE_CATEGORY": "site",
	}), "yaml", r.template("multi-vcenter"))...)
	named := func(name string) map[string]string {
		return contents(t, applied[slices.Index(applied.Names(), name)])
	}
	type server struct{ Port, Datacenters, Thumbprint string }
	want := map[string]*server{
		"vcenter.example.com": {"", "dc", ""}, "west.example.com": {"8443", `Bob's "DC"`, "01:23"}, "north.example.com": {"", "no", ""},
	}

	var driver struct {
		Global        struct{ Thumbprint string }
		VirtualCenter map[string]*server
		Labels        struct {
			Categories string `gcfg:"topology-categories"`
		}
	}
	harness.Must(t, gcfg.ReadStringInto(&driver, named("vsphere-config-secret")["csi-vsphere.conf"]))
	harness.EqualJSON(t, "the CSI driver's servers", driver.VirtualCenter, want)
	harness.Equal(t, "its categories", driver.Labels.Categories, "k8s-region,site")

	var cloud struct {
		VCenter map[string]struct {
			Server, Port, Thumbprint string
			Datacenters              []string
		}
		Labels map[string]string
	}
	harness.Must(t, yaml.Unmarshal([]byte(named("cloud-config")["vsphere.conf"]), &cloud))
	got := map[string]*server{}
	for _, vc := range cloud.VCenter {
		got[vc.Server] = &server{vc.Port, vc.Datacenters[0], vc.Thumbprint}
		harness.Equal(t, "the password for "+vc.Server, named("cloud-provider-vsphere-credentials")[vc.Server+".password"], "of-cpi")
	}
	harness.EqualJSON(t, "the cloud provider's servers", got, want)
	harness.Equal(t, "its categories", cloud.Labels, map[string]string{"region": "k8s-region", "zone": "site"})
}

// It is not parallel, since zones are cluster-scoped. They are made from the manual's examples.
func TestAControlPlaneOverThreeVCentersRolls(t *testing.T) {
	w := install.New(t, installed)
	variables := install.Variables{"CONTROL_PLANE_MACHINE_COUNT": "3", "WORKER_MACHINE_COUNT": "0"}
	sites := []*vcenter.VCenter{w.VCenter}
	for n := 2; n <= 3; n++ {
		vc := w.AddVCenter(vcenter.Options{OnBoot: w.Guests.Boot})
		sites = append(sites, vc)
		variables[fmt.Sprint("VSPHERE_SERVER_", n)], variables[fmt.Sprint("VSPHERE_DATACENTER_", n)] = vc.Server(), vcenter.Datacenter
	}
	examples := parse(t, blocks(manualPages(t)["placement.md"], "yaml")[0])
	remote := parse(t, blocks(manualPages(t)["vcenters.md"], "yaml")[0])[0]
	for n, vc := range sites {
		name := fmt.Sprint("site-", n)
		for _, tag := range [][3]string{{"k8s-region", "europe", "/DC0"}, {"k8s-zone", "east", vcenter.ClusterPath}} {
			_, err := vc.AddTag(tag[0], tag[1], tag[2])
			w.Must(err)
		}
		domain := examples[0].Copy().Set("spec.topology", object.Map{"datacenter": vcenter.Datacenter, "computeCluster": vcenter.Cluster})
		zone := remote.Copy().Set("spec.server", vc.Server()).Set("spec.failureDomain", name)
		w.CreateInManagerNamespace(fixture.Secret(name, map[string]string{"username": vcenter.Username, "password": vcenter.Password, "servers": vc.Server()}))
		w.Create(fixture.Identity(name, name), domain.Set("metadata.name", name),
			zone.Set("metadata.name", name).Annotate(object.Ours+"identity", name).Annotate(object.Ours+"thumbprint", vc.Thumbprint()))
	}
	expectOneEach := func(cpus int) {
		t.Helper()
		for _, vc := range sites {
			if vms := vc.VMs(); len(vms) != 1 || vms[0].CPUs != cpus {
				t.Errorf("%s has %d VMs, want one with %d CPUs", vc.Server(), len(vms), cpus)
			}
		}
	}

	c := w.NewCluster("wide", "multi-vcenter", variables)
	c.Apply()
	c.WaitAvailable()
	expectOneEach(2)
	rollControlPlane(t, c)
	expectOneEach(4)
	c.Delete()
	for _, vc := range sites {
		harness.Equal(t, "the number of VMs left", len(vc.VMs()), 0)
	}
}
