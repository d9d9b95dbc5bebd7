// Command dev runs the local environment until Ctrl-C, with a provider that manages every namespace.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const banner = `
The environment is up. In another terminal:

  export KUBECONFIG=%s
  export PATH=%s:$PATH
  kubectl apply -f %s
  kubectl get machines,vspheremachines,vspherevms --all-namespaces

  Workload cluster   kubectl --kubeconfig %s get nodes
  vCenter            https://%s/sdk, as %s with the password %s
  Provider's log     %s

Ctrl-C stops everything and removes these files.
`

func main() {
	harness.Command(environment.Options{}, 0, func(t harness.T, local *environment.Local) {
		kubectl, err := tools.Kubectl.Path()
		if err != nil {
			t.Fatalf("%v", err)
		}
		fmt.Println("Starting Kubernetes, Cluster API, a simulated vCenter and capv-rs.")
		// Start the workload API server in the background. If that fails, the next call for it returns the error.
		go local.Workload(harness.SharedWorkload)
		pace := vcenter.Options{CloneTime: time.Second, BootTime: time.Second}
		w := harness.New(t, harness.In(local), harness.Namespace("dev"), harness.VCenter(pace), harness.Stopped())
		w.SetFileCredentials(vcenter.Username, vcenter.Password)
		w.StartProvider(append([]string{"--namespace=", "--sync-period=10m"}, os.Args[1:]...)...)

		cluster := fixture.NewCluster("example", w.Site(w.VCenter, harness.SharedWorkload))
		// No bootstrap provider owns this one, and a move would leave it behind.
		cluster.Bootstrap.Label("clusterctl.cluster.x-k8s.io/move", "")
		template := cluster.Template("worker")
		objects := append(cluster.Objects(), cluster.ControlPlane("control-plane").Objects()...)
		objects = append(objects, template, cluster.Deployment("worker", template, 2))
		example := filepath.Join(local.Group.Dir, "cluster.yaml")
		w.Must(os.WriteFile(example, object.Format(objects...), 0o600))

		fmt.Printf(banner, w.Management.KubeconfigFile, filepath.Dir(kubectl), example, w.Workload(harness.SharedWorkload).KubeconfigFile,
			w.VCenter.Server(), vcenter.Username, vcenter.Password, w.Provider.LogFile())
		everywhere := *w
		everywhere.Namespace = ""
		for range time.Tick(time.Second) {
			w.Must(w.Provider.Crashed())
			// Running also makes Cluster API look again for a first Node that registered late.
			machines, _ := everywhere.TryList(object.Machine)
			for _, machine := range machines {
				w.Running(machine)
			}
		}
	})
}
