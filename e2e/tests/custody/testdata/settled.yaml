# Recorded with the build of commit cb66521. record_test.go says how to do that again.
objects:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    finalizers:
    - cluster.cluster.x-k8s.io
    name: settled
    uid: 48087ade-f83a-42f4-b3bf-ab8fcc7831f4
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereCluster
      name: settled
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereCluster
  metadata:
    finalizers:
    - vspherecluster.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: settled
    name: settled
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: settled
      uid: 48087ade-f83a-42f4-b3bf-ab8fcc7831f4
    uid: ae659fab-4e35-41f2-b112-2e861178e33c
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    identityRef:
      kind: Secret
      name: settled-login
    server: 127.0.0.1:39719
    thumbprint: 8C:29:70:3B:85:C9:4A:83:56:64:EE:92:6D:28:6E:EA:07:A6:82:D5:2C:EA:F6:8E:68:F3:8A:51:E6:44:8D:D3
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:22Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:22Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:22Z"
      message: ""
      observedGeneration: 1
      reason: Pinned
      status: "True"
      type: VCenterVerified
    - lastTransitionTime: "2026-12-29T11:24:22Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:22Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:22Z"
          status: "True"
          type: VCenterAvailable
    initialization:
      provisioned: true
    vCenterVersion: 8.0.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      example.com/look-again: "2026-12-29T11:24:32Z"
    finalizers:
    - machine.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: settled
      cluster.x-k8s.io/control-plane: ""
      node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
    name: settled-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: settled
      uid: 48087ade-f83a-42f4-b3bf-ab8fcc7831f4
    uid: dc81086b-2e27-4e73-a287-5ad71ef7cad3
  spec:
    bootstrap:
      dataSecretName: settled-bootstrap
    clusterName: settled
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: settled-a
    providerID: vsphere://42f29b64-9d87-4653-ac82-90c6f7d21c62
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 2b9cce21-ca3b-49e0-8a2c-9798731830bb
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: b678dab0-ebc5-48e9-9cf5-94f31510ed12
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: settled
    name: settled-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: settled-a
      uid: dc81086b-2e27-4e73-a287-5ad71ef7cad3
    uid: 5d163d9e-4844-46a4-8acf-e6dfc6e7f7f7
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
    providerID: vsphere://42f29b64-9d87-4653-ac82-90c6f7d21c62
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    addresses:
    - address: 192.0.2.10
      type: ExternalIP
    - address: settled-a
      type: InternalDNS
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:31Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:31Z"
      message: ""
      observedGeneration: 2
      reason: Registered
      status: "True"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:24:30Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:27Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:31Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:30Z"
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
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 2b9cce21-ca3b-49e0-8a2c-9798731830bb
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: b678dab0-ebc5-48e9-9cf5-94f31510ed12
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: settled
      cluster.x-k8s.io/control-plane: ""
    name: settled-a
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: settled-a
      uid: 5d163d9e-4844-46a4-8acf-e6dfc6e7f7f7
    uid: 2b9cce21-ca3b-49e0-8a2c-9798731830bb
  spec:
    biosUUID: 42f29b64-9d87-4653-ac82-90c6f7d21c62
    bootstrapRef:
      name: settled-bootstrap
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
    server: 127.0.0.1:39719
    template: ubuntu
    thumbprint: 8C:29:70:3B:85:C9:4A:83:56:64:EE:92:6D:28:6E:EA:07:A6:82:D5:2C:EA:F6:8E:68:F3:8A:51:E6:44:8D:D3
  status:
    addresses:
    - 192.0.2.10
    cloneMode: fullClone
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:30Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:30Z"
      message: ""
      observedGeneration: 2
      reason: InfoReported
      status: "True"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:24:27Z"
      message: ""
      observedGeneration: 2
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:30Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:28Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:30Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:30Z"
          status: "True"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:24:27Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:24:30Z"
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
    uid: 3102cff7-d074-4d1c-a82e-7f8ce02525ea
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
      cluster.x-k8s.io/cluster-name: settled
    name: settled-a-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: settled-a
      uid: 2b9cce21-ca3b-49e0-8a2c-9798731830bb
    uid: b680482d-93a2-42c1-b9db-1a8469fdebb3
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: settled-a-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:30Z"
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
      cluster.x-k8s.io/cluster-name: settled
    name: settled-a-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: settled-a-0-0
      uid: b680482d-93a2-42c1-b9db-1a8469fdebb3
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: 3102cff7-d074-4d1c-a82e-7f8ce02525ea
    uid: b107957a-f4bb-4604-9946-e3d6708b9b2f
  spec:
    address: 192.0.2.10
    claimRef:
      name: settled-a-0-0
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
      cluster.x-k8s.io/cluster-name: settled
    name: settled-bootstrap
    uid: b9e9565d-6b1b-4bbc-8304-49475d840037
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: settled
    name: settled-kubeconfig
    uid: 5c82fbe6-09f5-48fa-8abd-b7ae9a65a66f
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    finalizers:
    - vspherecluster/infrastructure.cluster.x-k8s.io
    labels:
      capv-rs.infrastructure.cluster.x-k8s.io/credentials: "true"
    name: settled-login
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereCluster
      name: settled
      uid: ae659fab-4e35-41f2-b112-2e861178e33c
    uid: b0343b2f-8f5b-4dd9-b522-9a24457be03b
  type: Opaque
server: 127.0.0.1:39719
thumbprint: 8C:29:70:3B:85:C9:4A:83:56:64:EE:92:6D:28:6E:EA:07:A6:82:D5:2C:EA:F6:8E:68:F3:8A:51:E6:44:8D:D3
vms:
- biosUUID: 42f29b64-9d87-4653-ac82-90c6f7d21c62
  diskUUID: 6000C297-6db8-440a-87a9-cf2f4f382e19
  extraConfig:
    capv-rs.disks: 6000C297-6db8-440a-87a9-cf2f4f382e19
    capv-rs.stamp: b678dab0-ebc5-48e9-9cf5-94f31510ed12
    guestinfo.metadata: |2

      instance-id: "settled-a"
      local-hostname: "settled-a"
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
  instanceUUID: 2b9cce21-ca3b-49e0-8a2c-9798731830bb
  mac: 00:50:56:a0:00:08
  name: settled-a
  running: true
