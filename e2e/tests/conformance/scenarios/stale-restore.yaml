# The garbage collector deletes what names an old UID, except what an admission policy keeps. The VM is held.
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
  - {do: Backup}
  - {do: Restore, owners: Kept, paused: true, late: true}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster deleting paused
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster deleting
  - VSphereMachine c-a of-Machine deleting paused DeletionHeld
  - VSphereVM c-a of-VSphereMachine deleting paused
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool deleting 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
- steps:
  - {do: Unpause}
  state:
  - Cluster c
  - VSphereCluster c of-Cluster deleting
  - Secret c-login of-VSphereCluster
  - Machine c-a of-Cluster deleting
  - VSphereMachine c-a of-Machine deleting DeletionHeld
  - VSphereVM c-a of-VSphereMachine deleting
  - IPAddressClaim c-a-0-0 of-VSphereVM
  - IPAddress c-a-0-0 of-IPAddressClaim of-Pool deleting 192.0.2.10
  - VM c-a 192.0.2.10
  - Node c-a
