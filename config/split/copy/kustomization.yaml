# The Deployment alone, from which each further manager is made.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../manager
labels:
  - pairs:
      cluster.x-k8s.io/provider: infrastructure-vsphere
    includeSelectors: true
patches:
  - target:
      kind: Namespace|Secret
    patch: |
      {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
