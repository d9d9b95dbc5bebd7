apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: capv-mutating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: capv-system/capv-serving-cert
webhooks:
  - name: default.vspheredeploymentzone.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    clientConfig:
      service:
        namespace: capv-system
        name: capv-webhook-service
        path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheredeploymentzone
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [vspheredeploymentzones]
  - name: default.vspheremachine.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    clientConfig:
      service:
        namespace: capv-system
        name: capv-webhook-service
        path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachine
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [vspheremachines]
    matchConditions:
      - name: spec-changes
        expression: "oldObject == null || !has(oldObject.spec) || !has(object.spec) || object.spec != oldObject.spec"
  - name: default.vspheremachinetemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    clientConfig:
      service:
        namespace: capv-system
        name: capv-webhook-service
        path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachinetemplate
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [vspheremachinetemplates]
  - name: default.vspherevm.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    clientConfig:
      service:
        namespace: capv-system
        name: capv-webhook-service
        path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherevm
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [vspherevms]
    matchConditions:
      - name: spec-changes
        expression: "oldObject == null || !has(oldObject.spec) || !has(object.spec) || object.spec != oldObject.spec"
