# The IPAM provider would free the address at once, so the claim of a VM cannot be deleted.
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
  - {do: Delete, kind: IPAddressClaim, name: c-a-0-0, cascade: Background}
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
