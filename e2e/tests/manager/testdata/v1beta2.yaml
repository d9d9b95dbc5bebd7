apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  creationTimestamp: '2026-12-25T10:06:32Z'
  finalizers:
  - vspherecluster.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: c
  name: c
  namespace: default
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: c
    uid: c54145dc-75e7-4ace-b7bf-ccb1afd1bdf8
  resourceVersion: '343'
  uid: 1bca537d-7d33-402f-933e-b5688a3947a2
spec:
  controlPlaneEndpoint:
    host: 127.0.0.1
    port: 1
  identityRef:
    kind: Secret
    name: c-login
  server: 127.0.0.1:33335
  thumbprint: CF:D4:33:F9:89:06:6C:A2:09:57:1B:2A:62:BB:6F:A1:83:14:71:12
status:
  conditions:
  - lastTransitionTime: '2026-12-25T10:06:36Z'
    message: ''
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T10:06:36Z'
    message: ''
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: VCenterAvailable
  - lastTransitionTime: '2026-12-25T10:06:34Z'
    message: ''
    observedGeneration: 1
    reason: NotPaused
    status: 'False'
    type: Paused
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: '2026-12-25T10:06:36Z'
        status: 'True'
        type: Ready
      - lastTransitionTime: '2026-12-25T10:06:36Z'
        status: 'True'
        type: VCenterAvailable
  initialization:
    provisioned: true
  vCenterVersion: 6.5.0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  creationTimestamp: '2026-12-25T10:06:36Z'
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: c
  name: m0
  namespace: default
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: m0
    uid: 49ea8e40-b123-4cc9-9589-962d37cfc0f3
  resourceVersion: '395'
  uid: a352d40f-f3c2-4e7b-8e8a-cfabf1b61174
spec:
  cloneMode: fullClone
  datacenter: DC0
  datastore: LocalDS_0
  diskGiB: 25
  folder: /DC0/vm
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.example.com
        kind: Pool
        name: pool
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: hard
  providerID: vsphere://ac533aa0-8570-5e03-94a8-11fa8b1b2b7c
  resourcePool: /DC0/host/DC0_C0/Resources
  template: DC0_C0_RP0_VM0
status:
  addresses:
  - address: 198.18.0.2
    type: ExternalIP
  - address: m0
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2026-12-25T10:06:47Z'
    message: ''
    observedGeneration: 2
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T10:06:47Z'
    message: ''
    observedGeneration: 2
    reason: Provisioned
    status: 'True'
    type: VirtualMachineProvisioned
  - lastTransitionTime: '2026-12-25T10:06:40Z'
    message: ''
    observedGeneration: 2
    reason: NotPaused
    status: 'False'
    type: Paused
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: '2026-12-25T10:06:47Z'
        status: 'True'
        type: Ready
      - lastTransitionTime: '2026-12-25T10:06:47Z'
        status: 'True'
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - 198.18.0.2
    macAddr: 00:0c:29:62:37:63
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  creationTimestamp: '2026-12-25T10:06:41Z'
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: c
  name: m0
  namespace: default
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: m0
    uid: a352d40f-f3c2-4e7b-8e8a-cfabf1b61174
  resourceVersion: '392'
  uid: 7e2679b3-66db-4a51-94b6-947c61a58411
spec:
  biosUUID: ac533aa0-8570-5e03-94a8-11fa8b1b2b7c
  bootstrapRef:
    name: c-bootstrap
  cloneMode: fullClone
  datacenter: DC0
  datastore: LocalDS_0
  diskGiB: 25
  folder: /DC0/vm
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.example.com
        kind: Pool
        name: pool
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: hard
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:33335
  template: DC0_C0_RP0_VM0
  thumbprint: CF:D4:33:F9:89:06:6C:A2:09:57:1B:2A:62:BB:6F:A1:83:14:71:12
status:
  addresses:
  - 198.18.0.2
  cloneMode: fullClone
  conditions:
  - lastTransitionTime: '2026-12-25T10:06:46Z'
    message: ''
    observedGeneration: 2
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T10:06:44Z'
    message: ''
    observedGeneration: 2
    reason: Fulfilled
    status: 'True'
    type: IPAddressClaimsFulfilled
  - lastTransitionTime: '2026-12-25T10:06:43Z'
    message: ''
    observedGeneration: 2
    reason: Available
    status: 'True'
    type: VCenterAvailable
  - lastTransitionTime: '2026-12-25T10:06:46Z'
    message: ''
    observedGeneration: 2
    reason: Provisioned
    status: 'True'
    type: VirtualMachineProvisioned
  - lastTransitionTime: '2026-12-25T10:06:42Z'
    message: ''
    observedGeneration: 2
    reason: NotPaused
    status: 'False'
    type: Paused
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: '2026-12-25T10:06:46Z'
        status: 'True'
        type: Ready
      - lastTransitionTime: '2026-12-25T10:06:44Z'
        status: 'True'
        type: IPAddressClaimed
      - lastTransitionTime: '2026-12-25T10:06:43Z'
        status: 'True'
        type: VCenterAvailable
      - lastTransitionTime: '2026-12-25T10:06:46Z'
        status: 'True'
        type: VMProvisioned
  host: DC0_C0_H1
  network:
  - connected: true
    ipAddrs:
    - 198.18.0.2
    macAddr: 00:0c:29:62:37:63
    networkName: VM Network
  ready: true
  vmRef: VirtualMachine:vm-52
