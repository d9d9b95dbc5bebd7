# Recorded with the build of commit cb66521. record_test.go says how to do that again.
objects:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    finalizers:
    - cluster.cluster.x-k8s.io
    name: held-by-age
    uid: 179c354a-6d1f-467d-8021-9a956f4afaf5
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereCluster
      name: held-by-age
    paused: false
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereCluster
  metadata:
    finalizers:
    - vspherecluster.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: held-by-age
      uid: 179c354a-6d1f-467d-8021-9a956f4afaf5
    uid: bc81edf9-433e-49ef-a44d-1a26fa6da5ca
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    identityRef:
      kind: Secret
      name: held-by-age-login
    server: 127.0.0.1:43171
    thumbprint: AF:6B:BB:17:3F:96:59:8E:6B:C4:42:30:F1:09:D6:01:85:D8:6D:66:4D:A9:D5:1D:7B:C5:08:0E:F0:3F:51:19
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
    deletionTimestamp: "2026-12-29T11:25:09Z"
    finalizers:
    - machine.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held-by-age
      node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
    name: held-by-age-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: held-by-age
      uid: 179c354a-6d1f-467d-8021-9a956f4afaf5
    uid: 1fe8920a-7904-405a-9ddc-8cb71db7dca9
  spec:
    bootstrap:
      dataSecretName: held-by-age-bootstrap
    clusterName: held-by-age
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: held-by-age-a
    providerID: vsphere://420c6000-9a3d-4358-9050-3c478e8e10b0
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 0e15757f-b439-40c4-89bc-7b98d09f1dd1
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 1dd8df5a-b0b3-4d2c-bd52-af3f78a267c5
    deletionTimestamp: "2026-12-29T11:25:10Z"
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: held-by-age-a
      uid: 1fe8920a-7904-405a-9ddc-8cb71db7dca9
    uid: 81ebeca4-0205-400a-a249-cffd5ada4de1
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
    providerID: vsphere://420c6000-9a3d-4358-9050-3c478e8e10b0
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    addresses:
    - address: 192.0.2.10
      type: ExternalIP
    - address: held-by-age-a
      type: InternalDNS
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:11Z"
      message: '* VirtualMachineProvisioned: VM held-by-age-a keeps running: it is
        older than this object, which was deleted just after a restore, probably by
        the garbage collector over stale ownerReferences. To recover, follow docs/backup.md:
        annotate this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
        let the objects go, and apply the backup again without ownerReferences. To
        destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:25:11Z"
      message: 'VM held-by-age-a keeps running: it is older than this object, which
        was deleted just after a restore, probably by the garbage collector over stale
        ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM
        with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain, let the objects
        go, and apply the backup again without ownerReferences. To destroy the VM,
        annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: DeletionHeld
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:25:07Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:09Z"
          message: 'VM held-by-age-a keeps running: it is older than this object,
            which was deleted just after a restore, probably by the garbage collector
            over stale ownerReferences. To recover, follow docs/backup.md: annotate
            this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
            let the objects go, and apply the backup again without ownerReferences.
            To destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:09Z"
          message: 'VM held-by-age-a keeps running: it is older than this object,
            which was deleted just after a restore, probably by the garbage collector
            over stale ownerReferences. To recover, follow docs/backup.md: annotate
            this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
            let the objects go, and apply the backup again without ownerReferences.
            To destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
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
      capv-rs.infrastructure.cluster.x-k8s.io/arrived-unowned: ee45566e-3e01-4fcb-8924-106f4d43d220
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 0e15757f-b439-40c4-89bc-7b98d09f1dd1
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 1dd8df5a-b0b3-4d2c-bd52-af3f78a267c5
    deletionTimestamp: "2026-12-29T11:25:12Z"
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age-a
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: held-by-age-a
      uid: 81ebeca4-0205-400a-a249-cffd5ada4de1
    uid: ee45566e-3e01-4fcb-8924-106f4d43d220
  spec:
    biosUUID: 420c6000-9a3d-4358-9050-3c478e8e10b0
    bootstrapRef:
      name: held-by-age-bootstrap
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
    server: 127.0.0.1:43171
    template: ubuntu
    thumbprint: AF:6B:BB:17:3F:96:59:8E:6B:C4:42:30:F1:09:D6:01:85:D8:6D:66:4D:A9:D5:1D:7B:C5:08:0E:F0:3F:51:19
  status:
    addresses:
    - 192.0.2.10
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:12Z"
      message: '* VirtualMachineProvisioned: VM held-by-age-a keeps running: it is
        older than this object, which was deleted just after a restore, probably by
        the garbage collector over stale ownerReferences. To recover, follow docs/backup.md:
        annotate this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
        let the objects go, and apply the backup again without ownerReferences. To
        destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:11Z"
      message: ""
      observedGeneration: 1
      reason: InfoReported
      status: "True"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:25:08Z"
      message: ""
      observedGeneration: 2
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:25:12Z"
      message: 'VM held-by-age-a keeps running: it is older than this object, which
        was deleted just after a restore, probably by the garbage collector over stale
        ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM
        with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain, let the objects
        go, and apply the backup again without ownerReferences. To destroy the VM,
        annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: DeletionHeld
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:25:07Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:12Z"
          message: 'VM held-by-age-a keeps running: it is older than this object,
            which was deleted just after a restore, probably by the garbage collector
            over stale ownerReferences. To recover, follow docs/backup.md: annotate
            this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
            let the objects go, and apply the backup again without ownerReferences.
            To destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:11Z"
          status: "True"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:25:08Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:25:12Z"
          message: 'VM held-by-age-a keeps running: it is older than this object,
            which was deleted just after a restore, probably by the garbage collector
            over stale ownerReferences. To recover, follow docs/backup.md: annotate
            this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
            let the objects go, and apply the backup again without ownerReferences.
            To destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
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
    uid: a18e4e92-7692-4d96-bdd8-471c17afa6a4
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
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age-a-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: held-by-age-a
      uid: ee45566e-3e01-4fcb-8924-106f4d43d220
    uid: e151de12-3a17-43fb-9f3e-f341eca2baa3
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: held-by-age-a-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:11Z"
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
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age-a-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: held-by-age-a-0-0
      uid: e151de12-3a17-43fb-9f3e-f341eca2baa3
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: a18e4e92-7692-4d96-bdd8-471c17afa6a4
    uid: c6de0694-2d80-4a86-9938-ef9e16d0b9fd
  spec:
    address: 192.0.2.10
    claimRef:
      name: held-by-age-a-0-0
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
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age-bootstrap
    uid: 6e036d4c-8607-4906-9d5c-32763a31ae49
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: held-by-age
    name: held-by-age-kubeconfig
    uid: 959600f5-da78-4563-a2d5-a1bbdd0d0587
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    finalizers:
    - vspherecluster/infrastructure.cluster.x-k8s.io
    labels:
      capv-rs.infrastructure.cluster.x-k8s.io/credentials: "true"
    name: held-by-age-login
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereCluster
      name: held-by-age
      uid: bc81edf9-433e-49ef-a44d-1a26fa6da5ca
    uid: 6c9d8e95-6327-4e9d-a3ba-ab3c96659251
  type: Opaque
server: 127.0.0.1:43171
thumbprint: AF:6B:BB:17:3F:96:59:8E:6B:C4:42:30:F1:09:D6:01:85:D8:6D:66:4D:A9:D5:1D:7B:C5:08:0E:F0:3F:51:19
vms:
- biosUUID: 420c6000-9a3d-4358-9050-3c478e8e10b0
  diskUUID: 6000C299-94e0-403c-8d1e-7c8d56fd87ee
  extraConfig:
    capv-rs.disks: 6000C299-94e0-403c-8d1e-7c8d56fd87ee
    capv-rs.stamp: 1dd8df5a-b0b3-4d2c-bd52-af3f78a267c5
    guestinfo.metadata: |2

      instance-id: "held-by-age-a"
      local-hostname: "held-by-age-a"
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
  instanceUUID: 0e15757f-b439-40c4-89bc-7b98d09f1dd1
  mac: 00:50:56:a0:00:08
  name: held-by-age-a
  running: true
