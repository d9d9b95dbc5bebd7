// Package pki issues the throwaway certificates of the local environment.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// A Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// A CA signs certificates.
type CA struct {
	Pair
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewCA makes a self-signed authority.
func NewCA(name string) (*CA, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	return issue(template, nil)
}

// Server issues a certificate for the loopback address.
func (ca *CA) Server(name string) (Pair, error) { return ca.server(name, "localhost") }

// AddressOnly is Server without the name localhost, which then gives a mismatch.
func (ca *CA) AddressOnly(name string) (Pair, error) { return ca.server(name) }

func (ca *CA) server(name string, hosts ...string) (Pair, error) {
	return ca.leaf(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    hosts,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// Client issues a certificate for a Kubernetes user.
func (ca *CA) Client(user string, groups ...string) (Pair, error) {
	return ca.leaf(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (ca *CA) leaf(template *x509.Certificate) (Pair, error) {
	template.KeyUsage = x509.KeyUsageDigitalSignature
	issued, err := issue(template, ca)
	if err != nil {
		return Pair{}, err
	}
	return issued.Pair, nil
}

// issue signs template with parent, or with its own new key if there is none.
func issue(template *x509.Certificate, parent *CA) (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	if parent == nil {
		parent = &CA{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	if err != nil {
		return nil, err
	}
	cert, certErr := x509.ParseCertificate(der)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	pair := Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}
	return &CA{pair, cert, key}, errors.Join(certErr, keyErr)
}

// Write stores the pair in dir as tls.crt and tls.key, the names of a Kubernetes TLS Secret.
func (p Pair) Write(dir string) error {
	return errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "tls.crt"), p.Cert, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), p.Key, 0o600),
	)
}

// TLS returns the pair in the form that servers and clients take.
func (p Pair) TLS() (tls.Certificate, error) { return tls.X509KeyPair(p.Cert, p.Key) }
