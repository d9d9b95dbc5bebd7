# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: vsphereclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereCluster
    listKind: VSphereClusterList
    plural: vsphereclusters
    singular: vspherecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: ControlPlaneEndpoint
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "The vSphere side of a Cluster: which vCenter it uses, how to log in, and where its API server is reached."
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
            description: The vCenter, credentials and endpoint of the cluster.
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
          status:
            description: What the controller last saw of the cluster.
            properties:
              conditions:
                description: Conditions in the style of Cluster API v1beta1, with a severity.
                items:
                  description: A condition in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in detail, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause as one stable word, for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad a False status is: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect that is reported on.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              failureDomains:
                additionalProperties:
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: Free-form details of the failure domain.
                      type: object
                    controlPlane:
                      description: Whether control plane machines may be placed there.
                      type: boolean
                  type: object
                description: The selected zones that are ready. Cluster API spreads machines over them.
                type: object
              ready:
                description: True once the infrastructure has been provisioned. Cluster API waits for it.
                type: boolean
              v1beta2:
                description: What clients of v1beta2 see in the status.
                properties:
                  conditions:
                    description: >-
                      The state of the cluster's infrastructure. Ready sums it up, and the others say
                      what it waits for.
                    items:
                      properties:
                        lastTransitionTime:
                          description: When the status last flipped.
                          format: date-time
                          type: string
                        message:
                          description: The cause in detail, for people. May be empty.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The metadata.generation that was judged. A lower one means stale news.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause as one stable word, for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: Whether the condition holds.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect that is reported on.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
              vCenterVersion:
                description: The version of the vCenter, such as 8.0.3.
                type: string
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: ControlPlane Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .status.initialization.provisioned
      name: Provisioned
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: "The vSphere side of a Cluster: which vCenter it uses, how to log in, and where its API server is reached."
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
            description: The vCenter, credentials and endpoint of the cluster.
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
          status:
            description: What the controller last saw of the cluster.
            minProperties: 1
            properties:
              conditions:
                description: >-
                  The state of the cluster's infrastructure. Ready sums it up, and the others say
                  what it waits for.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last flipped.
                      format: date-time
                      type: string
                    message:
                      description: The cause in detail, for people. May be empty.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The metadata.generation that was judged. A lower one means stale news.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause as one stable word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect that is reported on.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deprecated:
                description: Fields kept for clients of older API versions.
                properties:
                  v1beta1:
                    description: What clients of v1beta1 see in the status.
                    properties:
                      conditions:
                        description: Conditions in the style of Cluster API v1beta1, with a severity.
                        items:
                          description: A condition in the style of Cluster API v1beta1.
                          properties:
                            lastTransitionTime:
                              description: When the condition last changed.
                              format: date-time
                              type: string
                            message:
                              description: The cause in detail, for people.
                              maxLength: 10240
                              minLength: 1
                              type: string
                            reason:
                              description: The cause as one stable word, for programs.
                              maxLength: 256
                              minLength: 1
                              type: string
                            severity:
                              description: "How bad a False status is: Error, Warning or Info."
                              maxLength: 32
                              type: string
                            status:
                              description: True, False or Unknown.
                              type: string
                            type:
                              description: The aspect that is reported on.
                              maxLength: 256
                              minLength: 1
                              type: string
                          required:
                          - lastTransitionTime
                          - status
                          - type
                          type: object
                        type: array
                    type: object
                type: object
              failureDomains:
                description: The selected zones that are ready. Cluster API spreads machines over them.
                items:
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: Free-form details of the failure domain.
                      type: object
                    controlPlane:
                      description: Whether control plane machines may be placed there.
                      type: boolean
                    name:
                      description: The name of the VSphereDeploymentZone.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: Progress of the first provisioning.
                minProperties: 1
                properties:
                  provisioned:
                    description: True once the infrastructure has been provisioned. Cluster API waits for it.
                    type: boolean
                type: object
              vCenterVersion:
                description: The version of the vCenter, such as 8.0.3.
                maxLength: 256
                minLength: 1
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
