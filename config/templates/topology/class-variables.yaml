- name: vsphereCluster
  required: true
  schema:
    openAPIV3Schema:
      description: The spec of the VSphereCluster. kube-vip raises its endpoint.
      type: object
      required: [server, controlPlaneEndpoint]
      properties:
        controlPlaneEndpoint:
          type: object
          required: [host]
          properties:
            host: {type: string, pattern: '^[A-Za-z0-9.:-]+$'}
            port: {type: integer, minimum: 1, maximum: 65535, default: 6443}
        #include cluster-fields.yaml
- name: vsphereMachine
  required: true
  schema:
    openAPIV3Schema:
      description: The spec of each VSphereMachine.
      type: object
      required: [template, network]
      properties:
        #include machine-fields.yaml
- name: vsphereMachineOverrides
  required: false
  schema:
    openAPIV3Schema:
      description: For the control plane or one worker pool, the fields that take the place of vsphereMachine's.
      type: object
      properties:
        #include machine-fields.yaml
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
