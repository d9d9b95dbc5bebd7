package environment

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment/process"
)

// This file serves management clusters whose providers something else has installed, such as clusterctl.

// Deployed returns the Component for the one Deployment of a namespace.
func (s *APIServer) Deployed(namespace string, webhook *process.Port) (*Component, error) {
	c := &Component{Namespace: namespace, WebhookPort: webhook, server: s}
	return c, c.reload()
}

func (c *Component) reload() error {
	var deployments appsv1.DeploymentList
	if err := c.server.Client.List(c.server.local.ctx, &deployments, client.InNamespace(c.Namespace)); err != nil {
		return err
	}
	if len(deployments.Items) != 1 {
		return fmt.Errorf("%s has %d Deployments, not one", c.Namespace, len(deployments.Items))
	}
	pod := deployments.Items[0].Spec.Template.Spec
	c.ServiceAccount, c.Args = pod.ServiceAccountName, pod.Containers[0].Args
	return nil
}

// AdoptManagement makes server the management cluster of its name, and starts the standby and the IPAM stand-in.
func (l *Local) AdoptManagement(server *APIServer, core *process.Process, provider *Component) (*Management, error) {
	m := &Management{APIServer: server, Core: core, provider: provider}
	if known, _ := l.managements.get(server.Name, func() (*Management, error) { return m, nil }); known != m {
		return nil, fmt.Errorf("there is a management cluster named %s already", server.Name)
	}
	return m, together(m.startStandby, m.startIPAM)
}

// RestartStandby runs the standby afresh, after the provider's Deployment and ServiceAccount have been replaced.
func (m *Management) RestartStandby() error {
	m.Standby.Kill()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: m.provider.Namespace, Name: standbyLease}}
	if err := errors.Join(m.provider.reload(), client.IgnoreNotFound(m.Client.Delete(m.local.ctx, lease))); err != nil {
		return err
	}
	return m.startStandby()
}

// RenewToken gives the next run a token of the current ServiceAccount.
func (p *LocalProvider) RenewToken() error {
	return p.component.writeKubeconfig(p.proxy.URL, p.proxy.CA, p.KubeconfigFile())
}
