package object

import (
	"fmt"
	"strings"
)

// A Condition is an entry of either condition list. That of a missing condition is the zero value.
type Condition struct {
	Type, Status, Reason, Message string
	// Severity exists only in the legacy list, and ObservedGeneration only in the current one.
	Severity           string
	ObservedGeneration int
}

func (c Condition) String() string {
	if c.Type == "" {
		return "absent"
	}
	return strings.TrimSpace(fmt.Sprintf("%s=%s %s %s", c.Type, c.Status, c.Reason, strings.ReplaceAll(c.Message, "\n", " ")))
}

// Conditions returns status.conditions.
func (o Object) Conditions() []Condition { return o.conditions("status.conditions") }

// LegacyConditions returns the list that is kept for v1beta1.
func (o Object) LegacyConditions() []Condition {
	return o.conditions("status.deprecated.v1beta1.conditions")
}

// Condition returns one of Conditions.
func (o Object) Condition(name string) Condition { return find(o.Conditions(), name) }

// LegacyCondition returns one of LegacyConditions.
func (o Object) LegacyCondition(name string) Condition { return find(o.LegacyConditions(), name) }

// Is says whether a condition is True.
func (o Object) Is(name string) bool { return o.Condition(name).Status == "True" }

func (o Object) conditions(path string) []Condition {
	var conditions []Condition
	for _, c := range o.Items(path) {
		conditions = append(conditions, Condition{
			c.Str("type"), c.Str("status"), c.Str("reason"), c.Str("message"), c.Str("severity"), c.Int("observedGeneration"),
		})
	}
	return conditions
}

func find(conditions []Condition, name string) Condition {
	for _, c := range conditions {
		if c.Type == name {
			return c
		}
	}
	return Condition{}
}

// VMProvisioned is the condition of a VSphereMachine or VSphereVM that tells how far its VM has come.
const VMProvisioned = "VirtualMachineProvisioned"
