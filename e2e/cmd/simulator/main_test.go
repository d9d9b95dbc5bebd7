package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
)

func TestServesUntilStdinCloses(t *testing.T) {
	stdin, closeStdin := io.Pipe()
	output, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(t.Context(), vcenter.Options{}, stdin, stdout)
		stdout.CloseWithError(err)
		done <- err
	}()
	var hello greeting
	if err := json.NewDecoder(output).Decode(&hello); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		method, args string
		status       int
		want         string
	}{
		{"Thumbprint", "", 200, hello.Thumbprint},
		{"VM", `["` + hello.Inventory["template"] + `"]`, 200, `"version":"vmx-15"`},
		{"CloneForeign", `[{"name": "web"}]`, 200, `"name":"web"`},
		{"Tasks", "", 200, "[]"},
		{"AddTag", `["zone", "a", ["/DC0"]]`, 200, "urn:"},
		{"Inject", `[{"kind": "drop"}]`, 200, "1"},
		{"Inject", `[{"kind": "explode"}]`, 400, "explode"},
		{"Inject", `[{"knd": "drop"}]`, 400, "knd"},
		{"Hide", `["vm-999"]`, 400, "vm-999"},
		{"Hide", `["a", "b"]`, 400, "takes 1 arguments"},
		{"Hide", `{}`, 400, "JSON array"},
		{"Close", "", 400, "no such method"},
	} {
		res, err := http.Post(hello.Control+"/"+c.method, "application/json", strings.NewReader(c.args))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(res.Body)
		res.Body.Close()
		if res.StatusCode != c.status || !strings.Contains(string(body), c.want) {
			t.Errorf("%s %s: got %d %s, want %d and %s", c.method, c.args, res.StatusCode, body, c.status, c.want)
		}
	}
	closeStdin.Close()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}
