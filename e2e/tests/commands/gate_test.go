package commands

// `check` as the gate of a repository.

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// findings runs `check -o json`, and returns the code, name and field of each finding.
func findings(t *testing.T, w *harness.World, status int, input []byte, args ...string) (found []string) {
	t.Helper()
	var report struct {
		Findings []struct{ Code, Name, Field string }
	}
	out := runCommand(t, w, status, input, append([]string{"check", "-o", "json"}, args...)...)
	w.Must(json.NewDecoder(strings.NewReader(out)).Decode(&report))
	for _, finding := range report.Findings {
		found = append(found, strings.TrimSpace(finding.Code+" "+finding.Name+" "+finding.Field))
	}
	return found
}

func TestCheckFindsWhatAdmissionLetsThrough(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	cluster := w.NewCluster()
	endless := cluster.Infra.Copy().Merge(Map{"spec": Map{"controlPlaneEndpoint": nil}})
	w.Create(cluster, cluster.Template("edited"), cluster.Template("good"), fixture.Pool("pool", "", "192.0.2.10"))
	tag, err := w.VCenter.AddTag("env", "prod")
	w.Must(err)
	good := cluster.Template("pooled", Map{"tagIDs": List{tag}}, fixture.Devices(fixture.FromPools(vcenter.Network, "pool")))
	annotated := cluster.Deployment("annotated", good, 1).Set("spec.template.metadata.annotations", Map{
		object.Ours + "tags": "env/prod", object.Ours + "on-delete": "retain",
	})
	live, base := withWorldFlags(w, "-f", "-"), cluster.Template("good")
	harness.Equal(t, "a healthy cluster", findings(t, w, 0, object.Format(base, good, annotated), live...), nil)

	expect := func(o object.Object, code, field string) {
		t.Helper()
		harness.Equal(t, "the findings", findings(t, w, 1, object.Format(o), live...), []string{code + " " + o.GetName() + " " + field})
	}
	const spec, annotations = "spec.template.spec.", "spec.template.metadata.annotations"
	expect(cluster.Template("edited", Map{"numCPUs": 4}), "immutable", "spec.template.spec")
	expect(cluster.Template("a", fixture.Devices(Map{"networkName": vcenter.Network})), "no-address", spec+"network.devices[0]")
	expect(cluster.Template("b", fixture.Devices(fixture.FromPools(vcenter.Network, "poll"))), "missing-object", spec+"network.devices[0].addressesFromPools[0].name")
	expect(cluster.Template("c", Map{"tagIDs": List{"urn:vmomi:InventoryServiceTag:0:GLOBAL"}}), "not-in-vcenter", spec+"tagIDs[0]")
	expect(cluster.Template("d", Map{"numCPUs": 6, "numCoresPerSocket": 4}), "invalid-value", spec+"numCoresPerSocket")
	expect(cluster.Template("e", Map{"hardwareVersion": "vmx-10"}), "invalid-value", spec+"hardwareVersion")
	expect(cluster.Deployment("f", base, 1).Set(spec+"failureDomain", "east"), "missing-object", spec+"failureDomain")
	expect(cluster.Deployment("g", cluster.Template("absent"), 1), "missing-object", spec+"infrastructureRef.name")
	expect(cluster.Template("h").Annotate(object.Ours+"ondelete", "retain"), "unknown-annotation", "metadata.annotations."+object.Ours+"ondelete")
	expect(cluster.Deployment("i", base, 1).Set(annotations, Map{object.Ours + "tags": "env/prud"}), "not-in-vcenter", annotations+"."+object.Ours+"tags")
	expect(endless, "no-endpoint", "spec.controlPlaneEndpoint")
}

func TestCheckReadsARepositoryAndSaysWhatItCouldNot(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	cluster, dir := w.NewCluster(), t.TempDir()
	write := func(name string, text []byte) string {
		w.Must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		w.Must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	encrypted := fixture.Secret(cluster.Credentials.GetName(), map[string]string{
		"username": "ENC[AES256_GCM,data:AA==,type:str]", "password": "ENC[AES256_GCM,data:AQ==,type:str]",
	}).Set("sops", Map{"version": "3.9.0"})
	files := []string{write("a.yaml", object.Format(cluster.Infra)), write("b.yaml", object.Format(encrypted))}
	write(".github/workflow.yaml", []byte("on: push"))
	harness.Equal(t, "an encrypted login", findings(t, w, 0, nil, append([]string{"-f"}, files...)...),
		[]string{"not-checked", "not-checked " + cluster.Name + " spec", "not-checked " + encrypted.GetName()})
	harness.Equal(t, "the logins", w.VCenter.Calls()["Login"], 0)
	harness.Mentions(t, "a restore", runCommand(t, w, 2, nil, withWorldFlags(w, "restore", "-f", files[1])...), "b.yaml", "SOPS")

	// The management cluster has the Secret as it was decrypted.
	w.Create(cluster.Credentials)
	deep := write("teams/red/pool.yml", object.Format(cluster.Template("deep", Map{"template": "nowhere"})))
	harness.Mentions(t, "a subfolder", runCommand(t, w, 1, nil, withWorldFlags(w, "check", "-f", dir)...), deep+":", "3 objects read: 1 error,")

	ports, err := harness.Local(t).Ports(1)
	w.Must(err)
	dead := object.Format(cluster.Infra.Copy().Set("spec.server", ports[0].Addr()))
	harness.Equal(t, "a dead vCenter", findings(t, w, 2, dead, withWorldFlags(w, "-f", "-")...), []string{"unreachable " + cluster.Name + " spec.server"})
}

func TestBashCompletesCommandsAndFlags(t *testing.T) {
	t.Parallel()
	const script = `source <("$0" completion bash); COMP_WORDS=(capv-rs check --sw); COMP_CWORD=2
		"$(complete -p capv-rs | grep -o '_capv[^ ]*')" capv-rs --sw check; echo "${COMPREPLY[@]}"`
	out, err := exec.Command("bash", "-c", script, harness.Local(t).Binary).CombinedOutput()
	harness.Must(t, err)
	harness.Equal(t, "the completion", string(out), "--swap-to\n")
}
