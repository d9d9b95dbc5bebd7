package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/object"
)

// Kind is the Environment of a test that runs as a Pod in a cluster of one node, which hack/e2e-kind.sh has set up.
// That cluster is one of the management clusters, and its providers are Pods of the installed image. They, Cluster
// API and the test all use the node's network, so they meet the simulator and everything else of Local on loopback.
type Kind struct {
	*Local
	name    string
	cluster *Access
	// podLogs is where the kubelet keeps the output of containers.
	podLogs string
	stop    context.CancelFunc
}

var _ Environment = (*Kind)(nil)

// NewKind makes the cluster of config the management cluster of that name, and runs the IPAM stand-in for it.
func NewKind(local *Local, name string, config *rest.Config, podLogs string) (*Kind, error) {
	config = rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	user := clientapi.AuthInfo{Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}
	cluster, accessErr := newAccess(config.Host, config.CAData, user, filepath.Join(local.Group.Dir, "kind.kubeconfig"))
	crds, parseErr := object.Parse(ipam.CRD)
	if err := errors.Join(accessErr, parseErr); err != nil {
		return nil, err
	}
	// The release's own policy forbids the node's network.
	home := object.New(object.Namespace, ManagerNamespace, object.Labels("pod-security.kubernetes.io/enforce", "privileged"))
	if err := cluster.Client.Patch(local.ctx, home.Unstructured, client.Merge); err != nil {
		return nil, err
	}
	for _, crd := range crds {
		err := cluster.Client.Create(local.ctx, crd.Label("clusterctl.cluster.x-k8s.io", "").Unstructured)
		if client.IgnoreAlreadyExists(err) != nil {
			return nil, fmt.Errorf("installing %s: %w", crd, err)
		}
		if err := poll(func() error { return cluster.established(local.ctx, crd) }); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(local.ctx)
	go func() {
		if err := ipam.Run(ctx, cluster.Config, Scheme, logr.Discard()); err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "the IPAM provider stopped:", err)
		}
	}()
	return &Kind{Local: local, name: name, cluster: cluster, podLogs: podLogs, stop: stop}, nil
}

// Close ends the IPAM stand-in, and leaves the Local running.
func (k *Kind) Close() { k.stop() }

// Management implements Environment.
func (k *Kind) Management(name string) (*Access, error) {
	if name == k.name {
		return k.cluster, nil
	}
	return k.Local.Management(name)
}

// Provider implements Environment.
func (k *Kind) Provider(management, namespace string) (Provider, error) {
	if management == k.name {
		return k.newPodProvider(namespace)
	}
	return k.Local.Provider(management, namespace)
}
