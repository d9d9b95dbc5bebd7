package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"capv-rs/e2e/bench"
)

var scenarios = []string{"repair", "unrelated", "nodes", "churn", "large", "split"}

type options struct {
	name, binary, manifests                string
	otherName, otherBinary, otherManifests string
	sizes                                  []int
	scenarios                              []string
	otherUpTo, churn, large, split         int
	idle, quiet                            time.Duration
	profile, out, from                     string
}

func parse(args []string, usage io.Writer) (*options, error) {
	o, flags := &options{}, flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&o.binary, "binary", "target/release/capv-rs", "the provider to measure")
	flags.StringVar(&o.manifests, "manifests", "", "its components `file` (default: config/default)")
	flags.StringVar(&o.name, "name", "capv-rs", "its name in the report")
	flags.StringVar(&o.otherBinary, "other-binary", "", "a second provider, for ratios")
	flags.StringVar(&o.otherManifests, "other-manifests", "", "its components `file`")
	flags.StringVar(&o.otherName, "other-name", "other", "its name in the report")
	flags.IntVar(&o.otherUpTo, "other-up-to", 100, "the largest fleet for the second provider")
	sizes := flags.String("sizes", "1,100,1000", "fleet sizes for the workload, or none")
	chosen := flags.String("scenarios", "none", "growth scenarios: all, none, or some of "+strings.Join(scenarios, ","))
	flags.IntVar(&o.churn, "churn-machines", 100, "the machines in each round of churn")
	flags.IntVar(&o.large, "large-machines", 10_000, "the machines in the large fleet")
	flags.IntVar(&o.split, "split-machines", 1000, "the machines in the split fleet")
	flags.StringVar(&o.profile, "profile", "plain", "plain, or realistic: latency, slow clones, pools, Nodes, an election and Pods that come and go")
	flags.DurationVar(&o.idle, "idle", time.Minute, "how long a fleet idles; the resync period is half of it")
	flags.DurationVar(&o.quiet, "quiet", 4*time.Second, "the silence that ends a phase")
	flags.StringVar(&o.out, "out", "target/bench", "the `folder` for performance.json and performance.svg")
	flags.StringVar(&o.from, "from", "", "measure nothing, and report on this performance.json")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	for _, word := range list(*sizes) {
		size, err := strconv.Atoi(word)
		if err != nil || size < 1 {
			return nil, fmt.Errorf("-sizes: %q is not a number of machines", word)
		}
		o.sizes = append(o.sizes, size)
	}
	slices.Sort(o.sizes)
	o.sizes = slices.Compact(o.sizes)
	if o.scenarios = list(*chosen); *chosen == "all" {
		o.scenarios = scenarios
	}
	for _, name := range o.scenarios {
		if !slices.Contains(scenarios, name) {
			return nil, fmt.Errorf("-scenarios: %q is none of %s", name, strings.Join(scenarios, ", "))
		}
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is not a flag", flags.Arg(0))
	case (o.otherBinary == "") != (o.otherManifests == ""):
		return nil, errors.New("-other-binary and -other-manifests go together: a provider runs under its own CRDs, webhooks and role")
	case len(o.sizes) == 0 && slices.Contains(o.scenarios, "repair"):
		return nil, errors.New("the repair scenario uses the largest fleet, so it needs -sizes")
	case min(o.churn, o.large, o.split) < 1 || o.idle <= 0 || o.quiet <= 0:
		return nil, errors.New("-churn-machines, -large-machines, -split-machines, -idle and -quiet must be positive")
	case bench.Profiles[o.profile] == bench.Profile{}:
		return nil, fmt.Errorf("-profile: %q is neither plain nor realistic", o.profile)
	case o.profile != "plain" && len(o.scenarios) > 0:
		return nil, errors.New("the scenarios need the plain profile")
	case o.from == "" && runtime.GOOS != "linux":
		return nil, errors.New("CPU and memory are read from /proc, which needs Linux")
	}
	return o, nil
}

func list(text string) []string {
	if text == "none" {
		return nil
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
