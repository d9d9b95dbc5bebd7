package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A prometheus is the address of one that scrapes a World's provider.
type prometheus string

func startPrometheus(t *testing.T, w *harness.World) prometheus {
	local, dir := harness.Local(t), t.TempDir()
	ports, err := local.Ports(1)
	w.Must(err)
	target := w.Provider.(*environment.LocalProvider).Diagnostics.Addr()
	config := writeYAML(t, dir, "prometheus.yaml", Map{"scrape_configs": List{
		Map{"job_name": "capv-rs", "scrape_interval": "1s", "static_configs": List{Map{"targets": List{target}}}},
	}})
	started, err := local.Group.Start(process.Spec{
		Path: prometheusTool(t, "prometheus"), Log: filepath.Join(local.LogDir, "prometheus.log"),
		Args: []string{"--config.file=" + config, "--storage.tsdb.path=" + dir, "--web.listen-address=" + ports[0].Addr()},
	})
	w.Must(err)
	t.Cleanup(started.Kill)
	return prometheus(ports[0].Addr())
}

// answers reports an error unless the query gives a number.
func (p prometheus) answers(query string) error {
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	for _, sample := range answer.Data.Result {
		if sample.Value[1] != "NaN" {
			return nil
		}
	}
	return fmt.Errorf("%s gives %+v", query, answer)
}

func TestPrometheusAnswersEveryQueryOfTheDashboard(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--vcenter-task-limit=1"), harness.VCenter(vcenter.Options{CloneTime: 2 * time.Second}))
	p := startPrometheus(t, w)
	await := func(query string) {
		t.Helper()
		w.Eventually("a result", func() error { return p.answers(query) })
	}
	cluster, silent, rejected := w.CreateCluster(), w.StartCluster(w.NewClusterWithoutNodes()), w.NewCluster()
	rejected.Credentials = fixture.Secret(rejected.Credentials.GetName(), map[string]string{"username": "other", "password": "a wrong one"})
	w.Create(rejected)
	w.Run(cluster.ControlPlane("first"))
	// A rate needs a sample from before the increase.
	await(`count(capv_provisioning_phase_seconds_count) == 5`)
	workers := cluster.Workers(3)
	w.CreateMachines(append(workers, cluster.Worker("typo", Map{"template": "ubunut"}), silent.ControlPlane("mute"))...)

	of := func(c *fixture.Cluster, reason string) string {
		return fmt.Sprintf(`{namespace=%q, cluster=%q, reason=%q}`, w.Namespace, c.Name, reason)
	}
	await(`capv_machines` + of(cluster, "Provisioned") + ` == 4`)
	await(`capv_machines` + of(cluster, "NotProvisioned") + ` == 1`)
	await(`capv_machines_without_node` + of(silent, "WaitingForNode") + ` == 1`)
	await(`capv_clusters` + of(cluster, "Ready") + ` == 1`)
	await(`capv_clusters` + of(rejected, "VCenterUnreachable") + ` == 1`)
	await(`capv_vcenter_calls_total{result="login_rejected"} > 0`)
	await(`capv_provisioning_phase_seconds_count{phase="join"} == 4`)
	await(`capv_provisioning_phase_seconds_sum{phase="clone"} >= 5`)
	await(`max_over_time(capv_vcenter_tasks_waiting[1h]) > 0 and capv_vcenter_tasks_waiting == 0`)
	await(`capv_vcenter_task_wait_seconds_sum > 0`)
	await(`capv_vcenter_certificate_expiry_timestamp_seconds > time()`)

	dashboard := shipped(t, "grafana-dashboard.json")
	variables := strings.NewReplacer("$__rate_interval", "1h", "$namespace", w.Namespace, "$server", ".*")
	var queries []string
	for _, panel := range dashboard.Items("panels") {
		for _, target := range panel.Items("targets") {
			queries = append(queries, strings.TrimSuffix(variables.Replace(target.Str("expr")), " or vector(0)"))
		}
	}
	labelValues := regexp.MustCompile(`label_values\((.*), (\w+)\)`)
	for _, variable := range dashboard.Items("templating.list")[1:] {
		queries = append(queries, labelValues.ReplaceAllString(variable.Str("query"), "count by ($2) ($1)"))
	}
	harness.Equal(t, "the number of queries", len(queries), 21)
	for _, query := range queries {
		await(query)
	}

	w.Delete(object.Machine, cluster.Name+"-typo")
	await(`absent(capv_machines` + of(cluster, "NotProvisioned") + `)`)
}
