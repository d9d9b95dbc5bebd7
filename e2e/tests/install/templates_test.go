package install

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/gcfg.v1"
	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

var flavors = []string{"", "node-ipam", "external-loadbalancer", "ignition", "topology"}

// required is the least that any flavour needs.
var required = install.Variables{
	"CLUSTER_NAME": "demo", "NAMESPACE": "team", "KUBERNETES_VERSION": install.KubernetesVersion,
	"CONTROL_PLANE_MACHINE_COUNT": "1", "WORKER_MACHINE_COUNT": "1", "CONTROL_PLANE_ENDPOINT_IP": "192.0.2.10",
	"VSPHERE_SERVER": "vcenter.example.com", "VSPHERE_USERNAME": "capv@vsphere.local", "VSPHERE_PASSWORD": "plain",
	"VSPHERE_CPI_USERNAME": "cpi@vsphere.local", "VSPHERE_CPI_PASSWORD": "of-cpi",
	"VSPHERE_CSI_USERNAME": "csi@vsphere.local", "VSPHERE_CSI_PASSWORD": "of-csi",
	"VSPHERE_DATACENTER": "dc", "VSPHERE_NETWORK": "net", "VSPHERE_TEMPLATE": "ubuntu",
}

var ipamVariables = install.Variables{"NODE_IPAM_POOL_NAME": "pool", "NAMESERVER": "192.0.2.53"}

func (r release) template(flavor string) string {
	return "--from=" + filepath.Join(r.folder, strings.TrimSuffix("cluster-template-"+flavor, "-")+".yaml")
}

// addons returns the objects that a ClusterResourceSet would apply from these ConfigMaps and Secrets.
func addons(t *testing.T, sources ...object.Object) (objects object.Objects) {
	t.Helper()
	for _, source := range sources {
		if strings.HasSuffix(source.GetName(), "-addons") && source.GetKind() != install.ClusterResourceSet.Name {
			for _, text := range contents(t, source) {
				objects = append(objects, parse(t, text)...)
			}
		}
	}
	return objects
}

// contents returns the values of a ConfigMap or Secret, whether it is stored or still to be sent.
func contents(t *testing.T, o object.Object) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		pairs, _ := o.Get(field).(object.Map)
		for key, value := range pairs {
			values[key] = value.(string)
			if field == "data" && o.GetKind() == object.Secret.Name {
				decoded, err := base64.StdEncoding.DecodeString(values[key])
				harness.Must(t, err)
				values[key] = string(decoded)
			}
		}
	}
	return values
}

// A login is what an add-on makes of its configuration.
type login struct{ Server, Datacenter, Thumbprint, Username, Password string }

// wantedLogin is what the variables mean for the add-on "CPI" or "CSI".
func wantedLogin(v install.Variables, addon string) login {
	server := v["VSPHERE_SERVER"]
	if !strings.Contains(server, ":") {
		server += ":443"
	}
	return login{server, v["VSPHERE_DATACENTER"], v["VSPHERE_TLS_THUMBPRINT"], v["VSPHERE_"+addon+"_USERNAME"], v["VSPHERE_"+addon+"_PASSWORD"]}
}

// logins reads the add-ons' settings in the formats that they parse. read returns a ConfigMap's or Secret's values.
func logins(t *testing.T, read func(kind object.Kind, namespace, name string) map[string]string) (cpi, csi login) {
	t.Helper()
	var cloud struct {
		Global  struct{ SecretName, SecretNamespace, Thumbprint string }
		VCenter map[string]struct {
			Server, Port string
			Datacenters  []string
		}
	}
	harness.Must(t, yaml.UnmarshalStrict([]byte(read(object.ConfigMap, "kube-system", "cloud-config")["vsphere.conf"]), &cloud))
	account := read(object.Secret, cloud.Global.SecretNamespace, cloud.Global.SecretName)
	for _, vc := range cloud.VCenter {
		cpi = login{
			net.JoinHostPort(vc.Server, cmp.Or(vc.Port, "443")), strings.Join(vc.Datacenters, ","), cloud.Global.Thumbprint,
			account[vc.Server+".username"], account[vc.Server+".password"],
		}
	}

	var driver struct {
		Global        struct{ Thumbprint string }
		VirtualCenter map[string]*struct{ Port, Datacenters, Thumbprint string }
	}
	account = read(object.Secret, "vmware-system-csi", "vsphere-config-secret")
	harness.Must(t, gcfg.ReadStringInto(&driver, account["csi-vsphere.conf"]))
	for host, vc := range driver.VirtualCenter {
		csi = login{net.JoinHostPort(host, cmp.Or(vc.Port, "443")), vc.Datacenters, vc.Thumbprint, account["username"], account["password"]}
	}
	return cpi, csi
}

