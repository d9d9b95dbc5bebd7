package bench

// Starting and stopping the provider that is measured.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"capv-rs/e2e/internal/fakes/vcenter"
)

const noWebhooks = "--webhook-port=0"

func (b *testbed) file(name string) string { return filepath.Join(b.local.Group.Dir, name) }

// writeFiles gives the provider its way to the API server, and a credentials file, on which a manager may insist.
func (b *testbed) writeFiles() error {
	token, tokenErr := b.server.Token(b.install.Namespace, b.install.ServiceAccount)
	config, err := clientcmd.Load(b.server.Kubeconfig)
	if err = errors.Join(err, tokenErr); err != nil {
		return err
	}
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientapi.AuthInfo{Token: token}
	}
	kubeconfig, err := clientcmd.Write(*config)
	if err == nil {
		kubeconfig, err = b.atDistance(kubeconfig)
	}
	account := fmt.Appendf(nil, "username: %q\npassword: %q\nservers: %q\n", vcenter.Username, vcenter.Password, b.vc.Server())
	return errors.Join(err, os.WriteFile(b.file("bench.kubeconfig"), kubeconfig, 0o600), os.WriteFile(b.file("credentials.yaml"), account, 0o600))
}

// flags give all providers one log level: CAPV's Deployment asks for more than its default, at a cost in CPU.
func (b *testbed) flags(more ...string) []string {
	flags := []string{"--v=2", "--kubeconfig=" + b.file("bench.kubeconfig"), "--credentials-file=" + b.file("credentials.yaml")}
	if b.Profile.LeaderElects {
		flags = append(flags, "--leader-elect=true")
	}
	return append(flags, more...)
}

// start runs the provider, in place of the run before if there is one.
func (b *testbed) start(flags ...string) (err error) {
	if err := b.stop(); err != nil {
		return err
	}
	b.manager, err = b.install.Run(b.local.Binary, "provider", b.flags(append(flags, "--diagnostics-address="+b.metrics.Addr())...)...)
	return err
}

// stop kills the provider, if it runs.
func (b *testbed) stop() error {
	used, err := b.providerUsage()
	if b.manager != nil {
		b.manager.Kill()
	}
	b.manager, b.spentCPU = nil, b.spentCPU+used.cpu
	return err
}

func (b *testbed) providerUsage() (usage, error) {
	if b.manager == nil {
		return usage{}, nil
	}
	return usageOf(b.manager.PID())
}
