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
)

var scenarios = []string{"repair", "unrelated", "nodes", "churn"}

type options struct {
	name, binary, manifests                string
	otherName, otherBinary, otherManifests string
	sizes                                  []int
	scenarios                              []string
	otherUpTo, churn                       int
	idle, quiet                            time.Duration
	out, from                              string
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
	case o.churn < 1 || o.idle <= 0 || o.quiet <= 0:
		return nil, errors.New("-churn-machines, -idle and -quiet must be positive")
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
