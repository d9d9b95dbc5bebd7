# Recorded with the build of commit cb66521. record_test.go says how to do that again.
objects:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    finalizers:
    - cluster.cluster.x-k8s.io
    name: held
    uid: 957b1b91-af10-4d17-b854-eae772f74a33
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereCluster
      name: held
    paused: false
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereCluster
  metadata:
    deletionTimestamp: "2026-12-29T11:25:07Z"
    finalizers:
    - vspherecluster.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held
    name: held
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: held
      uid: 957b1b91-af10-4d17-b854-eae772f74a33
    uid: 9217b088-cf96-44f4-a138-d08a7ba2dd23
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    identityRef:
      kind: Secret
      name: held-login
    server: 127.0.0.1:34065
    thumbprint: 29:CB:4D:44:AD:60:A7:F3:8E:E3:03:B4:B3:4B:4C:51:86:BD:06:53:85:B3:DE:1F:A3:66:15:BA:CD:C2:1A:8F
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: |-
        * VCenterAvailable: Waiting for VSphereMachine held-a to be deleted
        * FailureDomainsReady: Deleting
        * ClusterModulesReady: Deleting
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 2
      reason: Deleting
      status: "False"
      type: ClusterModulesReady
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 2
      reason: Deleting
      status: "False"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: Waiting for VSphereMachine held-a to be deleted
      observedGeneration: 2
      reason: Deleting
      status: "False"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    deletionTimestamp: "2026-12-29T11:25:08Z"
    finalizers:
    - machine.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held
      node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
    name: held-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: held
      uid: d48e1176-9c41-43dd-9a98-c1fb51ca0381
    uid: 16818aed-2b8a-454b-aa65-c821d56cb441
  spec:
    bootstrap:
      dataSecretName: held-bootstrap
    clusterName: held
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: held-a
    providerID: vsphere://42d93e4a-b67b-4ec5-bb3f-2105728da2e4
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 590bbedb-3590-4856-b43f-61c5cc44dd00
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 919a9c2d-37e7-4c32-87a7-e582bb8af6bd
    deletionTimestamp: "2026-12-29T11:25:08Z"
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held
    name: held-a
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: held-a
      uid: 16818aed-2b8a-454b-aa65-c821d56cb441
    uid: 4a38a102-d617-49f2-b384-c88be47a2c30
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
    providerID: vsphere://42d93e4a-b67b-4ec5-bb3f-2105728da2e4
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: '* VirtualMachineProvisioned: VM held-a keeps running: it is older
        than this object, which was deleted just after a restore, probably by the
        garbage collector over stale ownerReferences. To recover, follow docs/backup.md:
        annotate this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
        let the objects go, and apply the backup again without ownerReferences. To
        destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: 'VM held-a keeps running: it is older than this object, which was deleted
        just after a restore, probably by the garbage collector over stale ownerReferences.
        To recover, follow docs/backup.md: annotate this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
        let the objects go, and apply the backup again without ownerReferences. To
        destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: DeletionHeld
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          message: 'VM held-a keeps running: it is older than this object, which was
            deleted just after a restore, probably by the garbage collector over stale
            ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM
            with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain, let the
            objects go, and apply the backup again without ownerReferences. To destroy
            the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          message: 'VM held-a keeps running: it is older than this object, which was
            deleted just after a restore, probably by the garbage collector over stale
            ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM
            with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain, let the
            objects go, and apply the backup again without ownerReferences. To destroy
            the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
          type: VMProvisioned
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereVM
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/arrived-unowned: f2932f63-2f9a-4fe5-8e12-e2a78bad89af
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: 590bbedb-3590-4856-b43f-61c5cc44dd00
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 919a9c2d-37e7-4c32-87a7-e582bb8af6bd
    deletionTimestamp: "2026-12-29T11:25:09Z"
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: held
    name: held-a
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: held-a
      uid: 4a38a102-d617-49f2-b384-c88be47a2c30
    uid: f2932f63-2f9a-4fe5-8e12-e2a78bad89af
  spec:
    biosUUID: 42d93e4a-b67b-4ec5-bb3f-2105728da2e4
    bootstrapRef:
      name: held-bootstrap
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
    server: 127.0.0.1:34065
    template: ubuntu
    thumbprint: 29:CB:4D:44:AD:60:A7:F3:8E:E3:03:B4:B3:4B:4C:51:86:BD:06:53:85:B3:DE:1F:A3:66:15:BA:CD:C2:1A:8F
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: '* VirtualMachineProvisioned: VM held-a keeps running: it is older
        than this object, which was deleted just after a restore, probably by the
        garbage collector over stale ownerReferences. To recover, follow docs/backup.md:
        annotate this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
        let the objects go, and apply the backup again without ownerReferences. To
        destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 2
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: 'VM held-a keeps running: it is older than this object, which was deleted
        just after a restore, probably by the garbage collector over stale ownerReferences.
        To recover, follow docs/backup.md: annotate this VSphereVM with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain,
        let the objects go, and apply the backup again without ownerReferences. To
        destroy the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
      observedGeneration: 2
      reason: DeletionHeld
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:25:10Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          message: 'VM held-a keeps running: it is older than this object, which was
            deleted just after a restore, probably by the garbage collector over stale
            ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM
            with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain, let the
            objects go, and apply the backup again without ownerReferences. To destroy
            the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:25:10Z"
          message: 'VM held-a keeps running: it is older than this object, which was
            deleted just after a restore, probably by the garbage collector over stale
            ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM
            with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=retain, let the
            objects go, and apply the backup again without ownerReferences. To destroy
            the VM, annotate it with capv-rs.infrastructure.cluster.x-k8s.io/on-delete=destroy'
          reason: DeletionFailed
          severity: Warning
          status: "False"
          type: VMProvisioned
    vmRef: VirtualMachine:vm-57
