apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: any
  annotations:
    cert-manager.io/inject-ca-from: capv-system/capv-serving-cert
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service:
          namespace: capv-system
          name: capv-webhook-service
          path: /convert
