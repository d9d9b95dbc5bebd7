package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

// The tests in this file read a release through clusterctl, with no cluster.

type release struct {
	t      *testing.T
	folder string
	group  *process.Group
}

func newRelease(t *testing.T, settings ...string) release {
	t.Helper()
	group, err := process.NewGroup()
	harness.Must(t, err)
	t.Cleanup(group.Close)
	folder, err := install.BuildRelease(group.Dir, settings...)
	harness.Must(t, err)
	return release{t, folder, group}
}

func (r release) try(variables install.Variables, args ...string) (string, error) {
	return install.Clusterctl(r.group, filepath.Join(r.group.Dir, "clusterctl.yaml"), variables, args...)
}

func (r release) generate(variables install.Variables, args ...string) object.Objects {
	r.t.Helper()
	text, err := r.try(variables, append([]string{"generate"}, args...)...)
	harness.Must(r.t, err)
	return parse(r.t, text)
}

func parse(t *testing.T, text string) object.Objects {
	t.Helper()
	objects, err := object.Parse([]byte(text))
	harness.Must(t, err)
	return objects
}

func ofKind(objects []object.Object, kind string) object.Objects {
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.GetKind() != kind })
}

func only(t *testing.T, objects []object.Object, kind string) object.Object {
	t.Helper()
	found := ofKind(objects, kind)
	if len(found) != 1 {
		t.Fatalf("there are %d objects of kind %s, want one", len(found), kind)
	}
	return found[0]
}

// item returns the entry of a list whose field has the given value.
func item(t *testing.T, o object.Object, list, field, value string) object.Object {
	t.Helper()
	for _, entry := range o.Items(list) {
		if entry.Str(field) == value {
			return entry
		}
	}
	t.Fatalf("%s has no entry with %s %q", list, field, value)
	return object.Object{}
}

func selects(selector object.Object, path string, deployment object.Object) bool {
	set := func(value any) labels.Set {
		result := labels.Set{}
		pairs, _ := value.(object.Map)
		for key, text := range pairs {
			result[key], _ = text.(string)
		}
		return result
	}
	wanted := set(selector.Get(path))
	return len(wanted) > 0 && wanted.AsSelector().Matches(set(deployment.Get("spec.template.metadata.labels")))
}

