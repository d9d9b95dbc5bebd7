// Package forward passes TCP connections on, as a load balancer does.
package forward

import (
	"io"
	"net"
	"time"
)

// Start passes each connection to an address on to the first of the targets that accepts it, until the listener is closed.
func Start(from string, targets func() []string) (net.Listener, error) {
	listener, err := net.Listen("tcp4", from)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go Pipe(conn, targets()...)
		}
	}()
	return listener, nil
}

// To is the targets of a forward that has one.
func To(address string) func() []string { return func() []string { return []string{address} } }

// Pipe joins conn to the first address that accepts, until either side ends.
func Pipe(conn io.ReadWriteCloser, addresses ...string) {
	defer conn.Close()
	for _, address := range addresses {
		target, err := net.DialTimeout("tcp4", address, 5*time.Second)
		if err != nil {
			continue
		}
		go func() {
			defer target.Close()
			_, _ = io.Copy(target, conn)
		}()
		_, _ = io.Copy(conn, target)
		return
	}
}
