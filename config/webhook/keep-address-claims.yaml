# An IPAM provider frees an address as soon as its claim is being deleted, whatever finalizers remain, and gives it to the
# next machine while the VM still uses it. So the deletion is refused until the manager has removed its finalizer.
# The garbage collector and the namespace controller try again by themselves.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capv-keep-address-claims
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [ipam.cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [ipaddressclaims]
  matchConditions:
    - name: held-by-the-manager
      expression: >-
        'vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection' in oldObject.metadata.?finalizers.orValue([])
    # A second request changes nothing, and its refusal would only hold up whoever is emptying the namespace.
    - name: not-deleted-yet
      expression: "!has(oldObject.metadata.deletionTimestamp)"
  validations:
    - expression: "'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.?annotations.orValue({})"
      reason: Forbidden
      message: >-
        a VM may still use this claim's address; delete its Machine, and the claim goes after the VM
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capv-keep-address-claims
spec:
  policyName: capv-keep-address-claims
  validationActions: [Deny]
