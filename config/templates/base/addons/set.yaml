# Reconcile, so that a changed password or thumbprint reaches the workload cluster.
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: '${CLUSTER_NAME}-addons'
  #include labels.yaml
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: '${CLUSTER_NAME}'
  resources:
    - kind: ConfigMap
      name: '${CLUSTER_NAME}-addons'
    - kind: Secret
      name: '${CLUSTER_NAME}-addons'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: '${CLUSTER_NAME}-addons'
  #include labels.yaml
data:
  cloud-provider.yaml: |
    #include addons/cloud-provider.yaml
  csi.yaml: |
    #include addons/csi-access.yaml
    ---
    #include addons/csi-controller.yaml
    ---
    #include addons/csi-node.yaml
---
# Every administrator of the workload cluster can read these accounts, so they never default to the cluster's own.
apiVersion: v1
kind: Secret
metadata:
  name: '${CLUSTER_NAME}-addons'
  #include labels.yaml
    # Its owner is the ClusterResourceSet, which outlives the Cluster.
    capv-rs.infrastructure.cluster.x-k8s.io/delete-with-cluster: "true"
type: addons.cluster.x-k8s.io/resource-set
stringData:
  cloud-provider.yaml: |
    #include addons/cloud-provider-secret.yaml
  csi.yaml: |
    #include addons/csi-secret.yaml
