//go:build kind

// Command kind is `make e2e-kind`. It builds the images, creates a kind cluster, installs the provider, runs the
// scenarios and removes it all again. Arguments after the flags go to `go test`. See docs/development.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/kind"
)

var (
	// engine chooses the published images, and binary takes the place of compiling the provider.
	engine = os.Getenv("CAPV_RS_KIND_ENGINE")
	binary = os.Getenv("CAPV_RS_BINARY")
	// sandboxed is the run's folder, if this process is the one in the sandbox.
	sandboxed = os.Getenv("SANDBOX_STATE")

	imagesOnly = flag.Bool("images", false, "stop when the images are built")
	shell      = flag.Bool("shell", false, "run a shell beside the cluster, in place of the scenarios")
)

func main() {
	flag.Parse()
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run()
	// A child that shares our output has said what went wrong.
	if exit, ok := err.(*exec.ExitError); ok {
		os.Exit(max(exit.ExitCode(), 1))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	r := kind.Run{Root: root, Cache: filepath.Join(environment.TargetDir(root), "e2e-kind"), Dir: sandboxed}
	if sandboxed != "" {
		return assembleAndTest(r)
	}
	if err := checkEngine(); err != nil {
		return err
	}
	if err := os.MkdirAll(r.Cache, 0o755); err != nil {
		return err
	}
	if r.Dir, err = os.MkdirTemp(r.Cache, "run-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.Dir)
	if err := take(step{"Fetching the tools", r.FetchTools}); err != nil {
		return err
	}
	if engine == "" {
		return enterSandbox(r)
	}
	if err := take(step{"Building the provider's images", func() error { return r.BuildPublished(engine, binary) }}); err != nil {
		return err
	}
	return test(r)
}

func checkEngine() error {
	switch engine {
	case "docker", "podman":
		_, err := tools.Output(exec.Command(engine, "info"))
		return err
	case "":
		if err := kind.CheckSandbox(); err != nil {
			return fmt.Errorf("cannot assemble the images here: %w\nSet CAPV_RS_KIND_ENGINE to docker or podman to use the published ones", err)
		}
		return nil
	}
	return fmt.Errorf("CAPV_RS_KIND_ENGINE is %q; it may be docker, podman or empty", engine)
}

// enterSandbox runs this program again, in the sandbox.
func enterSandbox(r kind.Run) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var packages kind.Packages
	err = take(
		step{"Fetching the packages", func() (err error) { packages, err = kind.FetchPackages(); return }},
		step{"Fetching the crates", r.VendorCrates},
	)
	if err != nil {
		return err
	}
	return attached(r.Sandbox(packages, append([]string{self}, os.Args[1:]...)...))
}

func assembleAndTest(r kind.Run) error {
	packages, err := kind.FetchPackages()
	if err != nil {
		return err
	}
	images := kind.Assembler{Run: r, Packages: packages}
	err = take(
		step{"Assembling the images of Kubernetes", images.Kubernetes},
		step{"Building the image of commit " + kind.PreviousCommit[:7], images.Previous},
		step{"Building the provider's image", func() error { return images.Provider(binary) }},
		step{"Assembling the images of Cluster API", images.Managers},
	)
	if err != nil {
		return err
	}
	return test(r)
}
