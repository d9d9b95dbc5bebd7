apiVersion: v1
kind: ServiceAccount
metadata:
  name: capv-manager
  namespace: capv-system
---
# `clusterctl upgrade` patches CAPV's binding in place and a roleRef cannot change, so the
# account gets its rights through the same aggregate. The label's spelling is CAPV's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capv-aggregated-manager-role
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        capv.infrastucture.cluster.x-k8s.io/aggregate-to-manager: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capv-manager-rolebinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: capv-aggregated-manager-role
subjects:
  - kind: ServiceAccount
    name: capv-manager
    namespace: capv-system
