package harness

import (
	"os"
	"sync"

	"k8s.io/client-go/rest"

	"capv-rs/e2e/env"
)

// podLogs is set only in the Pod that `make e2e-kind` runs the tests in.
var podLogs = os.Getenv("CAPV_RS_POD_LOGS")

var sharedKind = sync.OnceValues(func() (*env.Kind, error) {
	local, err := sharedLocal()
	if err != nil {
		return nil, err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	return env.NewKind(local, SharedManagement, config, podLogs)
})

func sharedEnvironment(t T) env.Environment {
	t.Helper()
	if podLogs == "" {
		return Local(t)
	}
	kind, err := sharedKind()
	Must(t, err)
	return kind
}
