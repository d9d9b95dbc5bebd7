# Everything about a site or a cluster comes from the Cluster's variables, so one class serves all.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereClusterTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME:=vsphere}'
spec:
  template:
    metadata:
      annotations:
        #include cluster-options.yaml
    spec:
      server: set-by-variable
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME:=vsphere}'
spec:
  template:
    spec:
      template: set-by-variable
      network:
        devices:
          - networkName: set-by-variable
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME:=vsphere}'
spec:
  template:
    spec:
      kubeadmConfigSpec:
        #include kubeadm-control-plane.yaml
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME:=vsphere}'
spec:
  template:
    spec:
      #include kubeadm-worker.yaml
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: '${CLUSTER_CLASS_NAME:=vsphere}'
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereClusterTemplate
      name: '${CLUSTER_CLASS_NAME:=vsphere}'
  controlPlane:
    #include node-deletion.yaml
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: '${CLUSTER_CLASS_NAME:=vsphere}'
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: VSphereMachineTemplate
        name: '${CLUSTER_CLASS_NAME:=vsphere}'
  workers:
    machineDeployments:
      - class: worker
        #include node-deletion.yaml
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: '${CLUSTER_CLASS_NAME:=vsphere}'
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            name: '${CLUSTER_CLASS_NAME:=vsphere}'
  variables:
    #include class-variables.yaml
  patches:
    #include class-patches.yaml