func TestServicesPortsAndCertificatesAgree(t *testing.T) {
	t.Parallel()
	const image = "registry.example.com:5000/team/capv-rs:v9"
	r := newRelease(t, "IMAGE="+image)
	for _, namespace := range []string{"capv-system", "elsewhere"} {
		all := r.generate(install.InitVariables, "provider", "--infrastructure=vsphere", "--target-namespace="+namespace)
		deployment, service, certificate := only(t, all, "Deployment"), only(t, all, "Service"), only(t, all, "Certificate")
		manager := item(t, deployment, "spec.template.spec.containers", "name", "manager")
		harness.Equal(t, "the image", manager.Str("image"), image)
		port := func(name string) int { return item(t, manager, "ports", "name", name).Int("containerPort") }
		mounted := func(path string) string {
			volume := item(t, manager, "volumeMounts", "mountPath", path).Str("name")
			return item(t, deployment, "spec.template.spec.volumes", "name", volume).Str("secret.secretName")
		}

		// The Deployment leaves these ports and paths to the manager's defaults.
		harness.Equal(t, "the Service's target", port(service.Str("spec.ports.0.targetPort")), 9443)
		harness.Equal(t, "the readiness port", port(manager.Str("readinessProbe.httpGet.port")), 9440)
		harness.Equal(t, "the liveness port", port(manager.Str("livenessProbe.httpGet.port")), 9440)
		harness.Equal(t, "the mounted certificate", mounted("/tmp/k8s-webhook-server/serving-certs"), certificate.Str("spec.secretName"))
		harness.Equal(t, "the mounted credentials", mounted("/etc/capv"), only(t, all, "Secret").GetName())
		for _, arg := range manager.Strings("args") {
			if strings.HasPrefix(arg, "--webhook-") || strings.HasPrefix(arg, "--health-addr") || strings.HasPrefix(arg, "--credentials-file") {
				t.Errorf("%s moves a default that this test relies on", arg)
			}
		}
		for _, arg := range []string{"--diagnostics-address=:8443", "--insecure-diagnostics=false", "--require-verified-tls=true"} {
			harness.Equal(t, "having "+arg, slices.Contains(manager.Strings("args"), arg), true)
		}

		harness.Equal(t, "the Service selecting the manager", selects(service, "spec.selector", deployment), true)
		harness.Equal(t, "the Service's port", service.Int("spec.ports.0.port"), 443)
		harness.Equal(t, "the issuer", certificate.Str("spec.issuerRef.name"), only(t, all, "Issuer").GetName())
		harness.Equal(t, "the certified name", certificate.Strings("spec.dnsNames")[0], service.GetName()+"."+namespace+".svc")

		callers := 0
		for _, o := range all {
			targets := o.Items("webhooks")
			if o.GetKind() == object.CRD.Name {
				targets = []object.Object{object.New(object.CRD, "", o.Get("spec.conversion.webhook").(object.Map))}
			}
			for _, target := range targets {
				callers++
				harness.Equal(t, "the CA of "+o.String(), o.GetAnnotations()["cert-manager.io/inject-ca-from"], namespace+"/"+certificate.GetName())
				harness.Equal(t, "the Service of "+o.String(), target.Str("clientConfig.service.namespace")+"/"+target.Str("clientConfig.service.name"), namespace+"/"+service.GetName())
				harness.Equal(t, "the port of "+o.String()+" being 443", slices.Contains([]int{0, 443}, target.Int("clientConfig.service.port")), true)
			}
		}
		harness.Equal(t, "the number of conversion, mutating and validating webhooks", callers, 8+4+5)

		text, err := os.ReadFile(filepath.Join(r.folder, "monitoring.yaml"))
		harness.Must(t, err)
		monitor := only(t, parse(t, string(text)), "PodMonitor")
		harness.Equal(t, "the PodMonitor selecting the manager", selects(monitor, "spec.selector.matchLabels", deployment), true)
		harness.Equal(t, "the scraped port", port(monitor.Str("spec.podMetricsEndpoints.0.port")), 8443)
	}
}

func TestTheInstallVariablesReachTheCredentialsFileIntact(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	cases := []install.Variables{nil}
	for _, servers := range []string{"", "vc1.example.com, 192.0.2.1:8443", "[2001:db8::1]:443,https://vc/sdk", "1.10", `it's: "#1" $x`} {
		cases = append(cases, install.Variables{"VSPHERE_SERVERS": servers})
	}
	for _, variables := range cases {
		secret := only(t, r.generate(install.InitVariables.With(variables), "provider", "--infrastructure=vsphere"), "Secret")
		var file map[string]any
		harness.Must(t, yaml.UnmarshalStrict([]byte(contents(t, secret)["credentials.yaml"]), &file))
		harness.Equal(t, "the credentials file", file, map[string]any{
			"username": install.ManagerUsername, "password": install.ManagerPassword, "servers": variables["VSPHERE_SERVERS"],
		})
	}
}

func TestMoveTakesTheClusterScopedKinds(t *testing.T) {
	t.Parallel()
	for _, crd := range ofKind(newRelease(t).generate(install.InitVariables, "provider", "--infrastructure=vsphere"), object.CRD.Name) {
		_, moved := crd.GetLabels()["clusterctl.cluster.x-k8s.io/move-hierarchy"]
		harness.Equal(t, "the move label of "+crd.GetName(), moved, crd.Str("spec.scope") == "Cluster")
	}
}

func TestABadImageLeavesTheLastRelease(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	for _, image := range []string{"capv-rs:v1", "example.com/a|b", "example.com/Team/capv-rs"} {
		if _, err := install.BuildRelease(r.group.Dir, "IMAGE="+image); err == nil || !strings.Contains(err.Error(), "IMAGE is '"+image+"'") {
			t.Errorf("IMAGE=%s gave %v", image, err)
		}
	}
	_, err := os.Stat(filepath.Join(r.folder, install.ComponentsFile))
	harness.Must(t, err)
}
