package commands

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// runCommand runs one of the binary's commands, and requires the given exit status and an unchanged vCenter.
func runCommand(t *testing.T, w *harness.World, status int, input []byte, args ...string) string {
	t.Helper()
	tasks := len(w.VCenter.Tasks())
	cmd := exec.Command(harness.Local(t).Binary, args...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir()}, bytes.NewReader(input)
	out, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	if cmd.ProcessState.ExitCode() != status || strings.Contains(string(out), vcenter.Password) {
		t.Fatalf("%v: want status %d and no password, got %v:\n%s", args, status, err, out)
	}
	harness.EqualIgnoringEmpty(t, "tasks", len(w.VCenter.Tasks()), tasks)
	return string(out)
}

func withWorldFlags(w *harness.World, args ...string) []string {
	return append(args, "--kubeconfig", w.Management.KubeconfigFile, "--context", "local", "-n", w.Namespace)
}

func TestAuditShowsTheGraphAndEverythingWrongWithIt(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Create(fixture.Pool("pool", "", "192.0.2.10"))
	cluster := w.CreateCluster()
	// No bootstrap provider owns this one.
	w.Patch(object.Secret, cluster.Bootstrap.GetName(), object.Labels("clusterctl.cluster.x-k8s.io/move", ""))
	machine := cluster.ControlPlane("a", fixture.Devices(fixture.FromPools(vcenter.Network, "pool")))
	w.Run(machine)
	w.WaitBootstrapDataErased(machine.Name)
	w.Settle()
	w.StopProvider()
	name := machine.Name
	whole := runCommand(t, w, 0, nil, withWorldFlags(w, "audit")...)
	t.Log("\n" + whole)
	harness.Mentions(t, "the audit", whole, "Cluster "+w.Namespace+"/"+cluster.Name, "Secret "+cluster.Name+"-login", "VSphereVM "+name,
		"VM "+name+" ("+w.VM(name).ID+", on, 192.0.2.10)", "IPAddressClaim "+name+"-0-0", "Node "+name, "Safe to move.", "Safe to back up.",
		"took: queue ", ", join ", "size: 2 CPUs, 2048 MiB of memory", "folder: /DC0/vm\n", "pool: /DC0/host/", "datastore: /DC0/datastore/")

	w.Patch(object.VSphereVM, name, Map{"metadata": Map{"ownerReferences": nil, "finalizers": nil}})
	w.Edit(object.Secret, cluster.Name+"-login", func(o object.Object) {
		owners := o.GetOwnerReferences()
		owners[0].APIVersion = object.VSphereCluster.At("v1beta1").APIVersion
		o.SetOwnerReferences(owners)
	})
	claim := object.New(object.IPAddressClaim, "gone-0-0", Map{"spec": Map{"poolRef": object.Pool.Ref("pool")}})
	claim.SetFinalizers([]string{"vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection"})
	w.Create(claim)
	_, err := w.VCenter.CloneForeign(vcenter.Foreign{Name: "leaked", ExtraConfig: map[string]string{"capv-rs.stamp": "nobody's"}})
	w.Must(err)
	before := w.Get(object.VSphereVM, name).GetResourceVersion()
	damaged := runCommand(t, w, 1, nil, withWorldFlags(w, "audit")...)
	t.Log("\n" + damaged)
	harness.Mentions(t, "the audit", damaged, "✗ missing owner reference to VSphereMachine "+name, "✗ missing finalizer vspherevm.",
		"✗ outdated apiVersion in the owner reference to VSphereCluster", "Not safe to move", "VSphereVM "+name+" would be left behind",
		"IPAddressClaim "+name+"-0-0 would be left behind: its owner VSphereVM")

	var report struct{ Unattached []struct{ Kind, Name string } }
	w.Must(json.Unmarshal([]byte(runCommand(t, w, 1, nil, withWorldFlags(w, "audit", "-o", "json")...)), &report))
	harness.EqualIgnoringEmpty(t, "in no cluster", report.Unattached, List{Map{"Kind": "IPAddressClaim", "Name": w.Namespace + "/gone-0-0"}, Map{"Kind": "VM", "Name": "leaked"}})
	harness.EqualIgnoringEmpty(t, "the VSphereVM's version", w.Get(object.VSphereVM, name).GetResourceVersion(), before)
}

