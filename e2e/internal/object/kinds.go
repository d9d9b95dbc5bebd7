package object

import "k8s.io/apimachinery/pkg/runtime/schema"

// The API groups and versions that the tests use.
const (
	Infrastructure = "infrastructure.cluster.x-k8s.io/v1beta2"
	ClusterAPI     = "cluster.x-k8s.io/v1beta2"
	IPAM           = "ipam.cluster.x-k8s.io/v1beta2"
)

// Well-known labels and annotations.
const (
	ClusterNameLabel  = "cluster.x-k8s.io/cluster-name"
	ControlPlaneLabel = "cluster.x-k8s.io/control-plane"
	PausedAnnotation  = "cluster.x-k8s.io/paused"
	// EraseBootstrapData set to "false" keeps the bootstrap data in a VM after its Node has joined.
	EraseBootstrapData = Ours + "erase-bootstrap-data"
	// Ours is the prefix of the provider's own labels and annotations.
	Ours = "capv-rs.infrastructure.cluster.x-k8s.io/"
)

// A Kind is a kind of object at one API version.
type Kind struct {
	APIVersion, Name string
	ClusterScoped    bool
}

var (
	Cluster           = Kind{ClusterAPI, "Cluster", false}
	Machine           = Kind{ClusterAPI, "Machine", false}
	MachineSet        = Kind{ClusterAPI, "MachineSet", false}
	MachineDeployment = Kind{ClusterAPI, "MachineDeployment", false}

	VSphereCluster         = Kind{Infrastructure, "VSphereCluster", false}
	VSphereClusterTemplate = Kind{Infrastructure, "VSphereClusterTemplate", false}
	VSphereMachine         = Kind{Infrastructure, "VSphereMachine", false}
	VSphereMachineTemplate = Kind{Infrastructure, "VSphereMachineTemplate", false}
	VSphereVM              = Kind{Infrastructure, "VSphereVM", false}
	VSphereClusterIdentity = Kind{Infrastructure, "VSphereClusterIdentity", true}
	VSphereDeploymentZone  = Kind{Infrastructure, "VSphereDeploymentZone", true}
	VSphereFailureDomain   = Kind{Infrastructure, "VSphereFailureDomain", true}

	IPAddressClaim = Kind{IPAM, "IPAddressClaim", false}
	IPAddress      = Kind{IPAM, "IPAddress", false}
	// Pool is the pool of the stand-in IPAM provider.
	Pool = Kind{"ipam.example.com/v1", "Pool", false}

	Secret    = Kind{"v1", "Secret", false}
	ConfigMap = Kind{"v1", "ConfigMap", false}
	Event     = Kind{"v1", "Event", false}
	Namespace = Kind{"v1", "Namespace", true}
	Node      = Kind{"v1", "Node", true}
	CRD       = Kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition", true}
)

// ClusterKinds are the namespaced kinds that make up a workload cluster, owners before their dependants.
var ClusterKinds = []Kind{
	Cluster, VSphereCluster, VSphereMachineTemplate, MachineDeployment, MachineSet, Machine,
	VSphereMachine, VSphereVM, Pool, IPAddressClaim, IPAddress, Secret,
}

// GVK returns the kind in the form that Kubernetes clients take.
func (k Kind) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(k.APIVersion, k.Name)
}

// At returns the same kind at another version, such as "v1beta1".
func (k Kind) At(version string) Kind {
	k.APIVersion = schema.GroupVersion{Group: k.GVK().Group, Version: version}.String()
	return k
}

// Ref returns the reference by which Cluster API names an object of this kind.
func (k Kind) Ref(name string) Map {
	return Map{"apiGroup": k.GVK().Group, "kind": k.Name, "name": name}
}

func (k Kind) String() string { return k.Name }
