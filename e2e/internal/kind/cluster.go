//go:build kind

package kind

// Creating and deleting the management cluster.

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"capv-rs/e2e/internal/environment/tools"
)

// A Cluster is a kind cluster of one Node. The tests get it as JSON.
type Cluster struct {
	Run
	Name string
	// Engine is docker or podman if the images are the published ones, and empty in the sandbox.
	Engine string
	// Host is the address at which Pods reach the tests, and Version that of the provider's release.
	Host, Version string
}

// NewCluster names a cluster, and does not create it.
func (r Run) NewCluster(engine string) *Cluster {
	return &Cluster{Run: r, Name: "capv-rs-" + filepath.Base(r.Dir), Engine: engine}
}

// Assembled says whether the images are assembled from packages. Only then is there one for guests.
func (c *Cluster) Assembled() bool { return c.Engine == "" }

// Kubeconfig is the path of the administrator's.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.Dir, "kubeconfig") }

// Binary is the path of the provider as its image has it.
func (c *Cluster) Binary() string { return filepath.Join(c.Dir, "capv-rs") }

func (c *Cluster) engine() string { return cmp.Or(c.Engine, "podman") }

func (c *Cluster) tool(tool tools.Tool, args ...string) error {
	path, err := tool.Path()
	if err == nil {
		_, err = tools.Run(append([]string{"KIND_EXPERIMENTAL_PROVIDER=" + c.engine(), "KUBECONFIG=" + c.Kubeconfig(), path}, args...)...)
	}
	return err
}

func (c *Cluster) kind(args ...string) error {
	return c.tool(tools.Kind, append(args, "--name="+c.Name)...)
}

func (c *Cluster) onNode(command ...string) (string, error) {
	return tools.Run(append([]string{c.engine(), "exec", c.Name + "-control-plane"}, command...)...)
}

// Create starts the cluster and gives it the managers' images.
func (c *Cluster) Create() error {
	flags, err := c.prepareNode()
	if err != nil {
		return err
	}
	if err := c.kind(append([]string{"create", "cluster", "--retain", "--wait=5m"}, flags...)...); err != nil {
		return err
	}
	if err := c.kind("load", "image-archive", c.managersArchive()); err != nil {
		return err
	}
	route, err := c.onNode("ip", "-4", "route", "show", "default")
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(route, "default via %s", &c.Host); err != nil {
		return fmt.Errorf("the Node's default route is %q: %w", route, err)
	}
	container := c.Name + "-binary"
	return runAll(
		[]string{c.engine(), "create", "--name=" + container, providerImage},
		[]string{c.engine(), "cp", container + ":/manager", c.Binary()},
		[]string{c.engine(), "rm", container},
	)
}

// prepareNode returns kind's flags for an assembled Node.
func (c *Cluster) prepareNode() ([]string, error) {
	if !c.Assembled() {
		return nil, nil
	}
	// kind would turn DNS on, and without aardvark-dns, which the package lacks, the Node could not be deleted.
	if _, err := tools.Run("podman", "network", "create", "--disable-dns", "--subnet=10.89.0.0/24", "kind"); err != nil {
		return nil, err
	}
	template, err := os.ReadFile(filepath.Join(c.Root, "e2e", "kind", "cluster.yaml"))
	if err != nil {
		return nil, err
	}
	config := filepath.Join(c.Dir, "cluster.yaml")
	text := strings.ReplaceAll(string(template), "${IMAGES}", c.KubernetesArchives())
	return []string{"--image=" + nodeImage, "--config=" + config}, os.WriteFile(config, []byte(text), 0o600)
}

// SaveLogs writes the Node's journal, the logs of its Pods and one more file to a folder.
func (c *Cluster) SaveLogs(dir, file string) error {
	journal, err := c.onNode("journalctl", "--no-pager")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err = runAll([]string{"cp", file, dir}, []string{c.engine(), "cp", c.Name + "-control-plane:/var/log/pods", dir})
	return cmp.Or(os.WriteFile(filepath.Join(dir, "journal.log"), []byte(journal), 0o644), err)
}

// Delete removes the cluster, and the provider's image from the user's engine. The sandbox needs neither.
func (c *Cluster) Delete() error {
	if c.Assembled() {
		return nil
	}
	deleteErr := c.kind("delete", "cluster")
	_, err := tools.Run(c.Engine, "rmi", providerImage)
	return cmp.Or(deleteErr, err)
}
