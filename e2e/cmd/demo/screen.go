package main

// What the demo prints. A terminal gets colour and a table that changes in place; a file gets a line per change.

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
)

var terminal = term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"

func styled(code, text string) string {
	if !terminal || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func dim(text string) string { return styled("2", text) }

func heading(text string) { fmt.Printf("\n%s\n", styled("1", text)) }

func done(format string, args ...any) {
	fmt.Printf("   %s %s\n", styled("32", "✓"), fmt.Sprintf(format, args...))
}

func since(start time.Time) string {
	if elapsed := time.Since(start); elapsed < time.Second {
		return fmt.Sprintf("%d ms", elapsed.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", time.Since(start).Seconds())
}

// A table has a line for each name that it was ever shown.
type table struct{ lines map[string]string }

func newTable(header ...string) *table {
	fmt.Println(dim(line(header)))
	return &table{map[string]string{}}
}

func line(cells []string) string {
	text := "  "
	for i, cell := range cells {
		text += fmt.Sprintf(" %-*s", []int{24, 13, 11, 12, 0}[i], cmp.Or(cell, "-"))
	}
	text = strings.TrimRight(text, " ")
	// A line that wrapped could not be drawn again in place.
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 && len(text) >= width {
		return text[:width-1]
	}
	return text
}

func (t *table) show(rows map[string][]string) {
	next := map[string]string{}
	for name := range t.lines {
		next[name] = line([]string{name, "gone"})
	}
	for name, cells := range rows {
		next[name] = line(append([]string{name}, cells...))
	}
	if terminal && len(t.lines) > 0 {
		fmt.Printf("\x1b[%dA", len(t.lines))
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if terminal {
			fmt.Printf("%s\x1b[K\n", next[name])
		} else if next[name] != t.lines[name] {
			fmt.Println(next[name])
		}
	}
	t.lines = next
}
