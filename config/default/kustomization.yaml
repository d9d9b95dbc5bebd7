# The whole provider. It holds clusterctl variables, so install it through clusterctl.
# Object names are CAPV's, so that an upgrade replaces its objects instead of adding to them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../manager
  - ../rbac
  - ../webhook
labels:
  - pairs:
      cluster.x-k8s.io/provider: infrastructure-vsphere
    includeSelectors: true
