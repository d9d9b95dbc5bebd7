# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
additionalDisksGiB:
  items:
    format: int32
    type: integer
  maxItems: 128
  type: array
cloneMode:
  enum:
  - fullClone
  - linkedClone
  type: string
cryptoKeyID:
  maxLength: 128
  minLength: 1
  type: string
cryptoProfile:
  maxLength: 128
  minLength: 1
  type: string
customVMXKeys:
  additionalProperties:
    type: string
  type: object
dataDisks:
  items:
    properties:
      name:
        maxLength: 1024
        minLength: 1
        type: string
      provisioningMode:
        enum:
        - Thin
        - Thick
        - EagerlyZeroed
        type: string
      sizeGiB:
        format: int32
        minimum: 1
        type: integer
    required:
    - name
    - sizeGiB
    type: object
  maxItems: 29
  type: array
datacenter:
  maxLength: 2048
  minLength: 1
  type: string
datastore:
  maxLength: 2048
  minLength: 1
  type: string
diskGiB:
  format: int32
  minimum: 1
  type: integer
folder:
  maxLength: 2048
  minLength: 1
  type: string
ftEncryptionMode:
  enum:
  - ftEncryptionDisabled
  - ftEncryptionOpportunistic
  - ftEncryptionRequired
  type: string
guestSoftPowerOffTimeoutSeconds:
  format: int32
  minimum: 1
  type: integer
hardwareVersion:
  maxLength: 128
  minLength: 1
  type: string
memoryMiB:
  format: int64
  minimum: 1
  type: integer
migrateEncryption:
  enum:
  - disabled
  - opportunistic
  - required
  type: string
naming:
  minProperties: 1
  properties:
    template:
      maxLength: 1024
      minLength: 1
      type: string
  type: object
nestedHV:
  type: boolean
network:
  properties:
    devices:
      items:
        properties:
          addressesFromPools:
            items:
              properties:
                apiGroup:
                  maxLength: 253
                  minLength: 1
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                kind:
                  maxLength: 63
                  minLength: 1
                  pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                name:
                  maxLength: 253
                  minLength: 1
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
              required:
              - apiGroup
              - kind
              - name
              type: object
            maxItems: 128
            type: array
          deviceName:
            maxLength: 1024
            minLength: 1
            type: string
          dhcp4:
            type: boolean
          dhcp4Overrides:
            properties:
              hostname:
                maxLength: 1024
                type: string
              routeMetric:
                format: int32
                minimum: 0
                type: integer
              sendHostname:
                type: boolean
              useDNS:
                type: boolean
              useDomains:
                maxLength: 128
                type: string
              useHostname:
                type: boolean
              useMTU:
                type: boolean
              useNTP:
                type: boolean
              useRoutes:
                maxLength: 128
                type: string
            type: object
          dhcp6:
            type: boolean
          dhcp6Overrides:
            properties:
              hostname:
                maxLength: 1024
                type: string
              routeMetric:
                format: int32
                minimum: 0
                type: integer
              sendHostname:
                type: boolean
              useDNS:
                type: boolean
              useDomains:
                maxLength: 128
                type: string
              useHostname:
                type: boolean
              useMTU:
                type: boolean
              useNTP:
                type: boolean
              useRoutes:
                maxLength: 128
                type: string
            type: object
          gateway4:
            maxLength: 64
            minLength: 1
            type: string
          gateway6:
            maxLength: 64
            minLength: 1
            type: string
          ipAddrs:
            items:
              maxLength: 39
              minLength: 1
              type: string
            maxItems: 128
            type: array
          macAddr:
            maxLength: 23
            minLength: 1
            type: string
          mtu:
            format: int64
            type: integer
          nameservers:
            items:
              maxLength: 64
              minLength: 1
              type: string
            maxItems: 128
            type: array
          networkName:
            maxLength: 2048
            minLength: 1
            type: string
          routes:
            items:
              properties:
                metric:
                  format: int32
                  minimum: 0
                  type: integer
                to:
                  maxLength: 39
                  minLength: 1
                  type: string
                via:
                  maxLength: 39
                  minLength: 1
                  type: string
              required:
              - metric
              - to
              - via
              type: object
            maxItems: 512
            type: array
          searchDomains:
            items:
              maxLength: 1024
              minLength: 1
              type: string
            maxItems: 128
            type: array
          skipIPAllocation:
            type: boolean
        required:
        - networkName
        type: object
      maxItems: 128
      type: array
    routes:
      items:
        properties:
          metric:
            format: int32
            minimum: 0
            type: integer
          to:
            maxLength: 39
            minLength: 1
            type: string
          via:
            maxLength: 39
            minLength: 1
            type: string
        required:
        - metric
        - to
        - via
        type: object
      maxItems: 512
      type: array
  required:
  - devices
  type: object
numCPUs:
  format: int32
  minimum: 2
  type: integer
numCoresPerSocket:
  format: int32
  minimum: 0
  type: integer
os:
  maxLength: 128
  minLength: 1
  type: string
pciDevices:
  items:
    properties:
      customLabel:
        maxLength: 1024
        minLength: 1
        type: string
      deviceId:
        format: int32
        type: integer
      vGPUProfile:
        maxLength: 1024
        minLength: 1
        type: string
      vendorId:
        format: int32
        type: integer
    type: object
  maxItems: 128
  type: array
powerOffMode:
  enum:
  - hard
  - soft
  - trySoft
  type: string
resourcePool:
  maxLength: 2048
  minLength: 1
  type: string
resources:
  minProperties: 1
  properties:
    limits:
      minProperties: 1
      properties:
        cpu:
          anyOf:
          - type: integer
          - type: string
          pattern: >-
            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
          x-kubernetes-int-or-string: true
        memory:
          anyOf:
          - type: integer
          - type: string
          pattern: >-
            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
          x-kubernetes-int-or-string: true
      type: object
    requests:
      minProperties: 1
      properties:
        cpu:
          anyOf:
          - type: integer
          - type: string
          pattern: >-
            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
          x-kubernetes-int-or-string: true
        memory:
          anyOf:
          - type: integer
          - type: string
          pattern: >-
            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
          x-kubernetes-int-or-string: true
      type: object
    shares:
      minProperties: 1
      properties:
        cpu:
          format: int32
          minimum: 1
          type: integer
        memory:
          format: int32
          minimum: 1
          type: integer
      type: object
  type: object
server:
  maxLength: 1024
  minLength: 1
  type: string
snapshot:
  maxLength: 1024
  minLength: 1
  type: string
storagePolicyName:
  maxLength: 1024
  minLength: 1
  type: string
tagIDs:
  items:
    maxLength: 1024
    minLength: 1
    type: string
  maxItems: 128
  type: array
template:
  maxLength: 2048
  minLength: 1
  type: string
thumbprint:
  maxLength: 1024
  minLength: 1
  type: string
