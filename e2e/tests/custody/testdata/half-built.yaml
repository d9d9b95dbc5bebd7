# Recorded with the build of commit cb66521. record_test.go says how to do that again.
objects:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    finalizers:
    - cluster.cluster.x-k8s.io
    name: half-built
    uid: 56f1716b-404a-4f22-87f1-3ed125eba063
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereCluster
      name: half-built
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereCluster
  metadata:
    finalizers:
    - vspherecluster.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: half-built
      uid: 56f1716b-404a-4f22-87f1-3ed125eba063
    uid: 197d459e-6275-432a-9a47-4f9a88703e91
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 6443
    identityRef:
      kind: Secret
      name: half-built-login
    server: 127.0.0.1:43259
    thumbprint: BA:33:76:25:D4:E2:47:06:61:37:08:66:40:02:D6:7E:B1:46:A6:88:A8:8D:CB:5F:08:AB:98:84:44:1E:50:81
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:48Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:48Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:48Z"
      message: ""
      observedGeneration: 1
      reason: Pinned
      status: "True"
      type: VCenterVerified
    - lastTransitionTime: "2026-12-29T11:24:48Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:48Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:48Z"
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
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-cloned
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: half-built
      uid: 56f1716b-404a-4f22-87f1-3ed125eba063
    uid: 07ce32de-06a2-4ce8-82f9-74713c425418
  spec:
    bootstrap:
      dataSecretName: half-built-bootstrap
    clusterName: half-built
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: half-built-cloned
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    finalizers:
    - machine.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-off
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: half-built
      uid: 56f1716b-404a-4f22-87f1-3ed125eba063
    uid: 80c35208-424c-4431-8b97-22c2e918e1c4
  spec:
    bootstrap:
      dataSecretName: half-built-bootstrap
    clusterName: half-built
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: half-built-off
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    finalizers:
    - machine.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-unsent
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: half-built
      uid: 56f1716b-404a-4f22-87f1-3ed125eba063
    uid: f76846e8-386f-4360-896f-b717f52f345c
  spec:
    bootstrap:
      dataSecretName: half-built-bootstrap
    clusterName: half-built
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: VSphereMachine
      name: half-built-unsent
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 0cf02465-462f-4c07-be80-79c5d8a9047e
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-cloned
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: half-built-cloned
      uid: 07ce32de-06a2-4ce8-82f9-74713c425418
    uid: 629d97a0-3a62-41ef-82ab-7f8cbde4e97c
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
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: '* VirtualMachineProvisioned: Cloning the template'
      observedGeneration: 1
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:52Z"
      message: ""
      observedGeneration: 1
      reason: WaitingForVirtualMachine
      status: "False"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: Cloning the template
      observedGeneration: 1
      reason: WaitingForClone
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:53Z"
          message: IPAddressClaim half-built-cloned-0-0 waits for an address from
            Pool pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:53Z"
          message: IPAddressClaim half-built-cloned-0-0 waits for an address from
            Pool pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: VMProvisioned
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: ef79c9d6-fc1f-4ef9-8546-36f730e403f5
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-off
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: half-built-off
      uid: 80c35208-424c-4431-8b97-22c2e918e1c4
    uid: 175c6adc-79fd-48de-aeca-fb9e2ea65b4a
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
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:51Z"
      message: '* VirtualMachineProvisioned: Cloning the template'
      observedGeneration: 1
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:50Z"
      message: ""
      observedGeneration: 1
      reason: WaitingForVirtualMachine
      status: "False"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:24:51Z"
      message: Cloning the template
      observedGeneration: 1
      reason: WaitingForClone
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:50Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:51Z"
          message: IPAddressClaim half-built-off-0-0 waits for an address from Pool
            pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:51Z"
          message: IPAddressClaim half-built-off-0-0 waits for an address from Pool
            pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: VMProvisioned
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereMachine
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: ca6f61e7-a339-4a5b-8a0c-e437574057da
    finalizers:
    - vspheremachine.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-unsent
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: half-built-unsent
      uid: f76846e8-386f-4360-896f-b717f52f345c
    uid: 398ece2b-f24f-4171-aece-4f084bbb01d9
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
    resourcePool: /DC0/host/DC0_C0/Resources
    template: ubuntu
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: '* VirtualMachineProvisioned: spec.server: vCenter 127.0.0.1:43259
        is unreachable: the connection was lost'
      observedGeneration: 1
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: ""
      observedGeneration: 1
      reason: WaitingForVirtualMachine
      status: "False"
      type: NodeRegistered
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
        was lost'
      observedGeneration: 1
      reason: NotProvisioned
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:57Z"
          message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
            was lost'
          reason: VCenterUnreachable
          severity: Error
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:57Z"
          message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
            was lost'
          reason: VCenterUnreachable
          severity: Error
          status: "False"
          type: VMProvisioned
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereVM
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: 0cf02465-462f-4c07-be80-79c5d8a9047e
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-cloned
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: half-built-cloned
      uid: 629d97a0-3a62-41ef-82ab-7f8cbde4e97c
    uid: c009e1b2-4ed0-4169-89c2-4443d49ddbfd
  spec:
    bootstrapRef:
      name: half-built-bootstrap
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
    server: 127.0.0.1:43259
    template: ubuntu
    thumbprint: BA:33:76:25:D4:E2:47:06:61:37:08:66:40:02:D6:7E:B1:46:A6:88:A8:8D:CB:5F:08:AB:98:84:44:1E:50:81
  status:
    cloneMode: fullClone
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: |-
        * VirtualMachineProvisioned: Cloning the template
        * IPAddressClaimsFulfilled: IPAddressClaim half-built-cloned-0-0 waits for an address from Pool pool
      observedGeneration: 1
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: IPAddressClaim half-built-cloned-0-0 waits for an address from Pool
        pool
      observedGeneration: 1
      reason: IPAddressClaimsBeingCreated
      status: "False"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: Cloning the template
      observedGeneration: 1
      reason: WaitingForClone
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:53Z"
          message: IPAddressClaim half-built-cloned-0-0 waits for an address from
            Pool pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:53Z"
          message: IPAddressClaim half-built-cloned-0-0 waits for an address from
            Pool pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:24:53Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:24:53Z"
          message: Cloning the template
          reason: Cloning
          severity: Info
          status: "False"
          type: VMProvisioned
    taskRef: task-1000012
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereVM
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid: b4b757a0-7bb3-42d6-97c6-ff55630ad1b8
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: ef79c9d6-fc1f-4ef9-8546-36f730e403f5
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-off
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: half-built-off
      uid: 175c6adc-79fd-48de-aeca-fb9e2ea65b4a
    uid: b4b757a0-7bb3-42d6-97c6-ff55630ad1b8
  spec:
    biosUUID: 42d1b68c-d3ca-48ea-aafc-812bb302e0fa
    bootstrapRef:
      name: half-built-bootstrap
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
    server: 127.0.0.1:43259
    template: ubuntu
    thumbprint: BA:33:76:25:D4:E2:47:06:61:37:08:66:40:02:D6:7E:B1:46:A6:88:A8:8D:CB:5F:08:AB:98:84:44:1E:50:81
  status:
    cloneMode: fullClone
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:51Z"
      message: '* VirtualMachineProvisioned: Powering on'
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:52Z"
      message: ""
      observedGeneration: 2
      reason: InfoReported
      status: "True"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:24:50Z"
      message: ""
      observedGeneration: 2
      reason: Available
      status: "True"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:51Z"
      message: Powering on
      observedGeneration: 2
      reason: PoweringOn
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:51Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:51Z"
          message: Powering on
          reason: PoweringOn
          severity: Info
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:52Z"
          status: "True"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:24:50Z"
          status: "True"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:24:51Z"
          message: Powering on
          reason: PoweringOn
          severity: Info
          status: "False"
          type: VMProvisioned
    taskRef: task-1000011
    vmRef: VirtualMachine:vm-57
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: VSphereVM
  metadata:
    annotations:
      capv-rs.infrastructure.cluster.x-k8s.io/stamp: ca6f61e7-a339-4a5b-8a0c-e437574057da
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-unsent
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      name: half-built-unsent
      uid: 398ece2b-f24f-4171-aece-4f084bbb01d9
    uid: 30807820-7c54-4c5c-9864-1c1f2d07a02c
  spec:
    bootstrapRef:
      name: half-built-bootstrap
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
    server: 127.0.0.1:43259
    template: ubuntu
    thumbprint: BA:33:76:25:D4:E2:47:06:61:37:08:66:40:02:D6:7E:B1:46:A6:88:A8:8D:CB:5F:08:AB:98:84:44:1E:50:81
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: |-
        * VCenterAvailable: spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection was lost
        * VirtualMachineProvisioned: spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection was lost
        * IPAddressClaimsFulfilled: IPAddressClaim half-built-unsent-0-0 waits for an address from Pool pool
      observedGeneration: 1
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: IPAddressClaim half-built-unsent-0-0 waits for an address from Pool
        pool
      observedGeneration: 1
      reason: IPAddressClaimsBeingCreated
      status: "False"
      type: IPAddressClaimsFulfilled
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
        was lost'
      observedGeneration: 1
      reason: VCenterUnreachable
      status: "False"
      type: VCenterAvailable
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
        was lost'
      observedGeneration: 1
      reason: NotProvisioned
      status: "False"
      type: VirtualMachineProvisioned
    - lastTransitionTime: "2026-12-29T11:24:57Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T11:24:57Z"
          message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
            was lost'
          reason: VCenterUnreachable
          severity: Error
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T11:24:57Z"
          message: IPAddressClaim half-built-unsent-0-0 waits for an address from
            Pool pool
          reason: IPAddressClaimsBeingCreated
          severity: Info
          status: "False"
          type: IPAddressClaimed
        - lastTransitionTime: "2026-12-29T11:24:57Z"
          message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
            was lost'
          reason: VCenterUnreachable
          severity: Error
          status: "False"
          type: VCenterAvailable
        - lastTransitionTime: "2026-12-29T11:24:57Z"
          message: 'spec.server: vCenter 127.0.0.1:43259 is unreachable: the connection
            was lost'
          reason: CloningFailed
          severity: Warning
          status: "False"
          type: VMProvisioned
