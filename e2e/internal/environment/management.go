package environment

import (
	"fmt"
	"os"

	"github.com/go-logr/logr/funcr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/ipam"
)

// standbyLease is not the provider's usual Lease, which stays free for tests of leader election.
const standbyLease = "webhook-standby"

const skipMigration = "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields"

// A Management is a local management cluster.
type Management struct {
	*APIServer
	// Core is Cluster API's core controller. Standby is a provider that serves the webhooks and never leads, so
	// that objects can be edited while the provider of a test is down.
	Core, Standby *process.Process

	provider *Component
}

// Management implements Environment.
func (l *Local) Management(name string) (*Access, error) {
	cluster, err := l.ManagementCluster(name)
	if err != nil {
		return nil, err
	}
	return cluster.Access, nil
}

// ManagementCluster returns the processes behind Management.
func (l *Local) ManagementCluster(name string) (*Management, error) {
	return l.managements.get(name, func() (*Management, error) { return l.startManagement(name) })
}

func (l *Local) startManagement(name string) (*Management, error) {
	m := &Management{}
	var coreManifests, ourManifests []byte
	err := together(
		func() (err error) { m.APIServer, err = l.StartAPIServer(name); return },
		func() (err error) { coreManifests, err = tools.Core.Manifests(); return },
		func() (err error) { ourManifests, err = l.manifests(); return },
	)
	if err != nil {
		return nil, err
	}

	// Core would otherwise wait a second between two passes over an object, which only makes tests slow.
	variables := map[string]string{"CLUSTER_TOPOLOGY": "true", "EXP_RECONCILER_RATE_LIMITING": "false"}
	var core *Component
	err = together(
		func() (err error) { core, err = m.Install(coreManifests, variables); return },
		func() (err error) { m.provider, err = m.Install(ourManifests, nil); return },
		func() (err error) { _, err = m.Install(ipam.CRD, nil); return },
	)
	if err != nil {
		return nil, err
	}
	if _, err := m.StartControllerManager(); err != nil {
		return nil, err
	}
	if err := m.AwaitRoles(); err != nil {
		return nil, err
	}
	return m, together(func() error { return m.startCore(core) }, m.startStandby, m.startIPAM)
}

func (m *Management) startCore(core *Component) error {
	path, err := tools.Core.Path()
	if err != nil {
		return err
	}
	m.Core, err = core.Run(path, "cluster-api", skipMigration)
	return err
}

func (m *Management) startStandby() error {
	const year = 365 * 24 * 3600
	now := metav1.NowMicro()
	err := m.Client.Create(m.local.ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.provider.Namespace, Name: standbyLease},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("e2e"), LeaseDurationSeconds: new(int32(year)), AcquireTime: &now, RenewTime: &now},
	})
	if err != nil {
		return err
	}
	m.Standby, err = m.provider.Run(m.local.Binary, "provider-standby",
		"--leader-elect=true", "--leader-election-id="+standbyLease, "--namespace="+m.provider.Namespace, "--credentials-file="+os.DevNull)
	return err
}

func (m *Management) startIPAM() error {
	file, err := os.Create(m.local.logFile(m.Name + "/ipam"))
	if err != nil {
		return err
	}
	log := funcr.New(func(prefix, args string) { fmt.Fprintln(file, prefix, args) }, funcr.Options{LogTimestamp: true})
	go func() {
		defer file.Close()
		if err := ipam.Run(m.local.ctx, m.Config, Scheme, log); err != nil && m.local.ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "the IPAM provider stopped:", err)
		}
	}()
	return nil
}
