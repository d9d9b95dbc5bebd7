package bench

// What surrounds the provider in a measurement.

import "time"

// A Profile says how long things take, and what a machine consists of.
type Profile struct {
	// OneWay is added to each direction between the provider and an API server.
	OneWay                     time.Duration
	VCenterCall, Clone, Boot   time.Duration
	Pools, Nodes, LeaderElects bool
	// PodChurn is how often a guest's guest.net changes, if at all.
	PodChurn time.Duration
}

// Profiles are those that -profile can name.
var Profiles = map[string]Profile{
	"plain": {VCenterCall: 10 * time.Millisecond, Clone: time.Second, Boot: time.Second},
	"realistic": {
		OneWay: 25 * time.Millisecond, VCenterCall: 50 * time.Millisecond, Clone: 30 * time.Second, Boot: 20 * time.Second,
		Pools: true, Nodes: true, LeaderElects: true, PodChurn: 30 * time.Second,
	},
}
