package bench

// Latency between the provider and an API server.

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// atDistance returns a kubeconfig that reaches the same server with the profile's latency.
func (b *testbed) atDistance(kubeconfig []byte) ([]byte, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil || b.Profile.OneWay == 0 {
		return kubeconfig, err
	}
	for _, cluster := range config.Clusters {
		address, err := relay(b.ctx, strings.TrimPrefix(cluster.Server, "https://"), b.Profile.OneWay)
		if err != nil {
			return nil, err
		}
		cluster.Server = "https://" + address
	}
	return clientcmd.Write(*config)
}

// relay passes connections on to target until ctx ends, with each byte that much later. It returns its own address.
func relay(ctx context.Context, target string, delay time.Duration) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			go carry(near, far, delay)
			go carry(far, near, delay)
		}
	}()
	return listener.Addr().String(), nil
}

// carry keeps many chunks under way at once, so that the delay does not limit the bandwidth.
func carry(from, to net.Conn, delay time.Duration) {
	type chunk struct {
		bytes []byte
		due   time.Time
	}
	underWay := make(chan chunk, 1024)
	defer close(underWay)
	go func() {
		defer to.Close()
		for c := range underWay {
			time.Sleep(time.Until(c.due))
			// A broken connection also ends the other direction, which closes from.
			_, _ = to.Write(c.bytes)
		}
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		underWay <- chunk{slices.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}