func TestValuesReachEveryFlavorIntact(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	cases := map[string]install.Variables{
		"only what is required": nil,
		"empty options": {
			"VSPHERE_STORAGE_POLICY": "", "VSPHERE_FOLDER": "", "VSPHERE_TLS_THUMBPRINT": "", "VSPHERE_SSH_AUTHORIZED_KEY": "",
		},
		"empty accounts of the add-ons": {
			"VSPHERE_CPI_USERNAME": "", "VSPHERE_CPI_PASSWORD": "", "VSPHERE_CSI_USERNAME": "", "VSPHERE_CSI_PASSWORD": "",
		},
		"syntax": {
			"VSPHERE_SERVER": "192.0.2.1:8443", "VSPHERE_TLS_THUMBPRINT": "01:23:45", "VSPHERE_USERNAME": install.ManagerUsername, "VSPHERE_PASSWORD": install.ManagerPassword,
			"VSPHERE_DATACENTER": `Bob's "DC" #1`, "VSPHERE_NETWORK": "a: [b", "VSPHERE_TEMPLATE": "{it's}",
			"VSPHERE_STORAGE_POLICY": "Tier #1: fast", "VSPHERE_FOLDER": "-", "VSPHERE_DATASTORE": "*", "VSPHERE_RESOURCE_POOL": "*/Resources",
			"VSPHERE_CUSTOM_ATTRIBUTES": `Owner=Bob's #1, Note="a: b"`, "VSPHERE_CREATE_FOLDERS": "true", "VSPHERE_NO_GUEST_TOOLS": "true",
		},
		"not strings": {
			"VSPHERE_PASSWORD": "0123", "VSPHERE_CPI_PASSWORD": "0456", "VSPHERE_CSI_PASSWORD": "true",
			"VSPHERE_DATACENTER": "no", "VSPHERE_TEMPLATE": "1.10", "VSPHERE_STORAGE_POLICY": "null", "VSPHERE_FOLDER": "2024",
		},
		"syntax in the add-ons' accounts": {
			"VSPHERE_CPI_USERNAME": "cpi@vsphere.local", "VSPHERE_CPI_PASSWORD": `"c\p'i`,
			"VSPHERE_CSI_USERNAME": `vsphere.local\csi`, "VSPHERE_CSI_PASSWORD": `#c"s\i;$`,
		},
	}
	for name, variables := range cases {
		for _, flavor := range flavors {
			t.Run(name+"/"+cmp.Or(flavor, "default"), func(t *testing.T) {
				r, v := release{t, r.folder, r.group}, required.With(ipamVariables).With(variables)
				all := r.generate(v, "yaml", r.template(flavor))
				harness.Equal(t, "the cluster's account", contents(t, all[0]), map[string]string{"username": v["VSPHERE_USERNAME"], "password": v["VSPHERE_PASSWORD"]})

				var machine object.Object
				if flavor == "topology" {
					machine = item(t, only(t, all, "Cluster"), "spec.topology.variables", "name", "vsphereMachine")
				} else {
					machine = object.New(object.VSphereMachine, "", object.Map{"value": ofKind(all, "VSphereMachineTemplate")[0].Get("spec.template.spec")})
				}
				for field, variable := range map[string]string{
					"server": "SERVER", "datacenter": "DATACENTER", "template": "TEMPLATE", "network.devices.0.networkName": "NETWORK",
					"storagePolicyName": "STORAGE_POLICY", "folder": "FOLDER", "datastore": "DATASTORE", "resourcePool": "RESOURCE_POOL",
				} {
					var want any
					if value := v["VSPHERE_"+variable]; value != "" {
						want = value
					}
					harness.Equal(t, field, machine.Get("value."+field), want)
				}

				annotated := only(t, all, "Cluster").Get("spec.topology.controlPlane.metadata.annotations")
				if flavor != "topology" {
					annotated = only(t, all, "VSphereCluster").Get("metadata.annotations")
					harness.EqualJSON(t, "create-folders", annotated.(object.Map)[object.Ours+"create-folders"], cmp.Or(v["VSPHERE_CREATE_FOLDERS"], "false"))
				}
				harness.EqualJSON(t, "no-guest-tools", annotated.(object.Map)[object.Ours+"no-guest-tools"], cmp.Or(v["VSPHERE_NO_GUEST_TOOLS"], "false"))
				harness.EqualJSON(t, "custom-attributes", annotated.(object.Map)[object.Ours+"custom-attributes"], v["VSPHERE_CUSTOM_ATTRIBUTES"])

				// A linked clone would ignore the size, and the provider would warn of that on every machine.
				harness.EqualJSON(t, "diskGiB and cloneMode", object.List{machine.Get("value.diskGiB"), machine.Get("value.cloneMode")}, object.List{25, nil})

				applied := addons(t, all...)
				for _, o := range applied {
					if strings.Contains(fmt.Sprint(contents(t, o)), v["VSPHERE_PASSWORD"]) {
						t.Errorf("%s takes the cluster's own password into the workload cluster", o)
					}
				}
				cpi, csi := logins(t, func(kind object.Kind, namespace, name string) map[string]string {
					for _, o := range ofKind(applied, kind.Name) {
						if o.GetNamespace() == namespace && o.GetName() == name {
							return contents(t, o)
						}
					}
					return nil
				})
				harness.Equal(t, "the cloud provider's login", cpi, wantedLogin(v, "CPI"))
				harness.Equal(t, "the CSI driver's login", csi, wantedLogin(v, "CSI"))
			})
		}
	}
}

