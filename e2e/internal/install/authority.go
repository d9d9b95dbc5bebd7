package install

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"

	"capv-rs/e2e/internal/environment/pki"
)

// An authority is a CA that Cluster API made and handed to a guest.
type authority struct{ pki.Pair }

func (g Guest) authority(path string) authority {
	return authority{pki.Pair{Cert: []byte(g.Files[path+".crt"]), Key: []byte(g.Files[path+".key"])}}
}

// writeServing stores a certificate for the loopback address in dir. Its chain leads to a and to also.
func (a authority) writeServing(dir, name string, also *pki.CA) error {
	issuer, issuerErr := a.TLS()
	other, otherErr := also.TLS()
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(issuerErr, otherErr, keyErr); err != nil {
		return err
	}
	leaf, leafErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.ParseIP(Loopback)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, issuer.Leaf, key.Public(), issuer.PrivateKey)
	cross := *issuer.Leaf
	cross.SignatureAlgorithm = x509.UnknownSignatureAlgorithm
	bridge, bridgeErr := x509.CreateCertificate(rand.Reader, &cross, other.Leaf, cross.PublicKey, other.PrivateKey)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	if err := errors.Join(leafErr, bridgeErr, keyErr); err != nil {
		return err
	}
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	return pki.Pair{Cert: slices.Concat(encode("CERTIFICATE", leaf), encode("CERTIFICATE", bridge)), Key: encode("EC PRIVATE KEY", keyDER)}.Write(dir)
}
