apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capv-manager-role
  labels:
    capv.infrastucture.cluster.x-k8s.io/aggregate-to-manager: "true"
    # Cluster API's own roles already cover our group, so they need none of these rights.
    # CAPV sets both labels to "true", and an upgrade keeps a label that is merely left out.
    cluster.x-k8s.io/aggregate-to-manager: "false"
    kubeadm.controlplane.cluster.x-k8s.io/aggregate-to-manager: "false"
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - vsphereclusteridentities
      - vsphereclusters
      - vsphereclustertemplates
      - vspheredeploymentzones
      - vspherefailuredomains
      - vspheremachines
      - vspheremachinetemplates
      - vspherevms
    verbs: [get, list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - vsphereclusteridentities/status
      - vsphereclusters/status
      - vspheredeploymentzones/status
      - vspheremachines/status
      - vspheremachinetemplates/status
      - vspherevms/status
    verbs: [patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vspherevms]
    verbs: [create]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments]
    verbs: [get, list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch, patch]
  # The owners above a Machine, to tell a deletion that was meant from one that a stale reference caused.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets]
    verbs: [get]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get]
  - apiGroups: [provisioning.cattle.io]
    resources: [clusters]
    verbs: [get]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddresses]
    verbs: [get, list, watch]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]

  # Under OwnerReferencesPermissionEnforcement, editing owner references takes `delete` on the
  # dependant, and blockOwnerDeletion takes `update` on the owner's finalizers. The provider
  # itself deletes only VSphereVMs, orphaned VSphereMachines, failure domains and Secrets.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vsphereclusters, vspherefailuredomains, vspheremachines, vspherevms]
    verbs: [delete]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
    verbs: [delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters/finalizers, machines/finalizers]
    verbs: [update]

  # Stored-version migration.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: &crds
      - vsphereclusteridentities.infrastructure.cluster.x-k8s.io
      - vsphereclusters.infrastructure.cluster.x-k8s.io
      - vsphereclustertemplates.infrastructure.cluster.x-k8s.io
      - vspheredeploymentzones.infrastructure.cluster.x-k8s.io
      - vspherefailuredomains.infrastructure.cluster.x-k8s.io
      - vspheremachines.infrastructure.cluster.x-k8s.io
      - vspheremachinetemplates.infrastructure.cluster.x-k8s.io
      - vspherevms.infrastructure.cluster.x-k8s.io
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    resourceNames: *crds
    verbs: [patch, update]

  # Checking who asks for /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
