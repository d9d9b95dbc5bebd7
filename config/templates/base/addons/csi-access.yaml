apiVersion: v1
kind: Namespace
metadata:
  name: vmware-system-csi
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: csi.vsphere.vmware.com
spec:
  attachRequired: true
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: internal-feature-states.csi.vsphere.vmware.com
  namespace: vmware-system-csi
data:
  trigger-csi-fullsync: "false"
  pv-to-backingdiskobjectid-mapping: "false"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vsphere-csi-controller
  namespace: vmware-system-csi
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vsphere-csi-node
  namespace: vmware-system-csi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vsphere-csi-controller
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, patch, update]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, update, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes, storageclasses], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, patch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots, volumesnapshotclasses], verbs: [get, list, watch]}
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, list, watch, create, patch, update, delete]
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotcontents/status], verbs: [patch, update]}
  - {apiGroups: [cns.vmware.com], resources: [csinodetopologies], verbs: [get, list, watch, update]}
  - apiGroups: [cns.vmware.com]
    resources: [cnsvolumeinfoes, cnsvolumeoperationrequests, cnsvspherevolumemigrations, triggercsifullsyncs]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vsphere-csi-node
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [cns.vmware.com], resources: [csinodetopologies], verbs: [get, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vsphere-csi-node
  namespace: vmware-system-csi
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vsphere-csi-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vsphere-csi-controller}
subjects:
  - {kind: ServiceAccount, name: vsphere-csi-controller, namespace: vmware-system-csi}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vsphere-csi-node
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vsphere-csi-node}
subjects:
  - {kind: ServiceAccount, name: vsphere-csi-node, namespace: vmware-system-csi}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vsphere-csi-node
  namespace: vmware-system-csi
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vsphere-csi-node}
subjects:
  - {kind: ServiceAccount, name: vsphere-csi-node, namespace: vmware-system-csi}
