package manager

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/pki"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// Not parallel, because it takes the usual Lease.
func TestTheArgumentsOfCAPVsDeploymentsAreAccepted(t *testing.T) {
	common := []string{"--leader-elect", "--insecure-diagnostics=false", "--v=4"}
	for release, c := range map[string]struct{ flags, unused []string }{
		"v1.16": {
			[]string{
				"--feature-gates=MultiNetworks=false,NodeAntiAffinity=false,NamespaceScopedZones=false,NodeAutoPlacement=false,PriorityQueue=true,ReconcilerRateLimiting=true",
				"--vm-operator-api-version=v1alpha5",
			},
			[]string{"--vm-operator-api-version", "MultiNetworks", "NamespaceScopedZones", "NodeAutoPlacement", "PriorityQueue", "ReconcilerRateLimiting"},
		},
		"v1.17": {
			[]string{"--feature-gates=PriorityQueue=true,ReconcilerRateLimiting=true,NodeAntiAffinity=false"},
			[]string{"PriorityQueue", "ReconcilerRateLimiting"},
		},
	} {
		t.Run(release, func(t *testing.T) {
			w := harness.New(t, harness.Flags(slices.Concat(common, c.flags)...))
			w.Until("CAPV's Lease to be held", func() bool { return holder(w, "capv-controller-manager-runtime") != "" })
			w.StopProvider()
			var named []string
			for _, match := range regexp.MustCompile(`(\S+) has no effect`).FindAllStringSubmatch(w.Provider.Log(), -1) {
				named = append(named, match[1])
			}
			slices.Sort(named)
			harness.EqualJSON(t, "what the log calls unused", named, c.unused)
		})
	}
}

func TestReadinessWaitsForTheCRDsAndNotForCaches(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	discovery := apiproxy.Match{Where: func(c apiproxy.Call) bool { return c.Resource == "" }}
	installCRDs := w.API.Inject(apiproxy.Fault{Match: discovery, Status: http.StatusNotFound})
	w.API.Inject(apiproxy.Fault{Hold: make(chan struct{}), Match: apiproxy.Match{Where: func(c apiproxy.Call) bool { return c.Resource != "" }}})
	w.StartProvider()
	waitLog(w, "waiting for CRDs")
	request{url: "http://" + provider(w).Health.Addr() + "/readyz"}.expect(t, http.StatusServiceUnavailable, "v1beta2")
	conversion(t, w).expect(t, http.StatusOK, "Success")
	harness.EqualJSON(t, "the calls without CRDs", work(w).Counts(), Map{})

	installCRDs()
	w.Until("the work to start", func() bool { return len(work(w)) > 0 })
	expectProbes(t, w)
	// Calls that hang must not keep it from ending cleanly.
	w.StopProvider()
}

// A Service leads to a Pod for a moment after the kubelet has told that to stop.
func TestAPodStillAnswersWebhookCallsAfterItsWorkHasEnded(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	provider(w).Env = []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}
	w.StartProvider()
	review, client := conversion(t, w), http.Client{Transport: &http.Transport{TLSClientConfig: trusting(t)}}
	endsConnection := func() bool {
		reply, err := client.Post(review.url, "application/json", strings.NewReader(review.body))
		harness.Must(t, err)
		defer reply.Body.Close()
		harness.Equal(t, "the status", reply.StatusCode, http.StatusOK)
		return reply.Close
	}
	harness.Equal(t, "whether a running manager ends the connection", endsConnection(), false)

	stopped := make(chan error)
	go func() { stopped <- w.Provider.Stop() }()
	waitLog(w, "shutting down")
	harness.Equal(t, "whether a stopping manager ends the connection", endsConnection(), true)
	review.expect(t, http.StatusOK, "Success")
	harness.Must(t, <-stopped)
}

func TestMetricsNeedATokenThatRBACAllows(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--insecure-diagnostics=false", "--v=10"))
	cluster, err := harness.Local(t).ManagementCluster(harness.SharedManagement)
	harness.Must(t, err)
	tokens := map[string]string{}
	for _, name := range []string{"scraper", "stranger", "latecomer"} {
		w.Create(object.New(object.Kind{APIVersion: "v1", Name: "ServiceAccount"}, name, nil))
		tokens[name], err = cluster.Token(w.Namespace, name)
		harness.Must(t, err)
	}
	rbac := func(kind string, fields Map) object.Object {
		return object.New(object.Kind{APIVersion: "rbac.authorization.k8s.io/v1", Name: kind, ClusterScoped: true}, w.Namespace, fields)
	}
	w.Create(
		rbac("ClusterRole", Map{"rules": List{Map{"nonResourceURLs": List{"/metrics"}, "verbs": List{"get"}}}}),
		rbac("ClusterRoleBinding", Map{
			"roleRef":  Map{"kind": "ClusterRole", "name": w.Namespace},
			"subjects": List{Map{"kind": "ServiceAccount", "namespace": w.Namespace, "name": "scraper"}},
		}),
	)
	base, selfSigned := "https://"+provider(w).Diagnostics.Addr(), &tls.Config{InsecureSkipVerify: true}
	scrape := func(token string) request { return request{url: base + "/metrics", token: token, tls: selfSigned} }

	scrape("").expect(t, http.StatusUnauthorized, "token")
	scrape("not-a-token").expect(t, http.StatusUnauthorized, "token")
	scrape(tokens["stranger"]).expect(t, http.StatusForbidden, ":stranger may not get")
	w.Until("the role to apply", func() bool { return scrape(tokens["scraper"]).send(t).status == http.StatusOK })
	request{method: http.MethodPut, url: base + "/debug/flags/v", body: "4", token: tokens["scraper"], tls: selfSigned}.expect(t, http.StatusForbidden, "may not put")

	w.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Resource: "tokenreviews"}, Status: http.StatusInternalServerError})
	scrape(tokens["scraper"]).expect(t, http.StatusOK, "process_cpu_seconds_total")
	scrape(tokens["latecomer"]).expect(t, http.StatusServiceUnavailable, "cannot be reviewed")
	w.StopProvider()
	for name, token := range tokens {
		if strings.Contains(w.Provider.Log(), token) {
			t.Errorf("the log shows the token of %s", name)
		}
	}
}

