# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: vsphereclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereClusterTemplate
    listKind: VSphereClusterTemplateList
    plural: vsphereclustertemplates
    singular: vsphereclustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .spec.template.spec.server
      name: Server
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The pattern from which a ClusterClass makes VSphereClusters.
        properties:
          apiVersion:
            description: The API group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The content of the template.
            properties:
              template:
                description: What each VSphereCluster starts as.
                properties:
                  spec:
                    description: The spec of each VSphereCluster. It cannot be changed.
                    properties:
                      clusterModules:
                        description: >-
                          The vSphere cluster modules that keep the VMs of one control plane or
                          MachineDeployment on different hosts. Written by the controller.
                        items:
                          properties:
                            controlPlane:
                              description: True if the module is for a control plane, false if for a MachineDeployment.
                              type: boolean
                            moduleUUID:
                              description: The module's ID in vCenter.
                              type: string
                            targetObjectName:
                              description: The name of that control plane or MachineDeployment.
                              type: string
                          required:
                          - controlPlane
                          - moduleUUID
                          - targetObjectName
                          type: object
                        type: array
                      controlPlaneEndpoint:
                        description: "Where the cluster's API server is reached. You or another controller set it: this provider makes no load balancer."
                        properties:
                          host:
                            description: A DNS name or IP address.
                            type: string
                          port:
                            description: The TCP port, usually 6443.
                            format: int32
                            type: integer
                        type: object
                      disableClusterModule:
                        description: True to make no cluster modules for this cluster.
                        type: boolean
                      failureDomainSelector:
                        description: >-
                          Selects the VSphereDeploymentZones on this vCenter to offer as failure domains.
                          Unset selects none, and an empty selector selects all.
                        properties:
                          matchExpressions:
                            description: Tests on labels that must all pass.
                            items:
                              properties:
                                key:
                                  description: The label to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist.
                                  type: string
                                values:
                                  description: At least one value for In and NotIn; none for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must all be present with these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      identityRef:
                        description: Where the vCenter credentials come from. Unset means the manager's own.
                        properties:
                          kind:
                            description: >-
                              Secret for one in this namespace with the keys username and password, or
                              VSphereClusterIdentity for credentials that an administrator shares.
                            enum:
                            - VSphereClusterIdentity
                            - Secret
                            type: string
                          name:
                            description: The name of that object.
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      server:
                        description: The vCenter, as host or host:port.
                        type: string
                      thumbprint:
                        description: >-
                          The SHA-1 or SHA-256 fingerprint that the vCenter's certificate must have, as
                          hex pairs with colons. Unset means that a trusted CA should have signed it; the
                          VCenterVerified condition says whether one did.
                        type: string
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .spec.template.spec.server
      name: Server
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The pattern from which a ClusterClass makes VSphereClusters.
        properties:
          apiVersion:
            description: The API group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The content of the template.
            properties:
              template:
                description: What each VSphereCluster starts as.
                minProperties: 1
                properties:
                  metadata:
                    description: Labels and annotations for each VSphereCluster.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to put on each object.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to put on each object.
                        type: object
                    type: object
                  spec:
                    description: The spec of each VSphereCluster. It cannot be changed.
                    properties:
                      clusterModules:
                        description: >-
                          The vSphere cluster modules that keep the VMs of one control plane or
                          MachineDeployment on different hosts. Written by the controller.
                        items:
                          properties:
                            controlPlane:
                              description: True if the module is for a control plane, false if for a MachineDeployment.
                              type: boolean
                            moduleUUID:
                              description: The module's ID in vCenter.
                              maxLength: 2048
                              minLength: 1
                              type: string
                            targetObjectName:
                              description: The name of that control plane or MachineDeployment.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - controlPlane
                          - moduleUUID
                          - targetObjectName
                          type: object
                        maxItems: 512
                        type: array
                        x-kubernetes-list-type: atomic
                      controlPlaneEndpoint:
                        description: "Where the cluster's API server is reached. You or another controller set it: this provider makes no load balancer."
                        minProperties: 1
                        properties:
                          host:
                            description: A DNS name or IP address.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: The TCP port, usually 6443.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                      disableClusterModule:
                        description: True to make no cluster modules for this cluster.
                        type: boolean
                      failureDomainSelector:
                        description: >-
                          Selects the VSphereDeploymentZones on this vCenter to offer as failure domains.
                          Unset selects none, and an empty selector selects all.
                        properties:
                          matchExpressions:
                            description: Tests on labels that must all pass.
                            items:
                              properties:
                                key:
                                  description: The label to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist.
                                  type: string
                                values:
                                  description: At least one value for In and NotIn; none for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must all be present with these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      identityRef:
                        description: Where the vCenter credentials come from. Unset means the manager's own.
                        properties:
                          kind:
                            description: >-
                              Secret for one in this namespace with the keys username and password, or
                              VSphereClusterIdentity for credentials that an administrator shares.
                            enum:
                            - VSphereClusterIdentity
                            - Secret
                            type: string
                          name:
                            description: The name of that object.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      server:
                        description: The vCenter, as host or host:port.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      thumbprint:
                        description: >-
                          The SHA-1 or SHA-256 fingerprint that the vCenter's certificate must have, as
                          hex pairs with colons. Unset means that a trusted CA should have signed it; the
                          VCenterVerified condition says whether one did.
                        maxLength: 1024
                        minLength: 1
                        type: string
                    required:
                    - server
                    type: object
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: true
