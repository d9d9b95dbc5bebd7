package conformance

// The steps of a scenario. Its cluster is named "c", which stands for the unique name that the cluster has here.

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

type Map = object.Map

const shortGrace = "--missing-vm-grace-period=1s"

type step struct {
	Do, Kind, Name, Cascade, How, Owners string
	Replicas                             int
	Paused, Late                         bool
}

type player struct {
	*harness.World
	t       *testing.T
	cluster *fixture.Cluster
	backup  object.Objects
}

func newPlayer(t *testing.T) *player {
	w := harness.New(t, harness.Flags(shortGrace))
	var addresses []string
	for host := 10; host < 20; host++ {
		addresses = append(addresses, fmt.Sprintf("192.0.2.%d", host))
	}
	w.Create(fixture.Pool("pool", "192.0.2.1", addresses...))
	return &player{World: w, t: t, cluster: w.CreateCluster()}
}

func fromPool() Map { return fixture.Devices(fixture.FromPools(vcenter.Network, "pool")) }

func (p *player) take(s step) {
	name := p.cluster.Name + strings.TrimPrefix(s.Name, "c")
	switch s.Do {
	case "Add":
		p.Create(p.cluster.ControlPlane(strings.TrimPrefix(s.Name, "c-"), fromPool()))
	case "Scale":
		p.scale(s.Replicas)
	case "Delete":
		if s.Kind == object.Namespace.Name {
			// A namespace that is being deleted takes no Event.
			p.AllowForbidden(apiproxy.Match{Resource: "events"})
		}
		// The state tells whether an admission policy refused it.
		err := p.Client.Delete(p.t.Context(), p.find(s.Kind, name).Unstructured, client.PropagationPolicy(s.Cascade))
		if !apierrors.IsForbidden(err) {
			p.Must(err)
		}
	case "Pause", "Unpause":
		p.SetPaused(p.cluster.Name, s.Do == "Pause")
	case "Damage":
		p.Edit(p.kind(s.Kind), name, func(o object.Object) { p.damage(o, s.How) })
	case "Retire":
		p.Patch(object.VSphereMachine, name, object.Annotations(object.Ours+"on-delete", "retain"))
		p.Delete(object.Machine, name)
	case "Backup":
		p.backup = p.List(object.ClusterKinds...)
	case "Restore":
		p.restore(s.Owners == "Kept", s.Paused, s.Late)
	case "PowerOffVm":
		p.Must(p.VCenter.PowerOff(p.VM(name).ID))
	case "DestroyVm":
		p.Must(p.VCenter.Destroy(p.VM(name).ID))
	case "Crash":
		p.Provider.Kill()
		p.StartProvider(shortGrace)
	default:
		p.t.Fatalf("the step %q is not played on the real parts", s.Do)
	}
}

func (p *player) kind(name string) object.Kind {
	for _, kind := range object.ClusterKinds {
		if kind.Name == name {
			return kind
		}
	}
	p.t.Fatalf("a cluster has no kind %q", name)
	return object.Kind{}
}

func (p *player) find(kind, name string) object.Object {
	if kind == object.Namespace.Name {
		return p.Get(object.Namespace, p.Namespace)
	}
	return p.Get(p.kind(kind), name)
}

func (p *player) scale(replicas int) {
	template := p.cluster.Template("template", fromPool())
	// A MachineSet has the spec of a MachineDeployment, but no selector is made up for it.
	set := p.cluster.Deployment("set", template, replicas)
	set.SetKind(object.MachineSet.Name)
	labels := Map{"set": set.GetName()}
	set.Set("spec.selector.matchLabels", labels).Set("spec.template.metadata.labels", labels)
	if p.Exists(object.MachineSet, set.GetName()) {
		p.Patch(object.MachineSet, set.GetName(), Map{"spec": Map{"replicas": replicas}})
	} else {
		p.Create(template, set)
	}
}

func (p *player) damage(o object.Object, how string) {
	switch how {
	case "DropOwners":
		o.SetOwnerReferences(nil)
	case "DropFinalizers":
		o.SetFinalizers(nil)
	case "OldApiVersion":
		var owners []metav1.OwnerReference
		for _, owner := range o.GetOwnerReferences() {
			owner.APIVersion = strings.Replace(owner.APIVersion, "v1beta2", "v1beta1", 1)
			owners = append(owners, owner)
		}
		o.SetOwnerReferences(owners)
	default:
		p.t.Fatalf("there is no damage %q", how)
	}
}

// restore gives the management cluster up, and goes on in another.
func (p *player) restore(keepOwners, paused, late bool) {
	p.Provider.Kill()
	p.World = p.On("other", harness.Stopped())
	if !late {
		p.StartProvider(shortGrace)
	}
	for _, o := range p.backup {
		o.Merge(Map{"status": nil, "metadata": Map{"uid": nil, "resourceVersion": nil, "managedFields": nil}})
		if !keepOwners {
			o.SetOwnerReferences(nil)
		}
		if o.GetKind() == object.Cluster.Name {
			o.Set("spec.paused", paused)
		}
		p.Create(o)
	}
	if late {
		for _, o := range p.List(object.VSphereCluster, object.VSphereMachine, object.VSphereVM) {
			p.Until("the garbage collector", func() bool { return p.Get(p.kind(o.GetKind()), o.GetName()).Deleting() })
		}
		p.StartProvider(shortGrace)
	}
}
