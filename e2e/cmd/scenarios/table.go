package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An event is a line of `go test -json`.
type event struct {
	Time                          time.Time
	Action, Package, Test, Output string
	Elapsed                       float64
}

type table struct {
	out     io.Writer
	verbose bool
	// output is what each unfinished test of the current package has printed. The package's own is under "".
	output  map[string]string
	heading string
	counts  map[string]int
	failed  []string
}

// bookkeeping is what `go test` says about progress, which the table says already.
var bookkeeping = regexp.MustCompile(`^\s*(=== (RUN|PAUSE|CONT|NAME) |--- (PASS|SKIP): )`)

func tabulate(events io.Reader, out io.Writer, verbose bool) error {
	t := table{out: out, verbose: verbose, output: map[string]string{}, counts: map[string]int{}}
	var first, last time.Time
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) != nil {
			fmt.Fprintf(out, "%s", line)
		} else if t.take(e); !e.Time.IsZero() {
			if last = e.Time; first.IsZero() {
				first = e.Time
			}
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "\n%d passed, %d failed, %d skipped in %s\n", t.counts["ok"], t.counts["FAIL"], t.counts["skip"], last.Sub(first).Round(time.Second))
	for _, name := range t.failed {
		fmt.Fprintln(out, "FAIL", name)
	}
	return nil
}

func (t *table) take(e event) {
	test, _, isSubtest := strings.Cut(e.Test, "/")
	switch e.Action {
	case "build-output":
		fmt.Fprint(t.out, e.Output)
	case "output":
		if bookkeeping.MatchString(e.Output) {
			e.Output = ""
		}
		t.output[test] += e.Output
	case "pass", "fail", "skip":
		if test == "" {
			t.endPackage(e)
		} else if !isSubtest {
			t.row(e.Package, test, map[string]string{"pass": "ok", "fail": "FAIL", "skip": "skip"}[e.Action], fmt.Sprintf("%.1fs", e.Elapsed))
		}
	}
}

func (t *table) row(pkg, test, result, took string) {
	if t.heading != pkg {
		t.heading = pkg
		fmt.Fprintf(t.out, "\n%s\n", path.Base(pkg))
	}
	fmt.Fprintf(t.out, "  %-4s %7s  %s\n", result, took, sentence(test))
	if result != "ok" || t.verbose {
		fmt.Fprint(t.out, t.output[test])
	}
	if result == "FAIL" {
		t.failed = append(t.failed, path.Base(pkg)+" "+test)
	}
	t.counts[result]++
	delete(t.output, test)
}

// endPackage also reports the tests that a panic or a timeout cut short.
func (t *table) endPackage(e event) {
	if e.Action == "fail" {
		for _, test := range slices.Sorted(maps.Keys(t.output)) {
			if test != "" {
				t.row(e.Package, test, "FAIL", "cut off")
			}
		}
		fmt.Fprint(t.out, t.output[""])
		if name := path.Base(e.Package); !slices.ContainsFunc(t.failed, func(f string) bool { return strings.HasPrefix(f, name+" ") }) {
			t.failed = append(t.failed, name)
		}
	}
	clear(t.output)
}

// word splits a test's name into words, and keeps names with inner capitals whole.
var word = regexp.MustCompile(`VSphere(?:ClusterIdentit(?:y|ies)|Clusters?|Machines?|VMs?)|VCenters?|ConfigMaps?|MachineDeployments?|` +
	`(?:VM|CAPV|CPU|NIC|CRD|UUID|UID|API|DHCP|IPAM|TLS|BIOS)s?|[A-Z][a-z0-9]*|[a-z0-9]+`)

// sentence turns TestAVMIsNamed into "A VM is named".
func sentence(test string) string {
	words := word.FindAllString(strings.TrimPrefix(test, "Test"), -1)
	for i, w := range words {
		if i > 0 && w[1:] == strings.ToLower(w[1:]) {
			words[i] = strings.ToLower(w)
		}
	}
	return strings.Join(words, " ")
}