- apiVersion: ipam.example.com/v1
  kind: Pool
  metadata:
    name: pool
    uid: dc48fac2-6513-4e2a-ad12-819ea285292e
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
    deletionTimestamp: "2026-12-29T11:25:10Z"
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
    labels:
      cluster.x-k8s.io/cluster-name: held
    name: held-a-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: held-a
      uid: f2932f63-2f9a-4fe5-8e12-e2a78bad89af
    uid: dee21848-b4f1-4262-a4c2-29fa3e3fd296
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: held
    name: held-bootstrap
    uid: bd53e5f1-36e8-49f5-8e46-1f8ac452fb2e
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: held
    name: held-kubeconfig
    uid: 79883743-84ae-4fd8-b48c-aee1284c6ce1
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    deletionTimestamp: "2026-12-29T11:25:07Z"
    finalizers:
    - vspherecluster/infrastructure.cluster.x-k8s.io
    labels:
      capv-rs.infrastructure.cluster.x-k8s.io/credentials: "true"
    name: held-login
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereCluster
      name: held
      uid: 9217b088-cf96-44f4-a138-d08a7ba2dd23
    uid: 31d8e996-4707-483d-824b-1f47859b511d
  type: Opaque
server: 127.0.0.1:34065
thumbprint: 29:CB:4D:44:AD:60:A7:F3:8E:E3:03:B4:B3:4B:4C:51:86:BD:06:53:85:B3:DE:1F:A3:66:15:BA:CD:C2:1A:8F
vms:
- biosUUID: 42d93e4a-b67b-4ec5-bb3f-2105728da2e4
  diskUUID: 6000C29d-20b2-4281-b77f-a04fb8a74407
  extraConfig:
    capv-rs.disks: 6000C29d-20b2-4281-b77f-a04fb8a74407
    capv-rs.stamp: 919a9c2d-37e7-4c32-87a7-e582bb8af6bd
    guestinfo.metadata: |2

      instance-id: "held-a"
      local-hostname: "held-a"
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
  instanceUUID: 590bbedb-3590-4856-b43f-61c5cc44dd00
  mac: 00:50:56:a0:00:08
  name: held-a
  running: true
