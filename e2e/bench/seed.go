package bench

// Seeds a settled fleet from copies of one real machine. Making each through the API server would take hours.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/object"
)

// etcdTransaction is the most operations that etcd takes at once.
const etcdTransaction = 128

// An entry is a key in etcd and its value, as its JSON gateway has them.
type entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

// seed leaves the provider, Cluster API and the garbage collector stopped, but for their webhooks.
func (b *testbed) seed(count int) ([]*fixture.Machine, error) {
	if err := b.fleet.addClusters((count + machinesPerLargeCluster - 1) / machinesPerLargeCluster); err != nil {
		return nil, err
	}
	machines, _, err := b.createMachines(1)
	if err != nil {
		return nil, err
	}
	if err := b.serveWebhooksOnly(); err != nil {
		return nil, err
	}
	b.say("seeding")
	model, first := machines[0], b.fleet.clusters[0]
	vm, vmErr := b.vc.VM(model.Name)
	entries, uids, err := b.entriesOf(model)
	if err = errors.Join(err, vmErr); err != nil {
		return nil, err
	}
	var replacers []*strings.Replacer
	for i := 1; i < count; i++ {
		cluster := b.fleet.clusters[i/machinesPerLargeCluster]
		machines = append(machines, cluster.Worker(fmt.Sprint("m", i)))
		pairs := []string{
			model.Name, machines[i].Name, strconv.Quote(first.Name), strconv.Quote(cluster.Name),
			first.Name + "-", cluster.Name + "-", string(first.Cluster.GetUID()), string(cluster.Cluster.GetUID()),
			vm.BIOSUUID, uuid.NewString(),
		}
		for _, uid := range uids {
			pairs = append(pairs, uid, uuid.NewString())
		}
		machines[i].Infra.SetNamespace(namespace)
		replacers = append(replacers, strings.NewReplacer(pairs...))
	}
	ids, err := b.vc.AddLookalikes(vm.ID, replacers)
	if err != nil {
		return nil, err
	}
	var puts []object.Map
	for i, r := range replacers {
		for _, e := range entries {
			value := strings.ReplaceAll(r.Replace(string(e.Value)), ":"+vm.ID+`"`, ":"+ids[i]+`"`)
			puts = append(puts, object.Map{"requestPut": entry{[]byte(r.Replace(string(e.Key))), []byte(value)}})
		}
	}
	// A running API server would have each new object converted in a call of its own.
	b.server.Process.Kill()
	for some := range slices.Chunk(puts, etcdTransaction) {
		if err := b.callEtcd("txn", object.Map{"success": some}, new(any)); err != nil {
			return nil, err
		}
	}
	if err := b.server.Restart(); err != nil {
		return nil, err
	}
	return machines, b.await("machines seeded", count, func() (int, error) { return b.fleet.vsphereMachines.count(isProvisioned), nil })
}

func (b *testbed) serveWebhooksOnly() error {
	const elsewhere = "--namespace=kube-public"
	b.collector.Kill()
	b.coreManager.Kill()
	if err := errors.Join(b.stop(), b.startCore(elsewhere)); err != nil {
		return err
	}
	_, err := b.install.Run(b.local.Binary, "webhooks", b.flags(elsewhere)...)
	return err
}

// entriesOf returns the machine's three objects as they are stored, and their UIDs.
func (b *testbed) entriesOf(m *fixture.Machine) (entries []entry, uids []string, err error) {
	for _, kind := range []object.Kind{object.Machine, object.VSphereVM, object.VSphereMachine} {
		o := object.New(kind, m.Name, nil)
		if err := b.server.Client.Get(b.ctx, client.ObjectKey{Namespace: namespace, Name: m.Name}, o.Unstructured); err != nil {
			return nil, nil, err
		}
		key := fmt.Sprintf("/%s/%s/%ss/%s/%s", b.server.Name, kind.GVK().Group, strings.ToLower(kind.Name), namespace, m.Name)
		var found struct{ Kvs []entry }
		if err := b.callEtcd("range", entry{Key: []byte(key)}, &found); err != nil || len(found.Kvs) != 1 {
			return nil, nil, errors.Join(fmt.Errorf("etcd does not give %s", key), err)
		}
		entries, uids = append(entries, found.Kvs[0]), append(uids, string(o.GetUID()))
	}
	return entries, uids, nil
}

func (b *testbed) callEtcd(method string, request, result any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	url, err := b.local.EtcdURL()
	if err != nil {
		return err
	}
	reply, err := http.Post(url+"/v3/kv/"+method, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd's %s: %s", method, reply.Status)
	}
	return json.NewDecoder(reply.Body).Decode(result)
}
