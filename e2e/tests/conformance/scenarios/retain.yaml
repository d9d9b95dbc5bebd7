# A retained VM outlives its machine, and keeps its address.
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
  - {do: Retire, name: c-a}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster
  - Secret c-login of-VSphereCluster
  - IPAddressClaim c-a-0-0 unprotected
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
