# A MachineSet grows and shrinks, and goes with its Cluster. The Nodes of a deleted Cluster are left alone.
stages:
- steps:
  - {do: Add, name: c-a}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster joined
  - VSphereMachine c-a of-Machine Provisioned
  - VSphereVM c-a of-VSphereMachine
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
- steps:
  - {do: Scale, replicas: 1}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster joined
  - VSphereMachine c-a of-Machine Provisioned
  - VSphereVM c-a of-VSphereMachine
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
  - MachineSet c-set of-Cluster
  - Machine c-set-* of-MachineSet joined
  - VSphereMachine c-set-* of-Machine Provisioned
  - VSphereVM c-set-* of-VSphereMachine
  - IPAddressClaim c-set-* of-VSphereVM
  - IPAddress c-set-* of-IPAddressClaim of-Pool 192.0.2.11
  - VM c-set-* 192.0.2.11
  - Node c-set-*
- steps:
  - {do: Scale, replicas: 0}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster joined
  - VSphereMachine c-a of-Machine Provisioned
  - VSphereVM c-a of-VSphereMachine
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
  - MachineSet c-set of-Cluster
- steps:
  - {do: Delete, kind: Cluster, name: c, cascade: Background}
  state:
  - Secret c-login unprotected
  - Node c-a
