package install

import (
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// forward passes the connections to one address on to another, until stop is called.
func forward(from, to string) (stop func(), err error) {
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
			go pipe(conn, to)
		}
	}()
	return func() { listener.Close() }, nil
}

// pipe joins conn to an address until either side ends.
func pipe(conn io.ReadWriteCloser, to string) {
	defer conn.Close()
	target, err := net.Dial("tcp4", to)
	if err != nil {
		return
	}
	go func() {
		defer target.Close()
		_, _ = io.Copy(target, conn)
	}()
	_, _ = io.Copy(conn, target)
}

// A portForwarder is a kubelet's /portForward. It maps each port of the Node to a local address.
type portForwarder map[string]string

func (p portForwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			to, open := p[stream.Headers().Get(corev1.PortHeader)]
			if open && stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
				pipe(stream, to)
			} else {
				stream.Close()
			}
		}()
		return nil
	})
	if conn != nil {
		<-conn.CloseChan()
		conn.Close()
	}
}
