//go:build kind

package main

// Running things so that the user sees progress, and can interrupt.

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

var (
	interrupts     = make(chan os.Signal, 1)
	errInterrupted = errors.New("interrupted")
)

type step struct {
	title string
	do    func() error
}

// take runs steps until one fails. An interrupt ends the wait for a step, so that the caller can clean up.
func take(steps ...step) error {
	for _, s := range steps {
		fmt.Println("==>", s.title)
		start, done := time.Now(), make(chan error, 1)
		go func() { done <- s.do() }()
		for tick, running := time.Tick(time.Minute), true; running; {
			select {
			case err := <-done:
				if err != nil {
					return fmt.Errorf("%s: %w", s.title, err)
				}
				fmt.Println("    done in", time.Since(start).Round(time.Second))
				running = false
			case <-tick:
				fmt.Println("    still at it, after", time.Since(start).Round(time.Second))
			case <-interrupts:
				return errInterrupted
			}
		}
	}
	return nil
}

// attached runs a command on our terminal, and passes an interrupt on to it.
func attached(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case err := <-done:
		return err
	case <-interrupts:
		// An error means that it has ended already.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-done
		return errInterrupted
	}
}
