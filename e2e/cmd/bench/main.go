// Command bench measures a provider's cost on the local environment. docs/performance.md explains the figures.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"capv-rs/e2e/bench"
	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/tools"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// run reports what it has measured even if it then fails or is interrupted.
func run(ctx context.Context, args []string, out, progress io.Writer) error {
	o, err := parse(args, progress)
	if err != nil {
		return err
	}
	report := &bench.Report{Profile: o.profile}
	if o.from != "" {
		text, err := os.ReadFile(o.from)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, report); err != nil {
			return fmt.Errorf("%s: %w", o.from, err)
		}
		return errors.Join(report.Print(out), save(report, o.out, out))
	}
	ours, err := o.runner(o.name, o.binary, o.manifests, progress)
	if err != nil {
		return err
	}
	var other *bench.Runner
	if o.otherBinary != "" {
		if other, err = o.runner(o.otherName, o.otherBinary, o.otherManifests, progress); err != nil {
			return err
		}
		// CAPV finds the namespace for its Lease only in a Pod.
		other.Profile.LeaderElects = false
	}
	if err := errors.Join(os.MkdirAll(o.out, 0o755), environment.Install()); err != nil {
		return err
	}
	report.Hardware, report.Command = bench.Hardware(), strings.Join(append([]string{"bench"}, args...), " ")
	return errors.Join(o.measure(ctx, ours, other, report), report.Print(out), save(report, o.out, out))
}

func (o *options) runner(name, binary, manifests string, progress io.Writer) (*bench.Runner, error) {
	if _, err := os.Stat(binary); err != nil {
		return nil, fmt.Errorf("the binary of %s: %w", name, err)
	}
	text, err := readManifests(manifests)
	if err != nil {
		return nil, fmt.Errorf("the manifests of %s: %w", name, err)
	}
	return &bench.Runner{Provider: bench.Provider{Name: name, Binary: binary, Manifests: text}, Profile: bench.Profiles[o.profile], Progress: progress, Idle: o.idle, Quiet: o.quiet}, nil
}

func readManifests(file string) ([]byte, error) {
	if file != "" {
		return os.ReadFile(file)
	}
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	return tools.Render(filepath.Join(root, "config", "default"))
}

func (o *options) measure(ctx context.Context, ours, other *bench.Runner, report *bench.Report) error {
	for i, size := range o.sizes {
		if slices.Contains(o.scenarios, "repair") && i == len(o.sizes)-1 {
			report.Repair = &bench.Repair{}
		}
		life := &bench.Life{Machines: size}
		report.Lives = append(report.Lives, life)
		if err := ours.Life(ctx, life, report.Repair); err != nil {
			return err
		}
		if other != nil && size <= o.otherUpTo {
			life := &bench.Life{Machines: size}
			report.Others = append(report.Others, life)
			if err := other.Life(ctx, life, nil); err != nil {
				return err
			}
		}
	}
	if slices.Contains(o.scenarios, "unrelated") {
		result, err := ours.Unrelated(ctx)
		if err != nil {
			return err
		}
		report.Unrelated = result
	}
	if slices.Contains(o.scenarios, "nodes") {
		result, err := ours.Nodes(ctx)
		if err != nil {
			return err
		}
		report.Nodes = result
	}
	if slices.Contains(o.scenarios, "large") {
		result, err := ours.Large(ctx, o.large)
		if err != nil {
			return err
		}
		report.Large = result
	}
	if slices.Contains(o.scenarios, "split") {
		for _, flag := range bench.SplitFlags {
			split := &bench.Split{By: flag, Machines: o.split}
			if err := ours.Split(ctx, split); err != nil {
				return err
			}
			report.Splits = append(report.Splits, split)
		}
	}
	if slices.Contains(o.scenarios, "churn") {
		report.Churn = &bench.Churn{Machines: o.churn}
		return ours.Churn(ctx, report.Churn)
	}
	return nil
}

func save(report *bench.Report, dir string, out io.Writer) error {
	text, err := json.MarshalIndent(struct {
		*bench.Report
		Targets []bench.Target `json:"targets"`
	}{report, report.Targets()}, "", "  ")
	if err != nil {
		return err
	}
	data, chart := filepath.Join(dir, "performance.json"), filepath.Join(dir, "performance.svg")
	err = errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(data, append(text, '\n'), 0o644), os.WriteFile(chart, []byte(report.Chart()), 0o644))
	if err == nil {
		fmt.Fprintf(out, "\nWrote %s and %s\n", data, chart)
	}
	return err
}
