# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
disableClusterModule:
  type: boolean
failureDomainSelector:
  properties:
    matchExpressions:
      items:
        properties:
          key:
            type: string
          operator:
            type: string
          values:
            items:
              type: string
            type: array
        required:
        - key
        - operator
        type: object
      type: array
    matchLabels:
      additionalProperties:
        type: string
      type: object
  type: object
identityRef:
  properties:
    kind:
      enum:
      - VSphereClusterIdentity
      - Secret
      type: string
    name:
      maxLength: 253
      minLength: 1
      type: string
  required:
  - kind
  - name
  type: object
server:
  maxLength: 1024
  minLength: 1
  type: string
thumbprint:
  maxLength: 1024
  minLength: 1
  type: string
