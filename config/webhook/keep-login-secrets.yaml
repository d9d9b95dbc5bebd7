# A login Secret has its cluster or identity as its owner, so that `clusterctl move` takes it along. The garbage collector
# would delete it in a foreground deletion, before the manager can let it go, and after a restore with stale UIDs.
# The owner reference does not block, so this refusal holds up no deletion.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capv-keep-login-secrets
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: capv-rs.infrastructure.cluster.x-k8s.io/credentials, operator: Exists}
        - {key: capv-rs.infrastructure.cluster.x-k8s.io/delete-with-cluster, operator: NotIn, values: ["true"]}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [secrets]
  matchConditions:
    # The second name is the collector's when kube-controller-manager runs without --use-service-account-credentials.
    - name: by-the-garbage-collector
      expression: >-
        request.userInfo.username in
        ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']
    - name: held-by-the-manager
      expression: "'vspherecluster/infrastructure.cluster.x-k8s.io' in oldObject.metadata.?finalizers.orValue([])"
  validations:
    # The namespace controller may share that second name, and must be able to empty a namespace.
    - expression: >-
        has(namespaceObject.metadata.deletionTimestamp) ||
        !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind in ['VSphereCluster', 'VSphereClusterIdentity'] && owner.name != oldObject.metadata.name)
      message: this vCenter login outlives the cluster or identity that uses it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capv-keep-login-secrets
spec:
  policyName: capv-keep-login-secrets
  validationActions: [Deny]
