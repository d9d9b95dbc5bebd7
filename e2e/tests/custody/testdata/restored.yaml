# Recorded with the build of commit cb66521. record_test.go says how to do that again.
objects:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    finalizers:
    - cluster.cluster.x-k8s.io
    name: restored
    uid: 40d6186c-2487-406e-b93f-51580ecd7071
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereCluster
      name: restored
    paused: false
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereCluster
  metadata:
    finalizers:
    - vspherecluster.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: restored
    name: restored
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: restored
      uid: 40d6186c-2487-406e-b93f-51580ecd7071
    uid: ad115b18-8fd8-47b2-8df3-9aad73c50e76
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    identityRef:
      kind: Secret
      name: restored-login
    server: 127.0.0.1:45881
    thumbprint: 4D:39:D4:0D:EF:86:70:69:26:CB:B4:8A:DB:65:2A:C6:65:FB:2D:D5:E6:4E:95:41:C8:61:4B:6B:44:76:37:7D
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 1
      reason: Pinned
      status: "True"
      type: VCenterVerified
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:08Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:08Z"
          status: "True"
          type: VCenterAvailable
    initialization:
      provisioned: true
    vCenterVersion: 8.0.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    finalizers:
    - machine.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: restored
      cluster.x-k8s.io/control-plane: ""
      node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
    name: restored-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: restored
      uid: 40d6186c-2487-406e-b93f-51580ecd7071
    uid: b6466c98-edd4-438d-b507-d3155f12a74b
  spec:
    bootstrap:
      dataSecretName: restored-bootstrap
    clusterName: restored
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: restored-a
    providerID: vsphere://42b451da-c336-4a7b-a043-04590a8e8d69
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: e4371691-c5ad-4616-9b49-6d36a6696393
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 32c5804d-06c5-4347-bc8c-8d35fe9c2b95
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: restored
    name: restored-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: restored-a
      uid: b6466c98-edd4-438d-b507-d3155f12a74b
    uid: 66a4e1bb-2eae-4e0c-a4f7-1d77929c308d
  spec:
    datacenter: DC0
    datastore: LocalDS_0
    folder: /DC0/vm
    network:
      devices:
      - addressesFromPools:
        - apiGroup: ipam.example.com
          kind: Pool
          name: pool
        networkName: VM Network
    providerID: vsphere://42b451da-c336-4a7b-a043-04590a8e8d69
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    addresses:
    - address: 192.0.2.10
      type: ExternalIP
    - address: restored-a
      type: InternalDNS
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:09Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:25:09Z"
      message: ""
      observedGeneration: 1
      reason: Provisioned
      status: "True"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:25:07Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:11Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:11Z"
          status: "True"
          type: VMProvisioned
    initialization:
      provisioned: true
    network:
    - connected: true
      ipAddrs:
      - 192.0.2.10
      macAddr: 00:50:56:a0:00:08
      networkName: VM Network
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereVM
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/arrived-unowned: a9c29dd0-b1bd-4606-b29d-fdac9162c6fb
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: e4371691-c5ad-4616-9b49-6d36a6696393
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 32c5804d-06c5-4347-bc8c-8d35fe9c2b95
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: restored
      cluster.x-k8s.io/control-plane: ""
    name: restored-a
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: restored-a
      uid: 66a4e1bb-2eae-4e0c-a4f7-1d77929c308d
    uid: a9c29dd0-b1bd-4606-b29d-fdac9162c6fb
  spec:
    biosUUID: 42b451da-c336-4a7b-a043-04590a8e8d69
    bootstrapRef:
      name: restored-bootstrap
    datacenter: DC0
    datastore: LocalDS_0
    folder: /DC0/vm
    network:
      devices:
      - addressesFromPools:
        - apiGroup: ipam.example.com
          kind: Pool
          name: pool
        networkName: VM Network
    os: Linux
    resourcePool: /DC0/host/DC0_C0/Resources
    server: 127.0.0.1:45881
    template: ubuntu
    thumbprint: 4D:39:D4:0D:EF:86:70:69:26:CB:B4:8A:DB:65:2A:C6:65:FB:2D:D5:E6:4E:95:41:C8:61:4B:6B:44:76:37:7D
  status:
    addresses:
    - 192.0.2.10
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 1
      reason: InfoReported
      status: "True"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 1
      reason: Provisioned
      status: "True"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:25:07Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          status: "True"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:25:08Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:25:08Z"
          status: "True"
          type: VMProvisioned
    host: DC0_C0_H0
    network:
    - connected: true
      ipAddrs:
      - 192.0.2.10
      macAddr: 00:50:56:a0:00:08
      networkName: VM Network
    ready: true
    vmRef: VirtualMachine:vm-57
