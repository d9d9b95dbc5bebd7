# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: vsphereclusteridentities.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereClusterIdentity
    listKind: VSphereClusterIdentityList
    plural: vsphereclusteridentities
    singular: vsphereclusteridentity
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.secretName
      name: Secret
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Available")].status
      name: Ready
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Available")].reason
      name: Reason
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
        description: >-
          vCenter credentials that the clusters of chosen namespaces may use without
          being able to read them.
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
            description: The credentials and who may use them.
            properties:
              allowedNamespaces:
                description: >-
                  The namespaces whose VSphereClusters may use the identity. Unset allows none,
                  and an empty object all.
                properties:
                  selector:
                    description: Selects namespaces by their labels. Unset or empty selects all.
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
                type: object
              secretName:
                description: A Secret in the manager's namespace, with the keys username and password.
                minLength: 1
                type: string
            type: object
          status:
            description: What the controller last saw of the identity.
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
                  True once the Secret has been found. It does not show that vCenter accepts the
                  password.
                type: boolean
              v1beta2:
                description: What clients of v1beta2 see in the status.
                properties:
                  conditions:
                    description: The state of the identity. Available says whether its Secret can be used.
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
    - jsonPath: .spec.secretName
      name: Secret
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].reason
      name: Reason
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
        description: >-
          vCenter credentials that the clusters of chosen namespaces may use without
          being able to read them.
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
            description: The credentials and who may use them.
            properties:
              allowedNamespaces:
                description: >-
                  The namespaces whose VSphereClusters may use the identity. Unset allows none,
                  and an empty object all.
                properties:
                  selector:
                    description: Selects namespaces by their labels. Unset or empty selects all.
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
                type: object
              secretName:
                description: A Secret in the manager's namespace, with the keys username and password.
                maxLength: 253
                minLength: 1
                type: string
            required:
            - secretName
            type: object
          status:
            description: What the controller last saw of the identity.
            minProperties: 1
            properties:
              conditions:
                description: The state of the identity. Available says whether its Secret can be used.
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
                  True once the Secret has been found. It does not show that vCenter accepts the
                  password.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
