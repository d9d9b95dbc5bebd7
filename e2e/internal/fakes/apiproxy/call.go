package apiproxy

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// A Call is one request to the API server.
type Call struct {
	Time time.Time
	// Verb is the Kubernetes verb: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is the plural name, such as "vspherevms". It is empty for a path like /version.
	Resource, Subresource, Group string
	Namespace, Name              string
	Path                         string
	LabelSelector, FieldSelector string
	UserAgent                    string
	// MetadataOnly says that the client asked for objects without their bodies.
	MetadataOnly bool
	// Body is the body of a write.
	Body []byte
	// Status is the HTTP status of the answer, and 0 while there is none.
	Status int
	// Ended says that the proxy is done with the call. One that broke off, as when its client exits, has no Status.
	Ended bool
	// Injected says that a Fault answered or dropped the call, so that the API server never saw it.
	Injected bool
	// Streaming says that the call is a watch that is still running.
	Streaming bool
	// Objects names each object in the JSON answer, as "namespace/name". It grows while a watch runs.
	Objects []string
}

// IsWrite says whether the call tries to change something. Leases are left out, being a heartbeat.
func (c Call) IsWrite() bool {
	return c.Resource != "" && c.Resource != "leases" && !slices.Contains([]string{"get", "list", "watch"}, c.Verb)
}

// Target is the resource with its subresource, such as "vspherevms/status".
func (c Call) Target() string {
	if c.Resource == "" {
		return c.Path
	}
	return path.Join(c.Resource, c.Subresource)
}

func (c Call) String() string {
	return fmt.Sprintf("%s %s %s -> %d", c.Verb, c.Target(), path.Join(c.Namespace, c.Name), c.Status)
}

// A Match selects calls. A field that is left empty matches everything.
type Match struct {
	Verb string
	// Resource is a plural name, which covers its subresources, or a target such as "vspherevms/status".
	Resource string
	Name     string
	Status   int
	// Writes limits the match to calls for which IsWrite holds.
	Writes bool
	Where  func(Call) bool
}

func (m Match) matches(c Call) bool {
	return (m.Verb == "" || m.Verb == c.Verb) &&
		(m.Resource == "" || m.Resource == c.Resource || m.Resource == c.Target()) &&
		(m.Name == "" || m.Name == c.Name) &&
		(m.Status == 0 || m.Status == c.Status) &&
		(!m.Writes || c.IsWrite()) &&
		(m.Where == nil || m.Where(c))
}

// Calls is a list of calls, oldest first.
type Calls []Call

// Matching returns the calls that m selects.
func (calls Calls) Matching(m Match) Calls {
	return slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return !m.matches(c) })
}

// Writes returns the calls that try to change something.
func (calls Calls) Writes() Calls { return calls.Matching(Match{Writes: true}) }

// Counts returns how often each verb and target occurs, keyed like "patch vspherevms/status".
func (calls Calls) Counts() map[string]int {
	counts := map[string]int{}
	for _, c := range calls {
		counts[c.Verb+" "+c.Target()]++
	}
	return counts
}

// Objects returns every object that crossed the wire in these calls, once and in order.
func (calls Calls) Objects() []string {
	seen := map[string]bool{}
	for _, c := range calls {
		for _, name := range c.Objects {
			seen[name] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func (calls Calls) String() string {
	var text strings.Builder
	for _, c := range calls {
		fmt.Fprintf(&text, "\n  %s %s", c.Time.Format("15:04:05.000"), c)
	}
	return text.String()
}

// envelope is as much of an object, a list or a watch event as names the objects in it.
type envelope struct {
	Metadata struct{ Namespace, Name string }
	Items    []envelope
	Object   *envelope
}

func objectsIn(body []byte) []string {
	var outer envelope
	if json.Unmarshal(body, &outer) != nil {
		return nil
	}
	if outer.Object != nil {
		outer = *outer.Object
	}
	var names []string
	for _, item := range append(outer.Items, outer) {
		if item.Metadata.Name != "" {
			names = append(names, path.Join(item.Metadata.Namespace, item.Metadata.Name))
		}
	}
	return names
}