- apiVersion: ipam.example.com/v1
  kind: Pool
  metadata:
    name: pool
    uid: ae7896f2-7999-40ff-838a-93a60d7a3360
  spec:
    addresses:
    - 192.0.2.10
    - 192.0.2.11
    - 192.0.2.12
    - 192.0.2.13
    gateway: 192.0.2.1
    prefix: 24
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
    - ipam.cluster.x-k8s.io/ReleaseAddress
    labels:
      cluster.x-k8s.io/cluster-name: restored
    name: restored-a-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: restored-a
      uid: a9c29dd0-b1bd-4606-b29d-fdac9162c6fb
    uid: 547950a6-0d5f-4282-8778-62eafec71c61
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: restored-a-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers:
    - ipam.cluster.x-k8s.io/ProtectAddress
    labels:
      cluster.x-k8s.io/cluster-name: restored
    name: restored-a-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: restored-a-0-0
      uid: 547950a6-0d5f-4282-8778-62eafec71c61
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: ae7896f2-7999-40ff-838a-93a60d7a3360
    uid: 0b379a68-5d0a-4870-bbbc-7b58de15cc9b
  spec:
    address: 192.0.2.10
    claimRef:
      name: restored-a-0-0
    gateway: 192.0.2.1
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
    prefix: 24
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: restored
    name: restored-bootstrap
    uid: cb2a1def-739d-42d9-9a8c-c194fe6591a9
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: restored
    name: restored-kubeconfig
    uid: 109a9a44-2881-4416-963c-878a3c3f4ae0
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    finalizers:
    - vspherecluster/infrastructure.cluster.x-k8s.io
    labels:
      capv-rs.infrastructure.cluster.x-k8s.io/credentials: "true"
    name: restored-login
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereCluster
      name: restored
      uid: ad115b18-8fd8-47b2-8df3-9aad73c50e76
    uid: 8ecae933-d732-41ce-91ac-8c581ebc0f14
  type: Opaque
server: 127.0.0.1:45881
thumbprint: 4D:39:D4:0D:EF:86:70:69:26:CB:B4:8A:DB:65:2A:C6:65:FB:2D:D5:E6:4E:95:41:C8:61:4B:6B:44:76:37:7D
vms:
- biosUUID: 42b451da-c336-4a7b-a043-04590a8e8d69
  diskUUID: 6000C29f-0058-4fbc-a9e4-f3cca5063332
  extraConfig:
    capv-rs.disks: 6000C29f-0058-4fbc-a9e4-f3cca5063332
    capv-rs.stamp: 32c5804d-06c5-4347-bc8c-8d35fe9c2b95
    guestinfo.metadata: |2

      instance-id: "restored-a"
      local-hostname: "restored-a"
      wait-on-network:
        ipv4: false
        ipv6: false
      network:
        version: 2
        ethernets:
          id0:
            match:
              macaddress: "00:50:56:a0:00:08"
            set-name: "eth0"
            wakeonlan: true
            dhcp4: false
            dhcp6: false
            accept-ra: false
            addresses:
            - "192.0.2.10/24"
            gateway4: "192.0.2.1"
    guestinfo.metadata.encoding: base64
    guestinfo.userdata: |
      #cloud-config
      write_files:
      - path: /etc/cluster
        content: join-workload=shared
    guestinfo.userdata.encoding: base64
  id: vm-57
  instanceUUID: e4371691-c5ad-4616-9b49-6d36a6696393
  mac: 00:50:56:a0:00:08
  name: restored-a
  running: true
