apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: '${CLUSTER_NAME}'
  #include labels.yaml
spec:
  #include cluster-network.yaml
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: '${CLUSTER_NAME}'
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: '${CLUSTER_NAME}'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  name: '${CLUSTER_NAME}'
  #include labels.yaml
  annotations:
    #include cluster-options.yaml
    #include machine-options.yaml
    #include? remote-zones.yaml
spec:
  #include vsphere-cluster.yaml
  #include? zone-selector.yaml
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_NAME}'
  #include labels.yaml
spec:
  template:
    spec:
      #include vsphere-machine.yaml
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_NAME}-worker'
  #include labels.yaml
spec:
  template:
    spec:
      #include vsphere-machine.yaml
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: '${CLUSTER_NAME}'
  #include labels.yaml
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: '${KUBERNETES_VERSION}'
  machineTemplate:
    spec:
      #include node-deletion.yaml
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: '${CLUSTER_NAME}'
  kubeadmConfigSpec:
    #include kubeadm-control-plane.yaml
    #include users.yaml
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: '${CLUSTER_NAME}-md-0'
  #include labels.yaml
spec:
  template:
    spec:
      #include kubeadm-worker.yaml
      #include users.yaml
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: '${CLUSTER_NAME}-md-0'
  #include labels.yaml
spec:
  clusterName: '${CLUSTER_NAME}'
  replicas: ${WORKER_MACHINE_COUNT}
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: '${CLUSTER_NAME}'
      version: '${KUBERNETES_VERSION}'
      #include node-deletion.yaml
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: '${CLUSTER_NAME}-md-0'
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: '${CLUSTER_NAME}-worker'
