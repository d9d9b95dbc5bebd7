package install

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"capv-rs/e2e/internal/environment/forward"
)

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
				forward.Pipe(stream, to)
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
