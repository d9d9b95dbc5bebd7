//go:build kind

package kind

// Installing Cluster API and the provider with clusterctl.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/certmanager"
	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

// PreviousVersion is what PreviousCommit is published as. It sorts before the version that the commit calls itself.
const PreviousVersion = "v2.0.0-previous"

// WaitForProviders makes clusterctl wait for the Pods, for long enough on a busy machine.
var WaitForProviders = []string{"--wait-providers", "--wait-provider-timeout=600"}

func (c *Cluster) repositories() *install.Repositories {
	return &install.Repositories{Dir: filepath.Join(c.Dir, "clusterctl"), Edit: c.editClusterAPI, InstallCertManager: !c.Assembled()}
}

// Clusterctl runs clusterctl against the cluster and returns its standard output.
func (c *Cluster) Clusterctl(group *process.Group, variables install.Variables, args ...string) (string, error) {
	return install.Clusterctl(group, c.repositories().Config(), variables.With(install.Variables{"KUBECONFIG": c.Kubeconfig()}), args...)
}

// editClusterAPI gives its Deployments their images, and keeps them from starving on busy cores, where they would lose
// their Leases and fail their probes. The provider's manifests stay as released.
func (c *Cluster) editClusterAPI(p install.Provider, o object.Object) bool {
	if p == install.VSphere || o.GetKind() != "Deployment" {
		return false
	}
	manager := o.Items("spec.template.spec.containers")[0]
	image := assembledImage(p)
	if !c.Assembled() {
		// Write has failed by now if the version cannot be read.
		version, _ := p.Tool.Version()
		image = strings.NewReplacer("gcr.io/k8s-staging-", "registry.k8s.io/", ":main", ":"+version).Replace(manager.Str("image"))
	}
	manager.Merge(object.Map{
		"image": image, "imagePullPolicy": "IfNotPresent", "args": append(manager.Strings("args"), "--leader-elect=false"),
		"livenessProbe": nil, "readinessProbe": object.Map{"timeoutSeconds": 10, "periodSeconds": 3},
		"resources": object.Map{"requests": object.Map{"cpu": "100m"}},
	})
	return true
}

// publish writes the repositories, with this checkout's release and that of PreviousCommit.
func (c *Cluster) publish() error {
	repositories := c.repositories()
	if err := repositories.Write("IMAGE=" + providerImage); err != nil {
		return err
	}
	c.Version = repositories.Version
	previous, err := install.BuildReleaseOf(c.previousSource(), filepath.Join(c.previousSource(), "dist"), "IMAGE="+previousImage)
	if err != nil {
		return err
	}
	manifests, err := os.ReadFile(filepath.Join(previous, install.ComponentsFile))
	if err != nil {
		return err
	}
	return repositories.Publish(PreviousVersion, manifests)
}

// Install runs `clusterctl init`. The stand-ins for IPAM and cert-manager run until ctx ends, and tell report of errors.
func (c *Cluster) Install(ctx context.Context, report func(error)) error {
	access, err := environment.Connect(c.Kubeconfig())
	if err := errors.Join(err, c.publish()); err != nil {
		return err
	}
	crds := [][]byte{ipam.CRD}
	if c.Assembled() {
		crds = append(crds, install.BareCRD("cert-manager.io", "Issuer"), install.BareCRD("cert-manager.io", "Certificate"))
	}
	for _, text := range crds {
		crd, err := object.Parse(text)
		if err == nil {
			err = access.Client.Create(ctx, crd[0].Unstructured)
		}
		if err != nil {
			return fmt.Errorf("installing a stand-in's CRD: %w", err)
		}
	}
	if err := c.tool(tools.Kubectl, "wait", "crd", "--all", "--for=condition=Established", "--timeout=3m"); err != nil {
		return err
	}
	if c.Assembled() {
		go certmanager.Run(ctx, access.Client, report)
	}
	group, err := process.NewGroup()
	if err != nil {
		return err
	}
	defer group.Close()
	if _, err := c.Clusterctl(group, install.InitVariables, slices.Concat([]string{"init", "--infrastructure=vsphere"}, WaitForProviders)...); err != nil {
		return err
	}
	go func() {
		if err := ipam.Run(ctx, access.Config, environment.Scheme, logr.Discard()); err != nil && ctx.Err() == nil {
			report(fmt.Errorf("the IPAM stand-in stopped: %w", err))
		}
	}()
	return c.tool(tools.Kubectl, "create", "clusterrolebinding", "scraper", "--clusterrole=system:monitoring", "--serviceaccount=default:"+scraper)
}
