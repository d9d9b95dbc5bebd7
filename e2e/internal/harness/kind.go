package harness

import (
	"os"
	"sync"

	"k8s.io/client-go/rest"

	"capv-rs/e2e/internal/environment"
)

// podLogs is set only in the Pod that `make e2e-kind` runs the tests in.
var podLogs = os.Getenv("CAPV_RS_POD_LOGS")

var sharedKind = sync.OnceValues(func() (*environment.Kind, error) {
	local, err := sharedLocal()
	if err != nil {
		return nil, err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	return environment.NewKind(local, SharedManagement, config, podLogs)
})

func sharedEnvironment(t T) environment.Environment {
	t.Helper()
	if podLogs == "" {
		return Local(t)
	}
	kind, err := sharedKind()
	Must(t, err)
	return kind
}
