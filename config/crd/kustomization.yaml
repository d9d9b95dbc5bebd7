# The generated CRDs, wired to the conversion webhook.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
patches:
  - path: conversion.yaml
    target:
      kind: CustomResourceDefinition
