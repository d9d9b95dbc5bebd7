# The object graph heals, and a VM that was powered off is started again.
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
  - {do: Damage, kind: VSphereCluster, name: c, how: DropOwners}
  - {do: Damage, kind: VSphereMachine, name: c-a, how: OldApiVersion}
  - {do: Damage, kind: VSphereVM, name: c-a, how: DropFinalizers}
  - {do: Damage, kind: IPAddressClaim, name: c-a-0-0, how: DropOwners}
  - {do: Damage, kind: Secret, name: c-login, how: DropFinalizers}
  - {do: Crash}
  - {do: PowerOffVm, name: c-a}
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
