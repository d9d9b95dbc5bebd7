package bench

import (
	"encoding/xml"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

var equal = harness.Equal[any]

func TestTheAuditLogIsCountedOnceAndByWholeLines(t *testing.T) {
	log, err := newAuditLog(t.TempDir(), "someone")
	if err != nil {
		t.Fatal(err)
	}
	text := `{"verb":"get","requestURI":"/apis"}
{"verb":"get","objectRef":{"resource":"secrets"},"responseStatus":{"code":404}}
{"verb":"list","objectRef":{"resource":"secrets"},"responseStatus":{"code":200}}
{"verb":"patch","objectRef":{"resource":"vspherevms","subresource":"status"},"responseStatus":{"code":409}}
{"verb":"create","objectRef":{"resource":"events"},"responseStatus":{"code":201}}
`
	for _, written := range []string{text[:len(text)-20], text, text} {
		if err := os.WriteFile(log.file, []byte(written), 0o600); err != nil {
			t.Fatal(err)
		}
		equal(t, "error", log.catchUp(), nil)
	}
	equal(t, "writes", log.writes, map[string]int{"patch vspherevms/status": 1, "create events": 1})
	equal(t, "conflicts, reads and activity", []int{log.conflicts, log.reads, log.activity}, []int{1, 2, 3})
}

func TestProcFilesAreUnderstood(t *testing.T) {
	const stat = "7 (a) b) S 1 7 7 0 -1 4194304 91 0 3 0 150 25 9 9 20 0 2"
	used, _ := parseUsage(stat, "VmHWM:\t    3072 kB\nVmRSS:\t    2048 kB\nThreads:\t4\n")
	equal(t, "usage", used, usage{cpu: 1.75, residentMiB: 2, peakMiB: 3, threads: 4})
	if _, err := parseUsage(stat, "State:\tZ (zombie)\n"); err == nil {
		t.Error("a process that has ended was measured as using no memory")
	}
}

func TestARepairRunsFromTheLossToTheReturn(t *testing.T) {
	v, start := &view{states: map[string]state{}}, time.Now()
	for second, finalizers := range [][]string{nil, {"f"}, nil, nil, {"f"}, {"f"}} {
		o := object.New(object.VSphereMachine, "m", nil)
		o.SetFinalizers(finalizers)
		v.see(o, start.Add(time.Duration(second)*time.Second))
	}
	equal(t, "repairs", v.repaired(), []time.Duration{2 * time.Second})

	var times []time.Duration
	for i := range 200 {
		times = append(times, time.Duration(200-i)*time.Second)
	}
	equal(t, "percentiles", []float64{percentileMs(times, 50), percentileMs(times, 99)}, []float64{100_000, 198_000})
}

func TestChurnTellsALeakFromAPool(t *testing.T) {
	growth := func(sockets ...int) float64 {
		churn := Churn{}
		for _, count := range sockets {
			churn.Rounds = append(churn.Rounds, Resources{Sockets: count})
		}
		return churn.growth(func(h Resources) float64 { return float64(h.Sockets) })
	}
	equal(t, "a pool", growth(20, 24, 22, 25, 21, 23, 20, 25, 24, 26), 0.0)
	equal(t, "a leak", growth(20, 21, 22, 23, 24, 25, 26, 27, 28, 29), 5.0)
}

func sample() *Report {
	return &Report{
		Profile: "plain",
		Lives: []*Life{
			{Provider: "a<b", Machines: 100, Create: &Cost{Seconds: 50, Calls: 1300, Writes: 1201, CPU: 2, PeakMiB: 18}, Idle: &Cost{Seconds: 30, Calls: 3, PeakMiB: 21}},
			{Provider: "a<b", Machines: 1000, Create: &Cost{Calls: 26000, Writes: 12010, CPU: 25, PeakMiB: 60}},
		},
		Others: []*Life{{Provider: "c", Machines: 100, Create: &Cost{Seconds: 100, Calls: 13000, CPU: 40, PeakMiB: 80}}},
	}
}

func TestOnlyWhatWasMeasuredIsJudged(t *testing.T) {
	type verdict struct {
		measured float64
		met      bool
	}
	got := map[string]verdict{}
	for _, target := range sample().Targets() {
		got[target.Name] = verdict{math.Round(target.Measured*100) / 100, target.Met()}
	}
	equal(t, "targets", got, map[string]verdict{
		"100: vCenter calls per machine created":                    {13, false},
		"100: writes per machine created":                           {12.01, false},
		"100: reads per machine created":                            {0, true},
		"100: peak memory, as a share of the other's":               {0.26, false},
		"100: vCenter calls when idle, but for the change stream's": {3, false},
		"100: writes when idle":                                     {0, true},
		"100: CPU to create, as a share of the other's":             {0.05, true},
		"100: time to create, as a share of the other's":            {0.5, false},
	})
}

func TestTheTableHasRatiosAndVerdicts(t *testing.T) {
	var out strings.Builder
	equal(t, "error", sample().Print(&out), nil)
	words := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"ratio 0.5 0.1 - - - 0.05 0.225 -", "100: peak memory, as a share of the other's 0.263 0.25 MISSED"} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestTheChartIsXMLWithAPointForEachCostAboveZero(t *testing.T) {
	chart := sample().Chart()
	equal(t, "error", xml.Unmarshal([]byte(chart), new(struct{})), nil)
	equal(t, "points", strings.Count(chart, "<circle"), 11)
	equal(t, "the middle of an axis", newAxis([]float64{2, 70}, 200, 100).at(10), 150.0)
}
