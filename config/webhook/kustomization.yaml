apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - certificate.yaml
  - mutating.yaml
  - validating.yaml
  - keep-address-claims.yaml
  - keep-login-secrets.yaml