- apiVersion: ipam.example.com/v1
  kind: Pool
  metadata:
    name: pool
    uid: 401c86b2-6470-4e60-b986-feb9a22185a8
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
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-cloned-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: half-built-cloned
      uid: c009e1b2-4ed0-4169-89c2-4443d49ddbfd
    uid: 129b6d70-e3e6-4d95-aa53-d97e2ce48628
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: half-built-cloned-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:53Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
    - ipam.cluster.x-k8s.io/ReleaseAddress
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-off-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: half-built-off
      uid: b4b757a0-7bb3-42d6-97c6-ff55630ad1b8
    uid: e1d5a98e-704a-45a3-874b-99589ade1dee
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: half-built-off-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:52Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    finalizers:
    - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
    - ipam.cluster.x-k8s.io/ReleaseAddress
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-unsent-0-0
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereVM
      name: half-built-unsent
      uid: 30807820-7c54-4c5c-9864-1c1f2d07a02c
    uid: 6f78964c-0d73-459f-87b6-ee1669e1bfca
  spec:
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
  status:
    addressRef:
      name: half-built-unsent-0-0
    conditions:
    - lastTransitionTime: "2026-12-29T11:24:57Z"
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
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-cloned-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: half-built-cloned-0-0
      uid: 129b6d70-e3e6-4d95-aa53-d97e2ce48628
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: 401c86b2-6470-4e60-b986-feb9a22185a8
    uid: 461d2836-58ec-4ed9-a67f-a3e0640a0515
  spec:
    address: 192.0.2.11
    claimRef:
      name: half-built-cloned-0-0
    gateway: 192.0.2.1
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
    prefix: 24
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers:
    - ipam.cluster.x-k8s.io/ProtectAddress
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-off-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: half-built-off-0-0
      uid: e1d5a98e-704a-45a3-874b-99589ade1dee
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: 401c86b2-6470-4e60-b986-feb9a22185a8
    uid: dd38e1aa-c1a7-4781-ab48-5d6d15a04442
  spec:
    address: 192.0.2.10
    claimRef:
      name: half-built-off-0-0
    gateway: 192.0.2.1
    poolRef:
      apiGroup: ipam.example.com
      kind: Pool
      name: pool
    prefix: 24
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers:
    - ipam.cluster.x-k8s.io/ProtectAddress
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-unsent-0-0
    ownerReferences:
    - apiVersion: ipam.cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: IPAddressClaim
      name: half-built-unsent-0-0
      uid: 6f78964c-0d73-459f-87b6-ee1669e1bfca
    - apiVersion: ipam.example.com/v1
      blockOwnerDeletion: true
      controller: false
      kind: Pool
      name: pool
      uid: 401c86b2-6470-4e60-b986-feb9a22185a8
    uid: 9af0d38b-4011-4067-a3c6-2a061131becd
  spec:
    address: 192.0.2.12
    claimRef:
      name: half-built-unsent-0-0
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
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-bootstrap
    uid: 3e78e996-da71-4436-b9f3-52dda6742f6a
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    labels:
      cluster.x-k8s.io/cluster-name: half-built
    name: half-built-kubeconfig
    uid: b50581d4-c01a-441d-80a8-ec0952ab9f7a
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  kind: Secret
  metadata:
    finalizers:
    - vspherecluster/infrastructure.cluster.x-k8s.io
    labels:
      capv-rs.infrastructure.cluster.x-k8s.io/credentials: "true"
    name: half-built-login
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereCluster
      name: half-built
      uid: 197d459e-6275-432a-9a47-4f9a88703e91
    uid: fb22ee08-7cb6-41b0-8c22-bb81f0d36fb6
  type: Opaque
