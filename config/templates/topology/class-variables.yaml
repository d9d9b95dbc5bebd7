- name: vsphereCluster
  required: true
  schema:
    openAPIV3Schema:
      description: The spec of the VSphereCluster. kube-vip raises its endpoint.
      type: object
      x-kubernetes-preserve-unknown-fields: true
      required: [server, controlPlaneEndpoint]
      properties:
        server: {type: string, minLength: 1}
        controlPlaneEndpoint:
          type: object
          required: [host]
          properties:
            host: {type: string, pattern: '^[A-Za-z0-9.:-]+$'}
            port: {type: integer, minimum: 1, maximum: 65535, default: 6443}
- name: vsphereMachine
  required: true
  schema:
    openAPIV3Schema:
      description: The spec of each VSphereMachine. The control plane and each worker pool can override it.
      type: object
      x-kubernetes-preserve-unknown-fields: true
      required: [template, network]
      properties:
        template: {type: string, minLength: 1}
        network: {type: object, x-kubernetes-preserve-unknown-fields: true}
- name: sshKey
  required: false
  schema:
    openAPIV3Schema:
      description: A public key for the user capv. Without one there is no such user.
      type: string
      default: ""
- name: vipInterface
  required: false
  schema:
    openAPIV3Schema:
      description: The interface that carries the endpoint's address. Empty means that of the default route.
      type: string
      pattern: '^[A-Za-z0-9._-]*$'
      default: ""