func TestMetricsParseAndAreInTheManual(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.StartProvider(patient(w)...)
	waitLeading(w)
	// Most metrics appear with their first sample.
	w.Run(w.CreateCluster().ControlPlane("0"))
	conversion(t, w).expect(t, http.StatusOK, "Success")
	got := request{url: "http://" + provider(w).Diagnostics.Addr() + "/metrics"}.send(t)
	if !strings.HasPrefix(got.media, expfmt.OpenMetricsType) || !strings.HasSuffix(got.body, "# EOF\n") {
		t.Errorf("this is not OpenMetrics: %s\n%s", got.media, got.body)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(got.body))
	harness.Must(t, err)
	root, err := tools.Root()
	harness.Must(t, err)
	manual, err := os.ReadFile(filepath.Join(root, "docs", "metrics.md"))
	harness.Must(t, err)
	for name := range families {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
	metrics := environment.Metrics(got.body)
	harness.EqualJSON(t, "conversions", metrics.Sum("controller_runtime_webhook_requests_total", `webhook="/convert"`, `code="200"`), 1)
	harness.EqualJSON(t, "timed reviews", metrics.Sum("controller_runtime_webhook_latency_seconds_count"), 1)
	for _, name := range []string{"certwatcher_read_certificate_total", "process_start_time_seconds", "process_resident_memory_bytes"} {
		if metrics.Sum(name) <= 0 {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestTheCertificateFollowsASecretVolume(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	issue := func(name string) pki.Pair {
		pair, err := harness.Local(t).CA.Server(name)
		harness.Must(t, err)
		return pair
	}
	// The kubelet writes a new folder and renames a link over ..data.
	mount := func(folder string, pair pki.Pair) {
		harness.Must(t, pair.Write(filepath.Join(dir, folder)))
		harness.Must(t, os.Symlink(folder, filepath.Join(dir, "..next")))
		harness.Must(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	}
	first, second := issue("first"), issue("second")
	mount("1", first)
	for _, name := range []string{"tls.crt", "tls.key"} {
		harness.Must(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
	w := harness.New(t, harness.Flags("--webhook-cert-dir="+dir, "--tls-min-version=VersionTLS13"))
	served := func() string {
		connection, err := tls.Dial("tcp", provider(w).Webhook.Addr(), trusting(t))
		harness.Must(t, err)
		defer connection.Close()
		return connection.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	harness.EqualJSON(t, "the certificate at the start", served(), "first")

	mount("2", pki.Pair{Cert: second.Cert, Key: first.Key})
	w.Until("the mismatch to be counted", func() bool { return w.Metric("certwatcher_read_certificate_errors_total") > 0 })
	harness.EqualJSON(t, "the certificate after a mismatch", served(), "first")

	mount("3", second)
	w.Until("the new certificate", func() bool { return served() == "second" })

	old := trusting(t)
	old.MaxVersion = tls.VersionTLS12
	if _, err := tls.Dial("tcp", provider(w).Webhook.Addr(), old); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("TLS 1.2 was not refused: %v", err)
	}
}

func TestABadReviewIsRefusedAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	bad := conversion(t, w)
	bad.url = strings.Replace(bad.url, "convert", "validate-infrastructure-cluster-x-k8s-io-v1beta2-vspherevm", 1)
	bad.body = strings.Repeat(" ", 8<<20)
	bad.expect(t, http.StatusRequestEntityTooLarge, "larger than 7 MiB")
	bad.body = `{"request": {"uid": "1", "object": {"spec": ` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + "}}}"
	bad.expect(t, http.StatusOK, "the object is too large")
	bad.body = `{"request": {"uid": "1", "object": {"spec": ` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + "}}}"
	bad.expect(t, http.StatusBadRequest, "recursion limit")
	conversion(t, w).expect(t, http.StatusOK, "Success")
}

func TestEveryLineOfAJSONLogIsJSON(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.StartProvider(append(patient(w), "--logging-format=json", "--v=10")...)
	waitLeading(w)
	w.StopProvider()
	var messages []string
	for line := range strings.Lines(w.Provider.Log()) {
		var entry struct{ Timestamp, Level, Message, Target string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Timestamp == "" || entry.Level == "" || !strings.HasPrefix(entry.Target, "capv_") {
			t.Errorf("not a JSON line of ours (%v): %s", err, line)
		}
		messages = append(messages, entry.Message)
	}
	if !slices.Contains(messages, "became the leader") || !slices.Contains(messages, "stopped") {
		t.Errorf("the messages are %q", messages)
	}
}
