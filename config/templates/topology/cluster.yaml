apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: '${CLUSTER_NAME}'
  #include labels.yaml
spec:
  #include cluster-network.yaml
  topology:
    classRef:
      name: '${CLUSTER_CLASS_NAME:=vsphere}'
    version: '${KUBERNETES_VERSION}'
    controlPlane:
      metadata:
        annotations:
          #include machine-options.yaml
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - class: worker
          name: md-0
          metadata:
            annotations:
              #include machine-options.yaml
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: vsphereCluster
        value:
          #include vsphere-cluster.yaml
      - name: vsphereMachine
        value:
          #include vsphere-machine.yaml
      - name: sshKey
        value: '${VSPHERE_SSH_AUTHORIZED_KEY//'/''}'
      - name: vipInterface
        value: ${VIP_NETWORK_INTERFACE:=""}
