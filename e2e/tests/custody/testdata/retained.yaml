# Recorded with the build of commit cb66521. record_test.go says how to do that again.
objects:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    finalizers:
    - cluster.cluster.x-k8s.io
    name: retained
    uid: 4d3b8a68-6dad-4d91-b434-e3bbffb6117b
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereCluster
      name: retained
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereCluster
  metadata:
    finalizers:
    - vspherecluster.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: retained
    name: retained
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: retained
      uid: 4d3b8a68-6dad-4d91-b434-e3bbffb6117b
    uid: 0a809ea8-5407-4d6c-893d-c2efebeaf87d
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    identityRef:
      kind: Secret
      name: retained-login
    server: 127.0.0.1:42561
    thumbprint: 4C:72:E2:3D:12:15:78:70:F0:43:F2:37:C1:43:ED:28:E0:F6:09:72:92:96:DF:71:16:B4:4D:B4:33:93:66:01
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:24Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:24Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:24Z"
      message: ""
      observedGeneration: 1
      reason: Pinned
      status: "True"
      type: VCenterVerified
    - lastTransitionTime: "2026-12-29T11:24:24Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:24Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:24Z"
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
      cluster.x-k8s.io/cluster-name: retained
      node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
    name: retained-kept
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: retained
      uid: 4d3b8a68-6dad-4d91-b434-e3bbffb6117b
    uid: c8bf5024-1e33-4434-a3df-3f3ea61393b3
  spec:
    bootstrap:
      dataSecretName: retained-bootstrap
    clusterName: retained
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: retained-kept
    providerID: vsphere://422e6328-fb00-4b40-8ab7-aeece444e72b
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 9f1d73fc-95b0-4c7a-82ab-dad40d42f1c2
      capv-rs.infrastructure.cluster.x-k8s.io/on-delete: retain
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 4c429d70-6b93-4539-b9aa-7c6bee5d60b0
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: retained
    name: retained-kept
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: retained-kept
      uid: c8bf5024-1e33-4434-a3df-3f3ea61393b3
    uid: b411f709-d045-4cf8-9f4f-43afe63c33b6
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
    providerID: vsphere://422e6328-fb00-4b40-8ab7-aeece444e72b
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    addresses:
    - address: 192.0.2.10
      type: ExternalIP
    - address: retained-kept
      type: InternalDNS
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:32Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:32Z"
      message: ""
      observedGeneration: 2
      reason: Registered
      status: "True"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:24:32Z"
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
        - lastTransitionTime: "2026-12-29T11:24:32Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:32Z"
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
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 9f1d73fc-95b0-4c7a-82ab-dad40d42f1c2
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 4c429d70-6b93-4539-b9aa-7c6bee5d60b0
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: retained
    name: retained-kept
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: retained-kept
      uid: b411f709-d045-4cf8-9f4f-43afe63c33b6
    uid: 9f1d73fc-95b0-4c7a-82ab-dad40d42f1c2
  spec:
    biosUUID: 422e6328-fb00-4b40-8ab7-aeece444e72b
    bootstrapRef:
      name: retained-bootstrap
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
    server: 127.0.0.1:42561
    template: ubuntu
    thumbprint: 4C:72:E2:3D:12:15:78:70:F0:43:F2:37:C1:43:ED:28:E0:F6:09:72:92:96:DF:71:16:B4:4D:B4:33:93:66:01
  status:
    addresses:
    - 192.0.2.10
    cloneMode: fullClone
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:32Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:31Z"
      message: ""
      observedGeneration: 2
      reason: InfoReported
      status: "True"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:24:28Z"
      message: ""
      observedGeneration: 2
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:32Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:29Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:32Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:31Z"
          status: "True"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:24:28Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:24:32Z"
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
    uid: 457aa892-e589-46d0-8e50-3f3bb4ecc1de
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
      cluster.x-k8s.io/cluster-name: retained
    name: retained-kept-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: retained-kept
      uid: 9f1d73fc-95b0-4c7a-82ab-dad40d42f1c2
    uid: be0bb63e-1da1-4298-98bc-006616d961f2
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: retained-kept-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:31Z"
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
      cluster.x-k8s.io/cluster-name: retained
    name: retained-kept-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: retained-kept-0-0
      uid: be0bb63e-1da1-4298-98bc-006616d961f2
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: 457aa892-e589-46d0-8e50-3f3bb4ecc1de
    uid: 2c977d65-7120-4cb1-8f7b-8d7a8c28b892
  spec:
    address: 192.0.2.10
    claimRef:
      name: retained-kept-0-0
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
      cluster.x-k8s.io/cluster-name: retained
    name: retained-bootstrap
    uid: 6ea3a218-0cf4-43cf-8f2d-e9340a0d6564
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: retained
    name: retained-kubeconfig
    uid: 9bc34196-8da6-46a8-aa62-c6c2e74429fc
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    finalizers:
    - vspherecluster/infrastructure.cluster.x-k8s.io
    labels:
      capv-rs.infrastructure.cluster.x-k8s.io/credentials: "true"
    name: retained-login
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereCluster
      name: retained
      uid: 0a809ea8-5407-4d6c-893d-c2efebeaf87d
    uid: 38853593-0de2-40eb-b2dd-937b803f20b8
  type: Opaque
server: 127.0.0.1:42561
thumbprint: 4C:72:E2:3D:12:15:78:70:F0:43:F2:37:C1:43:ED:28:E0:F6:09:72:92:96:DF:71:16:B4:4D:B4:33:93:66:01
vms:
- biosUUID: 422e6328-fb00-4b40-8ab7-aeece444e72b
  diskUUID: 6000C29c-12e9-4cc0-a0e4-4128295edfdd
  extraConfig:
    capv-rs.disks: 6000C29c-12e9-4cc0-a0e4-4128295edfdd
    capv-rs.stamp: 4c429d70-6b93-4539-b9aa-7c6bee5d60b0
    guestinfo.metadata: |2

      instance-id: "retained-kept"
      local-hostname: "retained-kept"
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
  instanceUUID: 9f1d73fc-95b0-4c7a-82ab-dad40d42f1c2
  mac: 00:50:56:a0:00:08
  name: retained-kept
  running: true
- biosUUID: 426b2fa2-dbbf-4c64-a2a9-18117f9ef3c8
  diskUUID: 6000C298-0ac2-41c7-8495-5c98915c84ae
  extraConfig:
    capv-rs.disks: 6000C298-0ac2-41c7-8495-5c98915c84ae
    capv-rs.stamp: 19c4929b-f199-4daa-8bd1-0a147ac63622
    guestinfo.metadata: |2

      instance-id: "retained-left"
      local-hostname: "retained-left"
      wait-on-network:
        ipv4: false
        ipv6: false
      network:
        version: 2
        ethernets:
          id0:
            match:
              macaddress: "00:50:56:a0:00:0f"
            set-name: "eth0"
            wakeonlan: true
            dhcp4: false
            dhcp6: false
            accept-ra: false
            addresses:
            - "192.0.2.11/24"
            gateway4: "192.0.2.1"
    guestinfo.metadata.encoding: base64
    guestinfo.userdata: |
      #cloud-config
      write_files:
      - path: /etc/cluster
        content: join-workload=shared
    guestinfo.userdata.encoding: base64
  id: vm-63
  instanceUUID: 5839d960-5b16-4eb0-a3f2-48a84debd9da
  mac: 00:50:56:a0:00:0f
  name: retained-left
  running: true
