//go:build kind

// Package certmanager stands in for cert-manager's controllers. It gives each Certificate a self-signed Secret, anew if
// that is deleted, and honours the annotation inject-ca-from.
package certmanager

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/object"
)

var (
	certificate = object.Kind{APIVersion: "cert-manager.io/v1", Name: "Certificate"}
	injectable  = []object.Kind{
		object.CRD,
		{APIVersion: "admissionregistration.k8s.io/v1", Name: "MutatingWebhookConfiguration"},
		{APIVersion: "admissionregistration.k8s.io/v1", Name: "ValidatingWebhookConfiguration"},
	}
)

type standIn struct {
	client.Client
	// injected has the generation and the CA with which each object was last seen to be right.
	injected map[types.UID]injection
}

type injection struct {
	generation int64
	ca         string
}

// Run works until ctx ends. It tells report of errors, and tries again.
func Run(ctx context.Context, cluster client.Client, report func(error)) {
	s := standIn{cluster, map[types.UID]injection{}}
	for tick := time.Tick(2 * time.Second); ctx.Err() == nil; <-tick {
		if err := s.sync(ctx); err != nil && ctx.Err() == nil {
			report(err)
		}
	}
}

func (s standIn) sync(ctx context.Context) error {
	var certificates unstructured.UnstructuredList
	certificates.SetGroupVersionKind(certificate.GVK())
	errs := []error{s.List(ctx, &certificates)}
	cas := map[string]string{}
	for _, c := range certificates.Items {
		ca, err := s.issue(ctx, object.Object{Unstructured: &c})
		cas[c.GetNamespace()+"/"+c.GetName()], errs = base64.StdEncoding.EncodeToString(ca), append(errs, err)
	}
	for _, kind := range injectable {
		// Only the metadata, since the CRDs are megabytes.
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind.GVK())
		errs = append(errs, s.List(ctx, &list))
		for _, item := range list.Items {
			ca := cas[item.Annotations["cert-manager.io/inject-ca-from"]]
			if ca != "" && s.injected[item.UID] != (injection{item.Generation, ca}) {
				errs = append(errs, s.inject(ctx, object.New(kind, item.Name, nil), ca))
			}
		}
	}
	return errors.Join(errs...)
}

// issue returns the CA of a Certificate's Secret, which it creates if need be.
func (s standIn) issue(ctx context.Context, c object.Object) ([]byte, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.GetNamespace(), Name: c.Str("spec.secretName")}}
	if err := s.Get(ctx, client.ObjectKeyFromObject(secret), secret); !apierrors.IsNotFound(err) {
		return secret.Data["ca.crt"], err
	}
	// As by cert-manager's defaults: RSA 2048 in PKCS #1, not a CA, and an empty subject.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		DNSNames: c.Strings("spec.dnsNames"), NotBefore: time.Now(), NotAfter: time.Now().AddDate(0, 0, 90),
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	secret.Type, secret.Data = corev1.SecretTypeTLS, map[string][]byte{
		"ca.crt": cert, "tls.crt": cert, "tls.key": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}
	if err := s.Create(ctx, secret); err != nil {
		return nil, err
	}
	return cert, nil
}

func (s standIn) inject(ctx context.Context, o object.Object, ca string) error {
	if err := s.Get(ctx, client.ObjectKeyFromObject(o), o.Unstructured); err != nil {
		return err
	}
	for _, hook := range append(o.Items("webhooks"), o) {
		for _, path := range []string{"clientConfig", "spec.conversion.webhook.clientConfig"} {
			if hook.Get(path) != nil {
				hook.Set(path+".caBundle", ca)
			}
		}
	}
	if err := s.Update(ctx, o.Unstructured); err != nil {
		return err
	}
	s.injected[o.GetUID()] = injection{o.GetGeneration(), ca}
	return nil
}
