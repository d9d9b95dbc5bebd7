# The provider with its fleet split between three managers; see docs/performance.md.
# CAPV_SPLIT_BY is namespace or watch-filter. The original Deployment takes team-a, and serves the webhooks.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - team-b
  - team-c
patches:
  - target:
      kind: Deployment
      name: capv-controller-manager
      labelSelector: control-plane=controller-manager
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--${CAPV_SPLIT_BY:=namespace}=team-a"}
