// Command tools installs the named test tools, or all of them, and prints the path of each.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"capv-rs/e2e/internal/environment/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	var known []string
	for _, tool := range tools.All {
		known = append(known, tool.Name)
	}
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no tool is named %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	for _, name := range names {
		path, err := tools.All[slices.Index(known, name)].Path()
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
