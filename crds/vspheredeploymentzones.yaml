# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: vspheredeploymentzones.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereDeploymentZone
    listKind: VSphereDeploymentZoneList
    plural: vspheredeploymentzones
    singular: vspheredeploymentzone
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.failureDomain
      name: Failure Domain
      type: string
    - jsonPath: .spec.controlPlane
      name: Control Plane
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.placementConstraint.resourcePool
      name: Resource Pool
      priority: 10
      type: string
    - jsonPath: .spec.placementConstraint.folder
      name: Folder
      priority: 10
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "A place for machines: a VSphereFailureDomain with a resource pool and folder. A Machine's failureDomain is the name of one of these."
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
            description: Where the zone is and what it may hold.
            properties:
              controlPlane:
                description: Whether control plane machines may be placed here. Unset becomes true.
                type: boolean
              failureDomain:
                description: The name of the VSphereFailureDomain.
                type: string
              placementConstraint:
                description: >-
                  Where in the failure domain VMs go. What is set here overrides the machine's
                  own setting.
                properties:
                  folder:
                    description: The VM folder, by name, inventory path or managed object reference.
                    type: string
                  resourcePool:
                    description: The resource pool, by name, inventory path or managed object reference.
                    type: string
                type: object
              server:
                description: >-
                  The vCenter. Only VSphereClusters with the very same spec.server can select the
                  zone.
                type: string
            required:
            - placementConstraint
            type: object
          status:
            description: What the controller last saw of the zone.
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
              ready:
                description: >-
                  Whether the zone passed its checks. While unset, the clusters that select it
                  wait.
                type: boolean
              v1beta2:
                description: What clients of v1beta2 see in the status.
                properties:
                  conditions:
                    description: >-
                      The state of the zone. Ready sums it up, and the others say what is missing in
                      vCenter.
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
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.failureDomain
      name: Failure Domain
      type: string
    - jsonPath: .spec.controlPlane
      name: Control Plane
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.placementConstraint.resourcePool
      name: Resource Pool
      priority: 10
      type: string
    - jsonPath: .spec.placementConstraint.folder
      name: Folder
      priority: 10
      type: string
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: "A place for machines: a VSphereFailureDomain with a resource pool and folder. A Machine's failureDomain is the name of one of these."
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
            description: Where the zone is and what it may hold.
            properties:
              controlPlane:
                description: Whether control plane machines may be placed here. Unset becomes true.
                type: boolean
              failureDomain:
                description: The name of the VSphereFailureDomain.
                maxLength: 253
                minLength: 1
                type: string
              placementConstraint:
                description: >-
                  Where in the failure domain VMs go. What is set here overrides the machine's
                  own setting.
                minProperties: 1
                properties:
                  folder:
                    description: The VM folder, by name, inventory path or managed object reference.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  resourcePool:
                    description: The resource pool, by name, inventory path or managed object reference.
                    maxLength: 2048
                    minLength: 1
                    type: string
                type: object
              server:
                description: >-
                  The vCenter. Only VSphereClusters with the very same spec.server can select the
                  zone.
                maxLength: 1024
                minLength: 1
                type: string
            required:
            - failureDomain
            type: object
          status:
            description: What the controller last saw of the zone.
            minProperties: 1
            properties:
              conditions:
                description: >-
                  The state of the zone. Ready sums it up, and the others say what is missing in
                  vCenter.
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
              ready:
                description: >-
                  Whether the zone passed its checks. While unset, the clusters that select it
                  wait.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
