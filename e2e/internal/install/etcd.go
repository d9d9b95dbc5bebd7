package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
)

// An etcdMember is there for the control plane controller to inspect, hand leadership from and remove. The API
// server keeps its data elsewhere.
type etcdMember struct {
	// secure is the port that the controller reaches, and plain the one for the stand-in itself.
	secure, plain *process.Port
	process       *process.Process
}

var etcdHTTP = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func (w *Workload) addEtcdMember(guest Guest) (*etcdMember, error) {
	ports, err := w.local.Ports(3)
	if err != nil {
		return nil, err
	}
	member, peer := &etcdMember{secure: ports[0], plain: ports[1]}, "http://"+ports[2].Addr()
	dir, ca := filepath.Join(w.dir, guest.Hostname), guest.authority("/etc/kubernetes/pki/etcd/ca")
	if err := ca.writeServing(dir, guest.Hostname, w.local.CA); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "ca.crt"), ca.Cert, 0o600); err != nil {
		return nil, err
	}
	state, cluster := "new", []string{guest.Hostname + "=" + peer}
	if len(w.members) > 0 {
		state = "existing"
		others, err := w.announce(peer)
		if err != nil {
			return nil, err
		}
		cluster = append(cluster, others...)
	}
	member.process, err = w.local.StartTool(tools.Etcd, "workload-"+w.name+"/etcd-"+guest.Hostname,
		"--name="+guest.Hostname, "--data-dir="+filepath.Join(dir, "data"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=https://"+member.secure.Addr()+",http://"+member.plain.Addr(), "--advertise-client-urls=https://"+member.secure.Addr(),
		"--cert-file="+filepath.Join(dir, "tls.crt"), "--key-file="+filepath.Join(dir, "tls.key"),
		"--client-cert-auth", "--trusted-ca-file="+filepath.Join(dir, "ca.crt"),
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer,
		"--initial-cluster="+strings.Join(cluster, ","), "--initial-cluster-state="+state,
		// Machines come and go faster here than the five seconds for which etcd wants to have known its peers.
		"--strict-reconfig-check=false", "--heartbeat-interval=250", "--election-timeout=2500",
	)
	if err != nil {
		return nil, err
	}
	w.members, w.stops = append(w.members, member), append(w.stops, member.process.Kill)
	return member, member.process.Await(func() error { return member.call("member/list", `{"linearizable":true}`, new(any)) })
}

// announce adds a peer to the cluster and returns the other members as "name=peer".
func (w *Workload) announce(peer string) (others []string, err error) {
	// The control plane controller removes the oldest members first.
	newest := w.members[len(w.members)-1]
	var list struct {
		Members []struct {
			Name     string
			PeerURLs []string
		}
	}
	err = newest.process.Await(func() error {
		// An earlier attempt may have succeeded without a reply, so check the member list instead of the error.
		addErr := newest.call("member/add", fmt.Sprintf(`{"peerURLs":[%q]}`, peer), new(any))
		list.Members, others = nil, nil
		listErr := newest.call("member/list", "{}", &list)
		for _, member := range list.Members {
			if !slices.Contains(member.PeerURLs, peer) {
				others = append(others, member.Name+"="+member.PeerURLs[0])
			}
		}
		if len(others) == len(list.Members) {
			return cmp.Or(addErr, listErr, fmt.Errorf("%s is not a member", peer))
		}
		return nil
	})
	return others, err
}

func (m *etcdMember) call(method, body string, result any) error {
	reply, err := etcdHTTP.Post("http://"+m.plain.Addr()+"/v3/cluster/"+method, "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("etcd's %s: %s: %s", method, reply.Status, text)
	}
	return json.NewDecoder(reply.Body).Decode(result)
}
