package environment

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/drone/envsubst/v2"
	rbacv1 "k8s.io/api/rbac/v1"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/object"
)

// A Component is a provider whose manifests are in a cluster, and whose Deployment is played by a local process.
type Component struct {
	// Namespace, ServiceAccount and Args are those of the Deployment.
	Namespace, ServiceAccount string
	Args                      []string
	// WebhookPort is where the cluster sends the provider's admission and conversion requests.
	WebhookPort *process.Port
	server      *APIServer
}

// Install creates the objects of a provider's manifests, with their variables filled in as clusterctl does it.
func (s *APIServer) Install(manifests []byte, variables map[string]string) (*Component, error) {
	text, err := envsubst.Eval(string(manifests), func(name string) string { return variables[name] })
	if err != nil {
		return nil, fmt.Errorf("filling in variables: %w", err)
	}
	objects, err := object.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	ports, err := s.local.Ports(1)
	if err != nil {
		return nil, err
	}
	c := &Component{WebhookPort: ports[0], server: s}
	for _, o := range objects {
		if o.GroupVersionKind().Group == "cert-manager.io" {
			continue
		}
		if o.GetKind() == "Deployment" {
			c.Namespace, c.ServiceAccount = o.GetNamespace(), o.Str("spec.template.spec.serviceAccountName")
			c.Args = o.Strings("spec.template.spec.containers.0.args")
		}
		s.local.RouteWebhooks(o, c.WebhookPort)
		// The label is how clusterctl and the resilience checks find a provider's kinds.
		if err := s.Client.Create(s.local.ctx, o.Label("clusterctl.cluster.x-k8s.io", "").Unstructured); err != nil {
			return nil, fmt.Errorf("installing %s: %w", o, err)
		}
	}
	for _, o := range objects {
		if o.GetKind() == object.CRD.Name {
			if err := s.Process.Await(func() error { return s.established(s.local.ctx, o) }); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// RouteWebhooks points the webhooks of a CRD or webhook configuration at a local port instead of a Service, and
// says whether there were any.
func (l *Local) RouteWebhooks(o object.Object, port *process.Port) (routed bool) {
	for _, hook := range append(o.Items("webhooks"), o) {
		for _, path := range []string{"clientConfig", "spec.conversion.webhook.clientConfig"} {
			if hook.Get(path+".service") != nil {
				url := "https://" + port.Addr() + hook.Str(path+".service.path")
				hook.Set(path, object.Map{"url": url, "caBundle": base64.StdEncoding.EncodeToString(l.CA.Cert)})
				routed = true
			}
		}
	}
	return routed
}

func (a *Access) established(ctx context.Context, crd object.Object) error {
	if crd.Is("Established") {
		return nil
	}
	err := a.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd.Unstructured)
	if err == nil && !crd.Is("Established") {
		err = fmt.Errorf("%s is not established: %v", crd, crd.Conditions())
	}
	return err
}

// AwaitRoles waits until the controller manager has filled in the aggregated ClusterRoles of the providers.
func (s *APIServer) AwaitRoles() error {
	return s.Process.Await(func() error {
		var roles rbacv1.ClusterRoleList
		err := s.Client.List(s.local.ctx, &roles, client.HasLabels{"cluster.x-k8s.io/provider"})
		if slices.ContainsFunc(roles.Items, func(role rbacv1.ClusterRole) bool { return role.AggregationRule != nil && len(role.Rules) == 0 }) {
			return errors.New("an aggregated ClusterRole has no rules")
		}
		return err
	})
}

// Run starts the component's manager under its ServiceAccount and waits until it is ready. The flags replace the
// Deployment's of the same names.
func (c *Component) Run(binary, name string, flags ...string) (*process.Process, error) {
	l := c.server.local
	ports, err := l.Ports(2)
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(l.Group.Dir, c.server.Name+"-"+name+".kubeconfig")
	if err := c.writeKubeconfig(c.server.Config.Host, l.CA.Cert, kubeconfig); err != nil {
		return nil, err
	}
	spec := c.spec(binary, kubeconfig, c.WebhookPort, ports[0], ports[1], flags)
	spec.Log = l.logFile(c.server.Name + "/" + name)
	manager, err := l.Group.Start(spec)
	if err != nil {
		return nil, err
	}
	return manager, manager.Await(answers(plainHTTP, "http://"+ports[0].Addr()+"/readyz"))
}

func (c *Component) writeKubeconfig(server string, ca []byte, file string) error {
	token, err := c.server.Token(c.Namespace, c.ServiceAccount)
	if err == nil {
		_, err = writeKubeconfig(server, ca, clientapi.AuthInfo{Token: token}, file)
	}
	return err
}

func (c *Component) spec(binary, kubeconfig string, webhook, health, metrics *process.Port, flags []string) process.Spec {
	args := override(c.Args, []string{
		"--kubeconfig=" + kubeconfig, "--leader-elect=false",
		"--webhook-port=" + webhook.String(), "--webhook-cert-dir=" + c.server.local.certDir,
		"--health-addr=" + health.Addr(), "--diagnostics-address=" + metrics.Addr(), "--insecure-diagnostics=true",
	})
	return process.Spec{Path: binary, Args: override(args, flags), Env: []string{"POD_NAMESPACE=" + c.Namespace}}
}