func TestCheckNamesFileLineAndFieldBeforeAnythingIsCreated(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	cluster := w.NewCluster()
	good := object.Format(cluster.Credentials, cluster.Infra, cluster.Cluster, cluster.Template("good"))
	harness.Mentions(t, "a good file", runCommand(t, w, 0, good, "check", "-f", "-"), "4 objects read: 0 errors, 0 warnings.")

	text := object.Format(cluster.Credentials, cluster.Infra,
		cluster.Template("slips", Map{"template": "ubunut", "memoryMib": 4096}, fixture.Devices(fixture.DHCP("vm network"))),
		cluster.Template("small", Map{"diskGiB": 5}),
		cluster.Template("linked", Map{"template": vcenter.SnapshotTemplate, "cloneMode": "linkedClone", "diskGiB": 50}),
		cluster.Template("grown", Map{"template": vcenter.SnapshotTemplate, "diskGiB": 60}),
		cluster.Template("refused", Map{"hardwareVersion": "19"}))
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	w.Must(os.WriteFile(file, append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), 0o600))
	at := func(part, severity, suffix, field string) string {
		line := slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.HasSuffix(line, part) }) + 1
		return fmt.Sprintf("%s:%d: %s: VSphereMachineTemplate default/%s-%s: spec.template.spec.%s: ", file, line, severity, cluster.Name, suffix, field)
	}
	out := runCommand(t, w, 1, nil, "check", "-f", file)
	t.Log("\n" + out)
	harness.Mentions(t, "the findings", out,
		at("memoryMib: 4096", "error", "slips", "memoryMib")+`is not a known field; did you mean "memoryMiB"?`,
		at("ubunut", "error", "slips", "template"), `did you mean "/DC0/vm/ubuntu"?`,
		at("vm network", "error", "slips", "network.devices[0].networkName"), `did you mean "/DC0/network/VM Network"?`,
		at("diskGiB: 5", "error", "small", "diskGiB"), at("diskGiB: 50", "warning", "linked", "diskGiB"),
		at(`hardwareVersion: "19"`, "error", "refused", "hardwareVersion"), "5 errors, 1 warning.")

	calls := w.VCenter.TotalCalls()
	harness.Mentions(t, "offline", runCommand(t, w, 1, nil, "check", "--offline", "-f", file), "2 errors, 0 warnings.")
	harness.EqualIgnoringEmpty(t, "calls when offline", w.VCenter.TotalCalls(), calls)
	harness.Mentions(t, "an empty file", runCommand(t, w, 2, []byte("---\n"), "check", "-f", "-"), "no objects")
	harness.Mentions(t, "a missing file", runCommand(t, w, 2, nil, "check", "-f", "no-such.yaml"), "cannot read no-such.yaml")

	logins := w.VCenter.Calls()["Login"]
	unpinned := object.Format(cluster.Credentials, cluster.Infra.Copy().Merge(Map{"spec": Map{"thumbprint": nil}}))
	harness.Mentions(t, "no thumbprint", runCommand(t, w, 1, unpinned, "check", "-f", "-"), "spec.thumbprint", w.VCenter.Thumbprint(), "swap to capv-rs")
	harness.EqualIgnoringEmpty(t, "passwords sent to an unverified server", w.VCenter.Calls()["Login"], logins)
	wrong := object.Format(fixture.Secret(cluster.Credentials.GetName(), map[string]string{"username": vcenter.Username, "password": "wrong"}), cluster.Infra)
	harness.Mentions(t, "a wrong password", runCommand(t, w, 1, wrong, "check", "-f", "-"), "spec.identityRef", "rejected")
}

func TestCheckSaysWhatASwapWouldChangeForTheLiveObjects(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	cluster, second := w.NewCluster(), w.NewCluster()
	w.Create(cluster, cluster.Template("good"))
	harness.Mentions(t, "a plain cluster", runCommand(t, w, 0, nil, withWorldFlags(w, "check")...), "0 errors, 0 warnings.")

	second.Infra.Set("spec.identityRef.name", cluster.Credentials.GetName())
	held := cluster.Worker("held", Map{"thumbprint": strings.Repeat("AB:", 31) + "AB"}).Infra.Annotate(object.Ours+"power-hold", "yes")
	w.Create(second.Infra, held)
	harness.Mentions(t, "no swap", runCommand(t, w, 0, nil, withWorldFlags(w, "check")...), "0 errors, 0 warnings.")
	harness.Mentions(t, "the other way", runCommand(t, w, 0, nil, withWorldFlags(w, "check", "--swap-to=capv-rs")...), "0 errors, 0 warnings.")
	var report struct {
		Findings []struct{ Severity, Object, Field string }
	}
	w.Must(json.Unmarshal([]byte(runCommand(t, w, 1, nil, withWorldFlags(w, "check", "--swap-to=capv", "-o", "json")...)), &report))
	var got []string
	for _, finding := range report.Findings {
		got = append(got, finding.Severity+" "+strings.Fields(finding.Object)[0]+" "+finding.Field)
	}
	harness.EqualIgnoringEmpty(t, "findings", got, List{
		"warning VSphereCluster spec.identityRef.name", "warning VSphereCluster spec.identityRef.name",
		"warning VSphereMachine metadata.annotations." + object.Ours + "power-hold", "warning VSphereMachine spec.thumbprint",
	})
}
