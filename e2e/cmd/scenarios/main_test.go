package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheTableKeepsTheExitStatusAndShowsWhatFailed(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/sample\n")
	write("sample_test.go", `package sample
import ("os"; "testing")
func TestAVMIsNamed(t *testing.T) { t.Log("chatter") }
func TestOnePartFails(t *testing.T) { t.Run("part", func(t *testing.T) { t.Error("the reason") }) }
func TestTheProcessDies(t *testing.T) { t.Log("last words"); os.Exit(3) }
`)
	expect := func(status int, pattern string, args ...string) {
		t.Helper()
		var out strings.Builder
		if got := run(append(args, "-vet=off"), &out, &out); got != status || !regexp.MustCompile(pattern).MatchString(out.String()) {
			t.Errorf("%v: want status %d and %s, got %d and:\n%s", args, status, pattern, got, &out)
		}
	}
	expect(0, `^\nsample\n  ok +[\d.]+s  A VM is named\n\n1 passed, 0 failed, 0 skipped in \w+\n$`, "-run=Named")
	expect(0, `chatter`, "-run=Named", "-v")
	expect(1, `(?s)FAIL +[\d.]+s  One part fails\n.*the reason.*FAIL cut off  The process dies\n.*last words.*1 passed, 2 failed`)
	write("broken_test.go", "package sample\nvar _ = absent\n")
	expect(1, `(?s)undefined: absent.*FAIL sample\n$`)
}
