package tools

import (
	"fmt"
	"os/exec"
	"runtime"
)

// prometheusVersion is the newest that conda-forge has, and it has it for this one platform.
const prometheusVersion, prometheusPlatform = "v2.34.0", "linux/amd64"

// Prometheus returns the executable "prometheus" or "promtool". Building them would take longer than all the tests, so
// they come from conda-forge, or else from the PATH.
func Prometheus(name string) (string, error) {
	client := condaClient()
	if client == "" || runtime.GOOS+"/"+runtime.GOARCH != prometheusPlatform {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%w; install Prometheus, or micromamba to have it fetched", err)
		}
		return path, nil
	}
	return cached("prometheus-"+prometheusVersion, name, func(scratch, file string) error {
		return reporting(fmt.Sprintf("fetching %s %s from conda-forge", name, prometheusVersion), func() error {
			return Tool{Name: name, conda: "prometheus"}.fetch(client, prometheusVersion, scratch, file)
		})
	})
}
