// Package monitoring tests what an operator watches: the log, Events, metrics, alerts and the dashboard.
package monitoring

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

type (
	Map  = object.Map
	List = object.List
)

func TestMain(m *testing.M) { harness.Main(m) }

// shipped reads a file of config/prometheus.
func shipped(t *testing.T, name string) object.Object {
	root, err := tools.Root()
	harness.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "config", "prometheus", name))
	harness.Must(t, err)
	documents, err := object.Parse(text)
	harness.Must(t, err)
	return documents[0]
}

func prometheusTool(t *testing.T, name string) string {
	path, err := tools.Prometheus(name)
	harness.Must(t, err)
	return path
}

func writeYAML(t *testing.T, dir, name string, content any) string {
	text, err := yaml.Marshal(content)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	return filepath.Join(dir, name)
}
