package conformance

// The state of the world as lines of text, in the words of docs/simulation.md.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

var ourFinalizers = map[string]string{
	"VSphereCluster": "vspherecluster.infrastructure.cluster.x-k8s.io",
	"VSphereMachine": "vspheremachine.infrastructure.cluster.x-k8s.io",
	"VSphereVM":      "vspherevm.infrastructure.cluster.x-k8s.io",
	"IPAddressClaim": "vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection",
	"Secret":         "vspherecluster/infrastructure.cluster.x-k8s.io",
}

var randomSuffix = regexp.MustCompile(`^c-set-.*`)

// requireState waits for the state, and requires that it is not a passing one.
func (p *player) requireState(stage int, want []string) {
	p.t.Helper()
	check := func() error {
		got, err := p.state()
		if err != nil {
			return err
		}
		return harness.Expect(slices.Equal(got, want), "the state is\n- %s", strings.Join(got, "\n- "))
	}
	p.Eventually(fmt.Sprint("the state of stage ", stage), check)
	p.Settle()
	p.Must(check())
}

func (p *player) state() (lines []string, err error) {
	objects, err := p.TryList(object.Cluster, object.MachineSet, object.Machine, object.VSphereCluster, object.VSphereMachine,
		object.VSphereVM, object.IPAddressClaim, object.IPAddress, object.Secret)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o.GetKind() != object.Secret.Name || o.GetName() == p.cluster.Credentials.GetName() {
			lines = append(lines, p.describe(o))
		}
	}
	var nodes corev1.NodeList
	if err := p.Workload(harness.SharedWorkload).Client.List(p.t.Context(), &nodes); err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		if strings.HasPrefix(node.Name, p.cluster.Name+"-") {
			lines = append(lines, "Node "+p.plain(node.Name))
		}
	}
	for _, vm := range p.VCenter.VMs() {
		address := "off"
		if vm.Power == "poweredOn" {
			address = strings.Join(slices.DeleteFunc(vm.NICs[0].Addresses, func(it string) bool { return strings.Contains(it, ":") }), " ")
		}
		lines = append(lines, fmt.Sprintf("VM %s %s", p.plain(vm.Name), address))
	}
	slices.Sort(lines)
	return lines, nil
}

func (p *player) describe(o object.Object) string {
	kind := o.GetKind()
	words := []string{kind, p.plain(o.GetName())}
	add := func(applies bool, word string) {
		if applies && word != "" {
			words = append(words, word)
		}
	}
	for _, owner := range o.GetOwnerReferences() {
		old := strings.HasSuffix(owner.APIVersion, "v1beta1")
		add(!old, "of-"+owner.Kind)
		add(old, "of-"+owner.Kind+"(old)")
	}
	finalizer, ours := ourFinalizers[kind]
	add(ours && !slices.Contains(o.GetFinalizers(), finalizer), "unprotected")
	add(o.Deleting(), "deleting")
	if kind == object.Machine.Name {
		// It also prompts core to look for a Node that came late.
		p.Running(o)
		add(o.Str("status.nodeRef.name") != "", "joined")
	}
	add(kind == object.IPAddress.Name, o.Str("spec.address"))
	add(ours && o.Is("Paused"), "paused")
	add(kind == object.VSphereMachine.Name, o.Condition(object.VMProvisioned).Reason)
	return strings.Join(words, " ")
}

// plain is a name as the scenarios write it.
func (p *player) plain(name string) string {
	return randomSuffix.ReplaceAllString("c"+strings.TrimPrefix(name, p.cluster.Name), "c-set-*")
}
