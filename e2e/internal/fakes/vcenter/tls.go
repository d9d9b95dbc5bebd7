package vcenter

// The front's certificate and the CA that signs it.

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"os"
	"sync/atomic"

	"github.com/vmware/govmomi/vim25/soap"

	"capv-rs/e2e/internal/environment/pki"
)

type authority struct {
	ca   *pki.CA
	leaf atomic.Pointer[tls.Certificate]
}

func (a *authority) init() (err error) {
	if a.ca, err = pki.NewCA("vCenter simulator CA " + rand.Text()[:8]); err != nil {
		return err
	}
	return a.renew()
}

func (a *authority) renew() error {
	pair, err := a.ca.AddressOnly("vCenter simulator")
	if err != nil {
		return err
	}
	leaf, err := pair.TLS()
	if err == nil {
		a.leaf.Store(&leaf)
	}
	return err
}

func (a *authority) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return a.leaf.Load(), nil
}

// CA is the certificate of this instance's CA, in PEM. The front's certificate is valid for 127.0.0.1 alone.
func (vc *VCenter) CA() string { return string(vc.trust.ca.Cert) }

// Thumbprint is the SHA-256 thumbprint of the front's current certificate.
func (vc *VCenter) Thumbprint() string { return soap.ThumbprintSHA256(vc.trust.leaf.Load().Leaf) }

// ThumbprintSHA1 is its SHA-1 thumbprint.
func (vc *VCenter) ThumbprintSHA1() string { return soap.ThumbprintSHA1(vc.trust.leaf.Load().Leaf) }

// RenewCertificate gives the front a new certificate from the same CA and, like the restart that goes with a renewal,
// cuts its connections. Sessions survive.
func (vc *VCenter) RenewCertificate() error {
	err := vc.trust.renew()
	vc.CutConnections()
	return err
}

// CutConnections closes every connection to the front.
func (vc *VCenter) CutConnections() {
	for conn := range vc.connections.Range {
		_ = conn.(*tls.Conn).NetConn().Close()
	}
}

// Connections counts the open connections to the front.
func (vc *VCenter) Connections() (n int) {
	for range vc.connections.Range {
		n++
	}
	return n
}

// quietHandshakes is the servers' log. It leaves out refused handshakes, which tests of trust cause on purpose.
type quietHandshakes struct{}

func (quietHandshakes) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("TLS handshake error")) {
		return len(line), nil
	}
	return os.Stderr.Write(line)
}
