//go:build kind

package main

// What happens once the images are built, in the sandbox or with the user's engine.

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/kind"
)

func test(r kind.Run) (err error) {
	if *imagesOnly {
		return nil
	}
	cluster := r.NewCluster(engine)
	complaints, err := os.Create(filepath.Join(r.Dir, "stand-ins.log"))
	if err != nil {
		return err
	}
	defer complaints.Close()
	complain := func(err error) { fmt.Fprintln(complaints, time.Now().Format(time.TimeOnly), err) }
	standIns, stop := context.WithCancel(context.Background())
	defer func() {
		stop()
		if err != nil && !errors.Is(err, errInterrupted) {
			saveLogs(cluster, complaints.Name())
		}
		err = cmp.Or(err, cluster.Delete())
	}()
	err = take(
		step{"Creating the kind cluster", cluster.Create},
		step{"Installing with clusterctl", func() error { return cluster.Install(standIns, complain) }},
	)
	if err != nil {
		return err
	}
	settings, err := cluster.Environ()
	if err != nil {
		return err
	}
	cmd := scenarios(cluster)
	// Real Pods and guests take longer than processes. The last of two settings counts.
	cmd.Dir, cmd.Env = filepath.Join(r.Root, "e2e"), slices.Concat([]string{"CAPV_RS_TIMEOUT=8m"}, os.Environ(), settings)
	if *shell {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+cluster.Kubeconfig())
	}
	return attached(cmd)
}

func scenarios(cluster *kind.Cluster) *exec.Cmd {
	if *shell {
		fmt.Println("==> Starting a shell. The cluster ends with it.")
		return exec.Command(cmp.Or(os.Getenv("SHELL"), "sh"))
	}
	fmt.Println("==> Running the scenarios")
	packages := []string{"./tests/resilience"}
	if cluster.Assembled() {
		packages = append(packages, "./tests/guests")
	} else {
		fmt.Println("    not those with real guests, which need the assembled images")
	}
	goTest := []string{"run", "./cmd/scenarios", "-tags=kind", "-count=1", "-p=1", "-timeout=90m", "-vet=off", "-ldflags=-s", "-run=^TestKind"}
	return exec.Command("go", slices.Concat(goTest, packages, flag.Args())...)
}

func saveLogs(cluster *kind.Cluster, complaints string) {
	logs := cmp.Or(os.Getenv("CAPV_RS_LOG_DIR"), filepath.Join(environment.TargetDir(cluster.Root), "e2e-logs"))
	dir := filepath.Join(logs, time.Now().Format("20060102-150405")+"-kind")
	if err := cluster.SaveLogs(dir, complaints); err != nil {
		fmt.Fprintln(os.Stderr, "The cluster's logs could not be saved:", err)
		return
	}
	fmt.Fprintln(os.Stderr, "The cluster's logs are in", dir)
}
