package environment

import (
	"slices"
	"strconv"
	"strings"
)

// Metrics is one scrape, in the Prometheus text format.
type Metrics string

// Values returns the samples of a metric that carry all the given labels, each written as `name="value"`.
func (m Metrics) Values(name string, labels ...string) []float64 {
	var values []float64
	for line := range strings.Lines(string(m)) {
		rest, found := strings.CutPrefix(strings.TrimSpace(line), name)
		if !found || !strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, " ") {
			continue
		}
		lacks := func(label string) bool {
			return !strings.Contains(rest, "{"+label) && !strings.Contains(rest, ","+label)
		}
		value, err := strconv.ParseFloat(rest[strings.LastIndex(rest, " ")+1:], 64)
		if err == nil && !slices.ContainsFunc(labels, lacks) {
			values = append(values, value)
		}
	}
	return values
}

// Sum adds up Values.
func (m Metrics) Sum(name string, labels ...string) (sum float64) {
	for _, value := range m.Values(name, labels...) {
		sum += value
	}
	return sum
}
