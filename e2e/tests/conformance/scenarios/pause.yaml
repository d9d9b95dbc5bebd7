# Under a pause no owner is repaired and no VM is destroyed.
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
  - {do: Pause}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster paused
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster joined
  - VSphereMachine c-a of-Machine paused Provisioned
  - VSphereVM c-a of-VSphereMachine paused
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
- steps:
  - {do: Damage, kind: VSphereVM, name: c-a, how: DropOwners}
  - {do: Delete, kind: Machine, name: c-a, cascade: Background}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster paused
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster deleting joined
  - VSphereMachine c-a of-Machine paused Provisioned
  - VSphereVM c-a paused
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
- steps:
  - {do: Unpause}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster
  - Secret c-login of-VSphereCluster