func TestEveryFlavorWaitsWithoutLimitToDeleteANode(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	cluster := r.generate(required, "yaml", r.template(""))
	class := only(t, r.generate(required, "yaml", "--from="+filepath.Join(r.folder, "clusterclass-vsphere.yaml")), "ClusterClass")
	for path, o := range map[string]object.Object{
		"spec.machineTemplate.spec":         only(t, cluster, "KubeadmControlPlane"),
		"spec.template.spec":                only(t, cluster, "MachineDeployment"),
		"spec.controlPlane":                 class,
		"spec.workers.machineDeployments.0": class,
	} {
		harness.EqualJSON(t, path+" of "+o.String(), o.Get(path+".deletion"), object.Map{"nodeDeletionTimeoutSeconds": 0})
	}
}

// The probe is run as a kubelet would run it, in a folder that stands for the mounted Secret.
func TestTheCSIControllerFailsItsProbeWhenItsSecretChanges(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	named := func(v install.Variables, name string) object.Object {
		all := addons(t, r.generate(v, "yaml", r.template(""))...)
		return all[slices.IndexFunc(all, func(o object.Object) bool {
			return o.GetName() == name && (o.GetKind() == "Deployment" || o.GetKind() == "Secret")
		})]
	}
	container := named(required, "vsphere-csi-controller").Items("spec.template.spec.containers")[0]
	atStart := contents(t, named(required, "vsphere-config-secret"))
	for _, changed := range []string{"VSPHERE_TEMPLATE", "VSPHERE_CSI_USERNAME", "VSPHERE_CSI_PASSWORD", "VSPHERE_TLS_THUMBPRINT"} {
		mounted := t.TempDir()
		for key, value := range contents(t, named(required.With(install.Variables{changed: "AB:CD"}), "vsphere-config-secret")) {
			harness.Must(t, os.WriteFile(filepath.Join(mounted, key), []byte(value), 0o600))
		}
		probe := exec.Command("sh", "-c", strings.Replace(container.Str("livenessProbe.exec.command.2"), "/etc/cloud", mounted, 1))
		for _, variable := range container.Items("env") {
			probe.Env = append(probe.Env, variable.Str("name")+"="+atStart[variable.Str("valueFrom.secretKeyRef.key")])
		}
		harness.Equal(t, "whether the probe passes with another "+changed, probe.Run() == nil, changed == "VSPHERE_TEMPLATE")
	}
}

func TestAMissingVariableIsNamed(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	expectNamed := func(flavor, name string) {
		lacking := required.With(ipamVariables)
		delete(lacking, name)
		if _, err := r.try(lacking, "generate", "yaml", r.template(flavor)); err == nil || !strings.Contains(err.Error(), "["+name+"]") {
			t.Errorf("the flavour %q without %s: %v", flavor, name, err)
		}
	}
	for name := range required {
		expectNamed("", name)
	}
	for _, flavor := range flavors[1:] {
		for _, name := range []string{"VSPHERE_CPI_USERNAME", "VSPHERE_CPI_PASSWORD", "VSPHERE_CSI_USERNAME", "VSPHERE_CSI_PASSWORD"} {
			expectNamed(flavor, name)
		}
	}
}
