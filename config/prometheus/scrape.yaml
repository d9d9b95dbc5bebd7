apiVersion: v1
kind: ServiceAccount
metadata:
  name: capv-metrics-reader
---
apiVersion: v1
kind: Secret
metadata:
  name: capv-metrics-reader
  annotations:
    kubernetes.io/service-account.name: capv-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capv-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capv-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: capv-metrics-reader
subjects:
  - kind: ServiceAccount
    name: capv-metrics-reader
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: capv-controller-manager
spec:
  selector:
    matchLabels:
      cluster.x-k8s.io/provider: infrastructure-vsphere
  podMetricsEndpoints:
    - port: metrics
      scheme: https
      # Otherwise the label `namespace` of capv_machines would become the manager's own.
      honorLabels: true
      authorization:
        credentials:
          name: capv-metrics-reader
          key: token
      # No certificate names the Pod's address. The token can read metrics and nothing else.
      tlsConfig:
        insecureSkipVerify: true
      # Other controllers export the same controller_runtime names; the alerts select on this.
      relabelings:
        - targetLabel: job
          replacement: capv-rs