server: 127.0.0.1:43259
thumbprint: BA:33:76:25:D4:E2:47:06:61:37:08:66:40:02:D6:7E:B1:46:A6:88:A8:8D:CB:5F:08:AB:98:84:44:1E:50:81
vms:
- biosUUID: 42d1b68c-d3ca-48ea-aafc-812bb302e0fa
  diskUUID: 6000C29c-2eb3-4050-babc-1eece999a1e2
  extraConfig:
    capv-rs.disks: 6000C29c-2eb3-4050-babc-1eece999a1e2
    capv-rs.stamp: ef79c9d6-fc1f-4ef9-8546-36f730e403f5
    guestinfo.metadata: |2

      instance-id: "half-built-off"
      local-hostname: "half-built-off"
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
  instanceUUID: b4b757a0-7bb3-42d6-97c6-ff55630ad1b8
  mac: 00:50:56:a0:00:08
  name: half-built-off
  running: false
- biosUUID: 4291b9aa-67c9-45aa-84d2-36fd1ff3617b
  diskUUID: 6000C293-7e01-477c-a3c8-5c6cbe1ec4d3
  extraConfig:
    capv-rs.stamp: 0cf02465-462f-4c07-be80-79c5d8a9047e
    guestinfo.userdata: |
      #cloud-config
      write_files:
      - path: /etc/cluster
        content: join-workload=shared
    guestinfo.userdata.encoding: base64
  id: vm-62
  instanceUUID: c009e1b2-4ed0-4169-89c2-4443d49ddbfd
  mac: 00:50:56:a0:00:0f
  name: half-built-cloned
  running: false
