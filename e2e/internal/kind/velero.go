//go:build kind

package kind

// Velero's server and its S3 plugin as processes beside the cluster, with rclone as their object store.

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A Velero backs a World's cluster up and restores it.
type Velero struct {
	// in is the World of Velero's own namespace.
	test, in *harness.World
	server   *process.Process
}

func veleroKind(name string) object.Kind { return object.Kind{APIVersion: "velero.io/v1", Name: name} }

// StartVelero runs it until the end of the test.
func (w *World) StartVelero() *Velero {
	w.t.Helper()
	local := harness.Local(w.t)
	velero, veleroErr := tools.Velero.Path()
	plugin, pluginErr := tools.VeleroS3.Path()
	rclone, rcloneErr := ObjectStore()
	ports, portsErr := local.Ports(3)
	dir, dirErr := os.MkdirTemp(local.Group.Dir, "velero-")
	w.Must(errors.Join(veleroErr, pluginErr, rcloneErr, portsErr, dirErr))
	w.Must(errors.Join(os.MkdirAll(filepath.Join(dir, "store", "backups"), 0o700), os.Mkdir(filepath.Join(dir, "plugins"), 0o700)))
	w.Must(os.Symlink(plugin, filepath.Join(dir, "plugins", filepath.Base(plugin))))
	start := func(program string, env []string, args ...string) *process.Process {
		started, err := local.Group.Start(process.Spec{Path: program, Args: args, Env: env, Log: filepath.Join(local.LogDir, "kind", filepath.Base(program)+".log")})
		w.Must(err)
		w.t.Cleanup(started.Kill)
		return started
	}

	const key, secret = "velero", "velero-secret"
	store := start(rclone, nil, "serve", "s3", "--addr="+ports[0].Addr(), "--auth-key="+key+","+secret, filepath.Join(dir, "store"))
	w.Must(store.Await(func() error {
		conn, err := net.Dial("tcp4", ports[0].Addr())
		if err == nil {
			conn.Close()
		}
		return err
	}))

	in := *w.World
	in.Namespace += "-velero"
	w.Create(object.New(object.Namespace, in.Namespace, nil))
	w.Must(w.Cluster.tool(tools.Velero, "install", "--crds-only"))
	// A restore reads the name of a helper's image from the server's Deployment, though nothing here needs the helper.
	in.Kubectl("create", "deployment", "velero", "--replicas=0", "--image=localhost/velero:unused")
	in.Create(object.New(veleroKind("BackupStorageLocation"), "default", object.Map{"spec": object.Map{
		"provider": "aws", "default": true, "objectStorage": object.Map{"bucket": "backups"},
		"config": object.Map{"region": "local", "s3Url": "http://" + ports[0].Addr(), "s3ForcePathStyle": "true", "checksumAlgorithm": ""},
	}}))
	env := []string{"KUBECONFIG=" + w.Management.KubeconfigFile, "AWS_ACCESS_KEY_ID=" + key, "AWS_SECRET_ACCESS_KEY=" + secret, "AWS_EC2_METADATA_DISABLED=true"}
	v := &Velero{test: w.World, in: &in, server: start(velero, env, "server", "--namespace="+in.Namespace, "--plugin-dir="+filepath.Join(dir, "plugins"),
		"--metrics-address="+ports[1].Addr(), "--profiler-address="+ports[2].Addr())}
	v.await("BackupStorageLocation", "default", "Available")
	return v
}

// Complete creates a Backup or a Restore that is named after the test's namespace, and waits until it is Completed.
func (v *Velero) Complete(kind string, spec object.Map) {
	o := object.New(veleroKind(kind), v.test.Namespace, object.Map{"spec": spec})
	o.SetNamespace(v.in.Namespace)
	v.test.Create(o)
	v.await(kind, o.GetName(), "Completed")
}

func (v *Velero) await(kind, name, phase string) {
	v.in.WaitFor(veleroKind(kind), name, func(o object.Object) error {
		got := o.Str("status.phase")
		if strings.Contains(got, "Failed") || v.server.Exited() != nil {
			v.in.Must(v.server.Failure(fmt.Sprintf("left the %s at %v", kind, o.Get("status"))))
		}
		return harness.Expect(got == phase, "its status is %v", o.Get("status"))
	})
}
