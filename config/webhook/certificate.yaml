apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: capv-selfsigned-issuer
  namespace: capv-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: capv-serving-cert
  namespace: capv-system
spec:
  secretName: capv-webhook-service-cert
  dnsNames:
    - capv-webhook-service.capv-system.svc
    - capv-webhook-service.capv-system.svc.cluster.local
  issuerRef:
    kind: Issuer
    name: capv-selfsigned-issuer
