# The generated CRDs, wired to the conversion webhook and labelled for `clusterctl move`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
patches:
  - path: conversion.yaml
    target:
      kind: CustomResourceDefinition
  # No Cluster owns these, so `move` would leave them behind. The hierarchy label also takes
  # an identity's Secret and a zone's failure domain.
  - target:
      kind: CustomResourceDefinition
      name: vsphere(clusteridentities|deploymentzones|failuredomains)\..*
    patch: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: any
        labels:
          clusterctl.cluster.x-k8s.io/move-hierarchy: ""
