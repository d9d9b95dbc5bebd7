package vcenter

// The front's certificate and the CA that signs it.

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25/soap"
)

type authority struct {
	ca   *tls.Certificate
	leaf atomic.Pointer[tls.Certificate]
}

// issue signs template with parent, or with its own key if parent is nil.
func issue(template *x509.Certificate, parent *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.BasicConstraintsValid = true
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func (a *authority) init() (err error) {
	name := pkix.Name{CommonName: "vCenter simulator CA " + rand.Text()[:8]}
	if a.ca, err = issue(&x509.Certificate{Subject: name, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, nil); err != nil {
		return err
	}
	return a.renew()
}

func (a *authority) renew() error {
	leaf, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "vCenter simulator"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, a.ca)
	if err == nil {
		a.leaf.Store(leaf)
	}
	return err
}

func (a *authority) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return a.leaf.Load(), nil
}

// CA is the certificate of this instance's CA, in PEM. The front's certificate is valid for 127.0.0.1 alone.
func (vc *VCenter) CA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: vc.trust.ca.Leaf.Raw}))
}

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
