apiVersion: v1
kind: Namespace
metadata:
  name: capv-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
