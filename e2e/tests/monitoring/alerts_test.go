package monitoring

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/harness"
)

// series are promtool's: the values of each, a minute apart, for two hours.
type series map[string]string

const zero, one, rising = "0+0x120", "1+0x120", "0+1x120"

var healthy = series{
	`leader_election_master_status{}`:                                one,
	`capv_cache_synced{}`:                                            one,
	`controller_runtime_reconcile_panics_total{}`:                    zero,
	`controller_runtime_reconcile_errors_total{controller="c"}`:      zero,
	`controller_runtime_reconcile_total{controller="c"}`:             rising,
	`workqueue_depth{}`:                                              one,
	`rest_client_requests_total{code="200"}`:                         rising,
	`rest_client_requests_total{code="409"}`:                         rising,
	`capv_vcenter_calls_total{server="vc",result="success"}`:         "0+10x120",
	`capv_vcenter_calls_total{server="vc",result="login_rejected"}`:  one,
	`capv_provisioning_seconds_bucket{le="512"}`:                     rising,
	`capv_provisioning_seconds_bucket{le="2048"}`:                    rising,
	`capv_provisioning_seconds_bucket{le="+Inf"}`:                    rising,
	`capv_repairs_total{}`:                                           one,
	`capv_held_vms{}`:                                                zero,
	`capv_unknown_vms{}`:                                             zero,
	`capv_clusters{cluster="c",reason="Ready"}`:                      one,
	`capv_machines{cluster="c",reason="Provisioned"}`:                one,
	`capv_machines{cluster="c",reason="PowerHeld"}`:                  one,
	`capv_machines{cluster="c",reason="WaitingForClone"}`:            "_x110 1+0x10",
	`capv_vcenter_certificate_expiry_timestamp_seconds{server="vc"}`: "9000000+0x120",
	// A vCenter that is no longer called.
	`capv_vcenter_certificate_expiry_timestamp_seconds{server="old"}`: one,
}

// causes has, for each alert, what differs from health.
var causes = map[string]series{
	"CapvNoLeader":                  {`leader_election_master_status{}`: zero},
	"CapvCacheNotSynced":            {`capv_cache_synced{}`: zero},
	"CapvReconcilePanicked":         {`controller_runtime_reconcile_panics_total{}`: "0+0x115 1+0x4"},
	"CapvReconcileErrors":           {`controller_runtime_reconcile_errors_total{controller="c"}`: rising},
	"CapvQueueBacklog":              {`workqueue_depth{}`: "60+0x120"},
	"CapvKubernetesRequestsFailing": {`rest_client_requests_total{code="403"}`: rising},
	"CapvVCenterCallsFailing":       {`capv_vcenter_calls_total{server="vc",result="unreachable"}`: "0+20x120"},
	"CapvProvisioningSlow":          {`capv_provisioning_seconds_bucket{le="512"}`: zero},
	"CapvRepeatedRepairs":           {`capv_repairs_total{}`: rising},
	"CapvVMsHeld":                   {`capv_held_vms{}`: one},
	"CapvUnknownVMs":                {`capv_unknown_vms{}`: one},
	"CapvMachinesStuck": {
		// A task that fails again and again takes turns with the next attempt.
		`capv_machines{cluster="c",reason="TaskFailed"}`:      strings.Repeat("1 1 1 0 ", 31),
		`capv_machines{cluster="c",reason="WaitingForClone"}`: strings.Repeat("0 0 0 1 ", 31),
	},
	"CapvNodesMissing":               {`capv_machines_without_node{cluster="c",reason="WaitingForNode"}`: one},
	"CapvClusterNotReady":            {`capv_clusters{cluster="d",reason="VCenterUnreachable"}`: one},
	"CapvPasswordRejected":           {`capv_vcenter_calls_total{server="vc",result="login_rejected"}`: "_x115 1 1 2 2 2 2"},
	"CapvVCenterCertificateExpiring": {`capv_vcenter_certificate_expiry_timestamp_seconds{server="vc"}`: "1000000+0x120"},
}

func TestEachAlertFiresForItsCauseAndNoneInHealth(t *testing.T) {
	t.Parallel()
	rules := shipped(t, "alerts.yaml")
	var names []string
	for _, rule := range rules.Items("spec.groups.0.rules") {
		names = append(names, rule.Str("alert"))
	}
	harness.Equal(t, "the alerts that have a test", slices.Sorted(maps.Keys(causes)), harness.Sorted(names...))

	tests := List{ruleTest(nil, List{})}
	for name, cause := range causes {
		tests = append(tests, ruleTest(cause, List{Map{"labels": `{alertname="` + name + `"}`, "value": 1}}))
	}
	dir := t.TempDir()
	file := writeYAML(t, dir, "tests.yaml", Map{"rule_files": List{writeYAML(t, dir, "rules.yaml", rules.Get("spec"))}, "tests": tests})
	if out, err := exec.Command(prometheusTool(t, "promtool"), "test", "rules", file).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func ruleTest(cause series, firing List) Map {
	all := maps.Clone(healthy)
	maps.Copy(all, cause)
	var input List
	for name, values := range all {
		input = append(input, Map{"series": strings.Replace(name, "{", `{job="capv-rs",`, 1), "values": strings.TrimSpace(values)})
	}
	check := Map{"expr": `count by (alertname) (ALERTS{alertstate="firing"})`, "eval_time": "120m", "exp_samples": firing}
	return Map{"interval": "1m", "input_series": input, "promql_expr_test": List{check}}
}
