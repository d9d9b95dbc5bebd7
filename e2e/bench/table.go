package bench

// A report as text.

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

const header = "seconds\tvCenter calls\twrites\tconflicts\treads\tCPU s\tpeak MiB\tAPI server CPU s"

func (c *Cost) columns() []float64 {
	return []float64{c.Seconds, float64(c.Calls), float64(c.Writes), float64(c.Conflicts), float64(c.Reads), c.CPU, c.PeakMiB, c.APIServerCPU}
}

// Print writes the tables: costs, ratios if there is a second provider, scenarios and targets.
func (r *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s\n", r.Hardware)
	for _, life := range r.Lives {
		fmt.Fprintf(w, "\nfleet of %d\t\t%s\n", life.Machines, header)
		other := ofSize(r.Others, life.Machines)
		for i, p := range life.phases() {
			fmt.Fprintf(w, "%s\t%s\t%s\n", p.name, life.Provider, row(p.cost.columns()))
			if theirs := other.phases(); i < len(theirs) {
				fmt.Fprintf(w, "\t%s\t%s\n", other.Provider, row(theirs[i].cost.columns()))
				fmt.Fprintf(w, "\tratio\t%s\n", ratios(p.cost.columns(), theirs[i].cost.columns()))
			}
		}
	}
	if x := r.Repair; x != nil && x.Samples > 0 {
		fmt.Fprintf(w, "\nrepair among %d machines: median %s ms and 99th percentile %s ms of %d; behind %d repairs, which took %s s, a new machine took %s s\n",
			x.Machines, figure(x.MedianMs), figure(x.P99Ms), x.Samples, x.Backlog, figure(x.BacklogSeconds), figure(x.NewMachineSeconds))
		fmt.Fprintf(w, "one that came without its owner reference took %s s, of which %s s waiting for Cluster API to set it\n",
			figure(x.PlainMachineSeconds), figure(x.CoreLinkSeconds))
	}
	if x := r.Unrelated; x != nil {
		fmt.Fprintf(w, "\ncreating %d machines\t%s\nalone\t%s\namong %d Secrets and VMs each\t%s\n", x.Machines, header, row(x.Before.columns()), x.Objects, row(x.After.columns()))
	}
	if x := r.Nodes; x != nil {
		fmt.Fprintf(w, "\n%d connections with %d Nodes each: from %s to %s MiB; %d heartbeats took %d reconciles and %s s of CPU\n",
			x.Connections, x.Nodes, figure(x.BeforeMiB), figure(x.PeakMiB), x.Heartbeats, x.Reconciles, figure(x.CPU))
	}
	if x := r.Churn; x != nil {
		fmt.Fprintf(w, "\nchurn of %d\tMiB\ttasks\tthreads\tsockets\tstream members\n", x.Machines)
		for i, h := range x.Rounds {
			fmt.Fprintf(w, "round %d\t%s\t%d\t%d\t%d\t%d\n", i+1, figure(h.ResidentMiB), h.Tasks, h.Threads, h.Sockets, h.Members)
		}
	}
	if x := r.Large; x != nil {
		fmt.Fprintf(w, "\n%d settled machines\t%s\nstart\t%s\n", x.Machines, header, row(x.Start.columns()))
		fmt.Fprintf(w, "peak %s MiB; repair: median %s ms and 99th percentile %s ms; the standby's first after %s s\n",
			figure(x.PeakMiB), figure(x.MedianMs), figure(x.P99Ms), figure(x.StandbySeconds))
	}
	for _, x := range r.Splits {
		fmt.Fprintf(w, "\n%d machines split by --%s\t%s\ncreate\t%s\nheal %d\t%s\ndelete %[5]d\t%[7]s\neach manager's peak MiB\t%s\n",
			x.Machines, x.By, header, row(x.Create.columns()), x.Sampled, row(x.Heal.columns()), row(x.Delete.columns()), row(x.PeakMiB))
	}
	for i, t := range r.Targets() {
		if i == 0 {
			fmt.Fprint(w, "\ntarget\tmeasured\tat most\t\n")
		}
		verdict := "MISSED"
		if t.Met() {
			verdict = "met"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", t.Name, figure(t.Measured), figure(t.Limit), verdict)
	}
	return w.Flush()
}

func row(values []float64) string {
	var cells []string
	for _, value := range values {
		cells = append(cells, figure(value))
	}
	return strings.Join(cells, "\t")
}

// ratios gives ours as a share of theirs.
func ratios(ours, theirs []float64) string {
	var cells []string
	for i := range ours {
		if theirs[i] == 0 {
			cells = append(cells, "-")
		} else {
			cells = append(cells, figure(ours[i]/theirs[i]))
		}
	}
	return strings.Join(cells, "\t")
}

// figure keeps three digits, and every digit of a whole part.
func figure(value float64) string {
	if value >= 100 || value <= -100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}
