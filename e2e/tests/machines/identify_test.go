package machines

import (
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestNotesAndAttributesIdentifyAVM(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const attributes, owner = object.Ours + "custom-attributes", `<Ops & "North">`
	w.Must(w.VCenter.AddAttribute("Owner"))
	cluster := w.NewClusterWithoutNodes()
	cluster.Infra.Annotate(attributes, "Owner="+owner)
	w.StartCluster(cluster)
	plain, own := cluster.Worker("plain"), cluster.Worker("own")
	own.Infra.Annotate(attributes, "Owner=me, Cost centre=7")
	w.Provision(plain, own)
	harness.Mentions(t, "the Notes", w.VM(plain.Name).Notes, "Managed by", "Cluster: "+cluster.Name, "Namespace: "+w.Namespace, "Machine: "+plain.Name)
	w.WaitCondition(object.VSphereVM, plain.Name, "CustomAttributesSet", "True", "Set")
	harness.Equal(t, "the cluster's attributes", w.VM(plain.Name).Attributes, map[string]string{"Owner": owner})

	w.WaitCondition(object.VSphereVM, own.Name, "CustomAttributesSet", "False", "NotSet", "Cost centre")
	out, _ := w.RunCommand(object.Format(cluster.Worker("new").Infra.Annotate(attributes, "Onwer=me").Label(object.ClusterNameLabel, cluster.Name)), "check", "-f", "-")
	harness.Mentions(t, "check", out, "Onwer", "custom attributes")
	w.Must(w.VCenter.AddAttribute("Cost centre"))
	w.WaitCondition(object.VSphereVM, own.Name, "CustomAttributesSet", "True", "Set")
	harness.Equal(t, "the machine's attributes", w.VM(own.Name).Attributes, map[string]string{"Owner": "me", "Cost centre": "7"})

	w.Patch(object.VSphereCluster, cluster.Name, object.Annotations(attributes, "Owner=South"))
	w.Until("the new value", func() bool { return w.VM(plain.Name).Attributes["Owner"] == "South" })
	w.Settle()
	w.VCenter.ResetCalls()
	w.RestartProvider()
	w.Settle()
	harness.Equal(t, "what a restart sets", w.VCenter.Calls()["SetField"], 0)
}
