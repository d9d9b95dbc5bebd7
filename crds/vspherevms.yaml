# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: vspherevms.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereVM
    listKind: VSphereVMList
    plural: vspherevms
    singular: vspherevm
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="VirtualMachineProvisioned")].reason
      name: Reason
      type: string
    - jsonPath: .status.addresses[0]
      name: Address
      type: string
    - jsonPath: .status.host
      name: Host
      type: string
    - jsonPath: .spec.server
      name: Server
      priority: 10
      type: string
    - jsonPath: .spec.biosUUID
      name: BIOS UUID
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
        description: >-
          One VM in vCenter. The controller makes it from a VSphereMachine, and deleting
          it destroys the VM.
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
            description: >-
              The VSphereMachine's spec, completed from its cluster and failure domain.
              Written by the controller.
            properties:
              additionalDisksGiB:
                description: "Sizes in GiB for the template's second and later disks, in order. It adds no disks: dataDisks does."
                items:
                  format: int32
                  type: integer
                type: array
              biosUUID:
                description: The BIOS UUID by which the VM is found. Written once by the controller.
                type: string
              bootstrapRef:
                description: The Secret that holds the guest's cloud-init or Ignition data.
                properties:
                  apiVersion:
                    description: Always v1, whatever is written.
                    type: string
                  fieldPath:
                    description: Accepted, but neither used nor stored.
                    type: string
                  kind:
                    description: Always Secret, whatever is written.
                    type: string
                  name:
                    description: The name of the object, in the same namespace.
                    type: string
                  namespace:
                    description: Always the VSphereVM's own, whatever is written.
                    type: string
                  resourceVersion:
                    description: Accepted, but neither used nor stored.
                    type: string
                  uid:
                    description: Accepted, but neither used nor stored.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              cloneMode:
                description: >-
                  A linked clone shares the disks of a snapshot of the template, so it is quick
                  but its disks cannot grow. Unset means linkedClone, unless a disk is to be larger
                  than the template's. A template without a snapshot always gets a full clone.
                type: string
              cryptoKeyID:
                description: The ID of the key to encrypt the VM with.
                maxLength: 128
                minLength: 1
                type: string
              cryptoProfile:
                description: The name of the storage policy that encrypts the VM.
                maxLength: 128
                minLength: 1
                type: string
              customVMXKeys:
                additionalProperties:
                  type: string
                description: Extra advanced settings (extraConfig) for the VM.
                type: object
              dataDisks:
                description: New, empty disks to add to the VM. They are destroyed with it.
                items:
                  properties:
                    name:
                      description: A name that tells the entries apart. The guest does not see it.
                      type: string
                    provisioningMode:
                      description: "When space is taken: Thin on first write, Thick at once, EagerlyZeroed at once and wiped. Unset leaves it to the storage."
                      enum:
                      - Thin
                      - Thick
                      - EagerlyZeroed
                      type: string
                    sizeGiB:
                      description: The size in GiB.
                      format: int32
                      type: integer
                  required:
                  - name
                  - sizeGiB
                  type: object
                maxItems: 29
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              datacenter:
                description: >-
                  The datacenter, by name, inventory path or managed object reference. Unset or *
                  means the only one.
                type: string
              datastore:
                description: >-
                  The datastore for the VM, by name, inventory path or managed object reference.
                  Unset means one that fits storagePolicyName or, without a policy, the only one.
                type: string
              diskGiB:
                description: >-
                  The size of the first disk in GiB, no less than the template's. Unset keeps the
                  template's size, as does a linked clone.
                format: int32
                type: integer
              folder:
                description: >-
                  The folder for the VM, by name, inventory path or managed object reference.
                  Unset means the datacenter's top VM folder.
                type: string
              ftEncryptionMode:
                description: >-
                  Whether Fault Tolerance traffic is encrypted. Unset keeps the template's
                  setting.
                enum:
                - ftEncryptionDisabled
                - ftEncryptionOpportunistic
                - ftEncryptionRequired
                type: string
              guestSoftPowerOffTimeout:
                description: >-
                  How long trySoft waits for the guest, such as 90s or 5m. Unset means 5m.
                  Allowed only with trySoft.
                type: string
              hardwareVersion:
                description: >-
                  The virtual hardware version to upgrade the VM to, such as vmx-19. Unset keeps
                  the template's.
                type: string
              memoryMiB:
                description: The memory in MiB. Unset means 2048.
                format: int64
                type: integer
              migrateEncryption:
                description: Whether vMotion traffic is encrypted. Unset keeps the template's setting.
                enum:
                - disabled
                - opportunistic
                - required
                type: string
              nestedHV:
                description: >-
                  Whether the guest may run a hypervisor of its own. Unset keeps the template's
                  setting.
                type: boolean
              network:
                description: The VM's network adapters and routes.
                properties:
                  devices:
                    description: >-
                      The adapters, in order. They replace those of the template. A failure domain's
                      networks are merged in by position.
                    items:
                      properties:
                        addressesFromPools:
                          description: >-
                            IPAM pools to claim one address from each. The VM is powered on once every
                            claim is bound.
                          items:
                            properties:
                              apiGroup:
                                description: The API group of the pool, such as ipam.cluster.x-k8s.io.
                                type: string
                              kind:
                                description: The kind of the pool, such as InClusterIPPool.
                                type: string
                              name:
                                description: The name of the pool. A namespaced pool is in the namespace of the machine.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                        deviceName:
                          description: The name of the interface in the guest. Unset means eth0, eth1 and so on.
                          type: string
                        dhcp4:
                          description: Whether the guest asks DHCP for an IPv4 address. Unset means no.
                          type: boolean
                        dhcp4Overrides:
                          description: Which parts of a DHCPv4 lease the guest uses.
                          properties:
                            hostname:
                              description: The name to send to the DHCP server in place of the guest's own.
                              type: string
                            routeMetric:
                              description: The cost given to routes from the lease. The lowest wins.
                              type: integer
                            sendHostname:
                              description: Whether the guest tells the DHCP server its name. Unset leaves it to the guest.
                              type: boolean
                            useDNS:
                              description: Whether the lease's DNS servers are used. Unset leaves it to the guest.
                              type: boolean
                            useDomains:
                              description: "Whether the lease's domain is searched: the string \"true\", \"false\", or \"route\" to use it only for choosing a DNS server."
                              type: string
                            useHostname:
                              description: Whether the guest takes its name from the lease. Unset leaves it to the guest.
                              type: boolean
                            useMTU:
                              description: Whether the lease's MTU is used. Unset leaves it to the guest.
                              type: boolean
                            useNTP:
                              description: Whether the lease's time servers are used. Unset leaves it to the guest.
                              type: boolean
                            useRoutes:
                              description: "Whether the lease's routes are installed: the string \"true\" or \"false\"."
                              type: string
                          type: object
                        dhcp6:
                          description: Whether the guest asks DHCP for an IPv6 address. Unset means no.
                          type: boolean
                        dhcp6Overrides:
                          description: Which parts of a DHCPv6 lease the guest uses.
                          properties:
                            hostname:
                              description: The name to send to the DHCP server in place of the guest's own.
                              type: string
                            routeMetric:
                              description: The cost given to routes from the lease. The lowest wins.
                              type: integer
                            sendHostname:
                              description: Whether the guest tells the DHCP server its name. Unset leaves it to the guest.
                              type: boolean
                            useDNS:
                              description: Whether the lease's DNS servers are used. Unset leaves it to the guest.
                              type: boolean
                            useDomains:
                              description: "Whether the lease's domain is searched: the string \"true\", \"false\", or \"route\" to use it only for choosing a DNS server."
                              type: string
                            useHostname:
                              description: Whether the guest takes its name from the lease. Unset leaves it to the guest.
                              type: boolean
                            useMTU:
                              description: Whether the lease's MTU is used. Unset leaves it to the guest.
                              type: boolean
                            useNTP:
                              description: Whether the lease's time servers are used. Unset leaves it to the guest.
                              type: boolean
                            useRoutes:
                              description: "Whether the lease's routes are installed: the string \"true\" or \"false\"."
                              type: string
                          type: object
                        gateway4:
                          description: The IPv4 default gateway, for static addresses.
                          type: string
                        gateway6:
                          description: The IPv6 default gateway, for static addresses.
                          type: string
                        ipAddrs:
                          description: >-
                            Static addresses with their prefix length, such as 192.0.2.10/24. Not allowed
                            in a template.
                          items:
                            type: string
                          type: array
                        macAddr:
                          description: A fixed MAC address. Unset lets vCenter assign one.
                          type: string
                        mtu:
                          description: >-
                            The largest packet that the interface sends, in bytes. Unset leaves it to the
                            guest.
                          format: int64
                          type: integer
                        nameservers:
                          description: Addresses of the DNS servers for this interface.
                          items:
                            type: string
                          type: array
                        networkName:
                          description: >-
                            The network or distributed port group to connect to, by name, inventory path or
                            managed object reference.
                          type: string
                        routes:
                          description: Static routes through this interface.
                          items:
                            properties:
                              metric:
                                description: The cost of the route. The lowest wins.
                                format: int32
                                type: integer
                              to:
                                description: The destination, such as 198.51.100.0/24.
                                type: string
                              via:
                                description: The address of the next hop.
                                type: string
                            required:
                            - metric
                            - to
                            - via
                            type: object
                          type: array
                        searchDomains:
                          description: DNS domains that the guest tries for short names.
                          items:
                            type: string
                          type: array
                        skipIPAllocation:
                          description: >-
                            True for an adapter that needs no address. Otherwise an adapter without DHCP,
                            ipAddrs or a pool holds up the VM until it is given an address.
                          type: boolean
                      required:
                      - networkName
                      type: object
                    type: array
                  preferredAPIServerCidr:
                    description: Accepted, but neither used nor stored.
                    type: string
                  routes:
                    description: Static routes that belong to no single adapter.
                    items:
                      properties:
                        metric:
                          description: The cost of the route. The lowest wins.
                          format: int32
                          type: integer
                        to:
                          description: The destination, such as 198.51.100.0/24.
                          type: string
                        via:
                          description: The address of the next hop.
                          type: string
                      required:
                      - metric
                      - to
                      - via
                      type: object
                    type: array
                required:
                - devices
                type: object
              numCPUs:
                description: The number of virtual CPUs. Unset means 2.
                format: int32
                type: integer
              numCoresPerSocket:
                description: How many of the virtual CPUs share a socket. 0 lets vSphere choose at power-on.
                format: int32
                type: integer
              os:
                description: >-
                  The guest's operating system, Linux or Windows. Unset means Linux. For Windows,
                  VM names are cut to 15 characters.
                type: string
              pciDevices:
                description: >-
                  Passthrough devices and vGPUs. Each has either vGPUProfile, or both deviceId
                  and vendorId.
                items:
                  properties:
                    customLabel:
                      description: The hardware label that the host's device must carry.
                      type: string
                    deviceId:
                      description: The PCI device ID, in decimal.
                      format: int32
                      type: integer
                    vGPUProfile:
                      description: The name of a vGPU profile, in place of the two IDs.
                      type: string
                    vendorId:
                      description: The PCI vendor ID, in decimal.
                      format: int32
                      type: integer
                  type: object
                type: array
              powerOffMode:
                default: hard
                description: >-
                  How the VM is stopped before it is destroyed. hard cuts the power; soft asks
                  the guest to shut down and waits for as long as that takes; trySoft asks, then cuts
                  the power after a timeout. Unset means hard.
                enum:
                - hard
                - soft
                - trySoft
                type: string
              resourcePool:
                description: >-
                  The resource pool for the VM, by name, inventory path or managed object
                  reference. Unset means the only one.
                type: string
              resources:
                description: Reservations, limits and shares for CPU and memory.
                minProperties: 1
                properties:
                  limits:
                    description: The most that the VM may use.
                    minProperties: 1
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "CPU in hertz, not cores: 2G is 2000 MHz. Rounded up to whole MHz. 0 means unset."
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory in bytes, such as 4Gi. Rounded up to whole MiB. 0 means unset.
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    type: object
                  requests:
                    description: What vSphere reserves for the VM.
                    minProperties: 1
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "CPU in hertz, not cores: 2G is 2000 MHz. Rounded up to whole MHz. 0 means unset."
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory in bytes, such as 4Gi. Rounded up to whole MiB. 0 means unset.
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    type: object
                  shares:
                    description: The VM's weight against others when the host runs short.
                    minProperties: 1
                    properties:
                      cpu:
                        description: The number of CPU shares.
                        format: int32
                        minimum: 1
                        type: integer
                      memory:
                        description: The number of memory shares.
                        format: int32
                        minimum: 1
                        type: integer
                    type: object
                type: object
              server:
                description: The vCenter, as host or host:port. Unset means that of the VSphereCluster.
                type: string
              snapshot:
                description: >-
                  The name of the snapshot that a linked clone starts from. Unset means the
                  template's current one.
                type: string
              storagePolicyName:
                description: >-
                  The name of a storage policy that the datastore must satisfy and that is
                  applied to the VM's disks.
                type: string
              tagIDs:
                description: >-
                  vSphere tags to attach to the VM, each by its ID
                  (urn:vmomi:InventoryServiceTag:...), not its name.
                items:
                  type: string
                type: array
              template:
                description: >-
                  The VM or template to clone, by name, inventory path, instance UUID or managed
                  object reference.
                minLength: 1
                type: string
              thumbprint:
                description: >-
                  The SHA-1 or SHA-256 fingerprint that the vCenter's certificate must have, as
                  hex pairs with colons. Unset means that of the VSphereCluster.
                type: string
            required:
            - network
            - template
            type: object
          status:
            description: What the controller last saw of the VM.
            properties:
              addresses:
                description: The IP addresses that the guest reports.
                items:
                  type: string
                type: array
              cloneMode:
                description: "The kind of clone that was made: fullClone if the template had no snapshot to link to."
                type: string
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
              failureMessage:
                description: The detail behind failureReason.
                type: string
              failureReason:
                description: >-
                  A permanent failure that an earlier provider release recorded, as one word. No
                  new ones are recorded.
                type: string
              host:
                description: The ESXi host that runs the VM.
                type: string
              moduleUUID:
                description: The ID of the cluster module that the VM has joined.
                type: string
              network:
                description: The VM's network adapters.
                items:
                  properties:
                    connected:
                      description: Whether the adapter's link is up.
                      type: boolean
                    ipAddrs:
                      description: The addresses that the guest reports on the adapter.
                      items:
                        type: string
                      type: array
                    macAddr:
                      description: The MAC address of the adapter.
                      type: string
                    networkName:
                      description: The network that the adapter is connected to.
                      type: string
                  required:
                  - macAddr
                  type: object
                type: array
              ready:
                description: True once the VM is powered on and has an address.
                type: boolean
              retryAfter:
                description: After a failed task, the time before which it is not tried again.
                format: date-time
                type: string
              snapshot:
                description: The ID of the snapshot that a linked clone was made from.
                type: string
              taskRef:
                description: The ID of the vCenter task that is being waited for, such as task-17.
                type: string
              v1beta2:
                description: What clients of v1beta2 see in the status.
                properties:
                  conditions:
                    description: The state of the VM. Ready sums it up, and the others say what it waits for.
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
              vmRef:
                description: >-
                  The VM's managed object reference, such as VirtualMachine:vm-42. It changes if
                  the VM is registered anew.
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
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="VirtualMachineProvisioned")].reason
      name: Reason
      type: string
    - jsonPath: .status.addresses[0]
      name: Address
      type: string
    - jsonPath: .status.host
      name: Host
      type: string
    - jsonPath: .spec.server
      name: Server
      priority: 10
      type: string
    - jsonPath: .spec.biosUUID
      name: BIOS UUID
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
        description: >-
          One VM in vCenter. The controller makes it from a VSphereMachine, and deleting
          it destroys the VM.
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
            description: >-
              The VSphereMachine's spec, completed from its cluster and failure domain.
              Written by the controller.
            properties:
              additionalDisksGiB:
                description: "Sizes in GiB for the template's second and later disks, in order. It adds no disks: dataDisks does."
                items:
                  format: int32
                  type: integer
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              biosUUID:
                description: The BIOS UUID by which the VM is found. Written once by the controller.
                maxLength: 1024
                minLength: 1
                type: string
              bootstrapRef:
                description: The Secret that holds the guest's cloud-init or Ignition data.
                properties:
                  name:
                    description: The name of the object, in the same namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              cloneMode:
                description: >-
                  A linked clone shares the disks of a snapshot of the template, so it is quick
                  but its disks cannot grow. Unset means linkedClone, unless a disk is to be larger
                  than the template's. A template without a snapshot always gets a full clone.
                enum:
                - fullClone
                - linkedClone
                type: string
              cryptoKeyID:
                description: The ID of the key to encrypt the VM with.
                maxLength: 128
                minLength: 1
                type: string
              cryptoProfile:
                description: The name of the storage policy that encrypts the VM.
                maxLength: 128
                minLength: 1
                type: string
              customVMXKeys:
                additionalProperties:
                  type: string
                description: Extra advanced settings (extraConfig) for the VM.
                type: object
              dataDisks:
                description: New, empty disks to add to the VM. They are destroyed with it.
                items:
                  properties:
                    name:
                      description: A name that tells the entries apart. The guest does not see it.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    provisioningMode:
                      description: "When space is taken: Thin on first write, Thick at once, EagerlyZeroed at once and wiped. Unset leaves it to the storage."
                      enum:
                      - Thin
                      - Thick
                      - EagerlyZeroed
                      type: string
                    sizeGiB:
                      description: The size in GiB.
                      format: int32
                      minimum: 1
                      type: integer
                  required:
                  - name
                  - sizeGiB
                  type: object
                maxItems: 29
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              datacenter:
                description: >-
                  The datacenter, by name, inventory path or managed object reference. Unset or *
                  means the only one.
                maxLength: 2048
                minLength: 1
                type: string
              datastore:
                description: >-
                  The datastore for the VM, by name, inventory path or managed object reference.
                  Unset means one that fits storagePolicyName or, without a policy, the only one.
                maxLength: 2048
                minLength: 1
                type: string
              diskGiB:
                description: >-
                  The size of the first disk in GiB, no less than the template's. Unset keeps the
                  template's size, as does a linked clone.
                format: int32
                minimum: 1
                type: integer
              folder:
                description: >-
                  The folder for the VM, by name, inventory path or managed object reference.
                  Unset means the datacenter's top VM folder.
                maxLength: 2048
                minLength: 1
                type: string
              ftEncryptionMode:
                description: >-
                  Whether Fault Tolerance traffic is encrypted. Unset keeps the template's
                  setting.
                enum:
                - ftEncryptionDisabled
                - ftEncryptionOpportunistic
                - ftEncryptionRequired
                type: string
              guestSoftPowerOffTimeoutSeconds:
                description: >-
                  How many seconds trySoft waits for the guest. Unset means 300. Allowed only
                  with trySoft.
                format: int32
                minimum: 1
                type: integer
              hardwareVersion:
                description: >-
                  The virtual hardware version to upgrade the VM to, such as vmx-19. Unset keeps
                  the template's.
                maxLength: 128
                minLength: 1
                type: string
              memoryMiB:
                description: The memory in MiB. Unset means 2048.
                format: int64
                minimum: 1
                type: integer
              migrateEncryption:
                description: Whether vMotion traffic is encrypted. Unset keeps the template's setting.
                enum:
                - disabled
                - opportunistic
                - required
                type: string
              nestedHV:
                description: >-
                  Whether the guest may run a hypervisor of its own. Unset keeps the template's
                  setting.
                type: boolean
              network:
                description: The VM's network adapters and routes.
                properties:
                  devices:
                    description: >-
                      The adapters, in order. They replace those of the template. A failure domain's
                      networks are merged in by position.
                    items:
                      properties:
                        addressesFromPools:
                          description: >-
                            IPAM pools to claim one address from each. The VM is powered on once every
                            claim is bound.
                          items:
                            properties:
                              apiGroup:
                                description: The API group of the pool, such as ipam.cluster.x-k8s.io.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              kind:
                                description: The kind of the pool, such as InClusterIPPool.
                                maxLength: 63
                                minLength: 1
                                pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                                type: string
                              name:
                                description: The name of the pool. A namespaced pool is in the namespace of the machine.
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
                          x-kubernetes-list-type: atomic
                        deviceName:
                          description: The name of the interface in the guest. Unset means eth0, eth1 and so on.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        dhcp4:
                          description: Whether the guest asks DHCP for an IPv4 address. Unset means no.
                          type: boolean
                        dhcp4Overrides:
                          description: Which parts of a DHCPv4 lease the guest uses.
                          properties:
                            hostname:
                              description: The name to send to the DHCP server in place of the guest's own.
                              maxLength: 1024
                              type: string
                            routeMetric:
                              description: The cost given to routes from the lease. The lowest wins.
                              format: int32
                              minimum: 0
                              type: integer
                            sendHostname:
                              description: Whether the guest tells the DHCP server its name. Unset leaves it to the guest.
                              type: boolean
                            useDNS:
                              description: Whether the lease's DNS servers are used. Unset leaves it to the guest.
                              type: boolean
                            useDomains:
                              description: "Whether the lease's domain is searched: the string \"true\", \"false\", or \"route\" to use it only for choosing a DNS server."
                              maxLength: 128
                              type: string
                            useHostname:
                              description: Whether the guest takes its name from the lease. Unset leaves it to the guest.
                              type: boolean
                            useMTU:
                              description: Whether the lease's MTU is used. Unset leaves it to the guest.
                              type: boolean
                            useNTP:
                              description: Whether the lease's time servers are used. Unset leaves it to the guest.
                              type: boolean
                            useRoutes:
                              description: "Whether the lease's routes are installed: the string \"true\" or \"false\"."
                              maxLength: 128
                              type: string
                          type: object
                        dhcp6:
                          description: Whether the guest asks DHCP for an IPv6 address. Unset means no.
                          type: boolean
                        dhcp6Overrides:
                          description: Which parts of a DHCPv6 lease the guest uses.
                          properties:
                            hostname:
                              description: The name to send to the DHCP server in place of the guest's own.
                              maxLength: 1024
                              type: string
                            routeMetric:
                              description: The cost given to routes from the lease. The lowest wins.
                              format: int32
                              minimum: 0
                              type: integer
                            sendHostname:
                              description: Whether the guest tells the DHCP server its name. Unset leaves it to the guest.
                              type: boolean
                            useDNS:
                              description: Whether the lease's DNS servers are used. Unset leaves it to the guest.
                              type: boolean
                            useDomains:
                              description: "Whether the lease's domain is searched: the string \"true\", \"false\", or \"route\" to use it only for choosing a DNS server."
                              maxLength: 128
                              type: string
                            useHostname:
                              description: Whether the guest takes its name from the lease. Unset leaves it to the guest.
                              type: boolean
                            useMTU:
                              description: Whether the lease's MTU is used. Unset leaves it to the guest.
                              type: boolean
                            useNTP:
                              description: Whether the lease's time servers are used. Unset leaves it to the guest.
                              type: boolean
                            useRoutes:
                              description: "Whether the lease's routes are installed: the string \"true\" or \"false\"."
                              maxLength: 128
                              type: string
                          type: object
                        gateway4:
                          description: The IPv4 default gateway, for static addresses.
                          maxLength: 64
                          minLength: 1
                          type: string
                        gateway6:
                          description: The IPv6 default gateway, for static addresses.
                          maxLength: 64
                          minLength: 1
                          type: string
                        ipAddrs:
                          description: >-
                            Static addresses with their prefix length, such as 192.0.2.10/24. Not allowed
                            in a template.
                          items:
                            maxLength: 39
                            minLength: 1
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                        macAddr:
                          description: A fixed MAC address. Unset lets vCenter assign one.
                          maxLength: 23
                          minLength: 1
                          type: string
                        mtu:
                          description: >-
                            The largest packet that the interface sends, in bytes. Unset leaves it to the
                            guest.
                          format: int64
                          type: integer
                        nameservers:
                          description: Addresses of the DNS servers for this interface.
                          items:
                            maxLength: 64
                            minLength: 1
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                        networkName:
                          description: >-
                            The network or distributed port group to connect to, by name, inventory path or
                            managed object reference.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        routes:
                          description: Static routes through this interface.
                          items:
                            properties:
                              metric:
                                description: The cost of the route. The lowest wins.
                                format: int32
                                minimum: 0
                                type: integer
                              to:
                                description: The destination, such as 198.51.100.0/24.
                                maxLength: 39
                                minLength: 1
                                type: string
                              via:
                                description: The address of the next hop.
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
                          x-kubernetes-list-type: atomic
                        searchDomains:
                          description: DNS domains that the guest tries for short names.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                        skipIPAllocation:
                          description: >-
                            True for an adapter that needs no address. Otherwise an adapter without DHCP,
                            ipAddrs or a pool holds up the VM until it is given an address.
                          type: boolean
                      required:
                      - networkName
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  routes:
                    description: Static routes that belong to no single adapter.
                    items:
                      properties:
                        metric:
                          description: The cost of the route. The lowest wins.
                          format: int32
                          minimum: 0
                          type: integer
                        to:
                          description: The destination, such as 198.51.100.0/24.
                          maxLength: 39
                          minLength: 1
                          type: string
                        via:
                          description: The address of the next hop.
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
                    x-kubernetes-list-type: atomic
                required:
                - devices
                type: object
              numCPUs:
                description: The number of virtual CPUs. Unset means 2.
                format: int32
                minimum: 2
                type: integer
              numCoresPerSocket:
                description: How many of the virtual CPUs share a socket. 0 lets vSphere choose at power-on.
                format: int32
                minimum: 0
                type: integer
              os:
                description: >-
                  The guest's operating system, Linux or Windows. Unset means Linux. For Windows,
                  VM names are cut to 15 characters.
                maxLength: 128
                minLength: 1
                type: string
              pciDevices:
                description: >-
                  Passthrough devices and vGPUs. Each has either vGPUProfile, or both deviceId
                  and vendorId.
                items:
                  properties:
                    customLabel:
                      description: The hardware label that the host's device must carry.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    deviceId:
                      description: The PCI device ID, in decimal.
                      format: int32
                      type: integer
                    vGPUProfile:
                      description: The name of a vGPU profile, in place of the two IDs.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    vendorId:
                      description: The PCI vendor ID, in decimal.
                      format: int32
                      type: integer
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              powerOffMode:
                description: >-
                  How the VM is stopped before it is destroyed. hard cuts the power; soft asks
                  the guest to shut down and waits for as long as that takes; trySoft asks, then cuts
                  the power after a timeout. Unset means hard.
                enum:
                - hard
                - soft
                - trySoft
                type: string
              resourcePool:
                description: >-
                  The resource pool for the VM, by name, inventory path or managed object
                  reference. Unset means the only one.
                maxLength: 2048
                minLength: 1
                type: string
              resources:
                description: Reservations, limits and shares for CPU and memory.
                minProperties: 1
                properties:
                  limits:
                    description: The most that the VM may use.
                    minProperties: 1
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "CPU in hertz, not cores: 2G is 2000 MHz. Rounded up to whole MHz. 0 means unset."
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory in bytes, such as 4Gi. Rounded up to whole MiB. 0 means unset.
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    type: object
                  requests:
                    description: What vSphere reserves for the VM.
                    minProperties: 1
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "CPU in hertz, not cores: 2G is 2000 MHz. Rounded up to whole MHz. 0 means unset."
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory in bytes, such as 4Gi. Rounded up to whole MiB. 0 means unset.
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    type: object
                  shares:
                    description: The VM's weight against others when the host runs short.
                    minProperties: 1
                    properties:
                      cpu:
                        description: The number of CPU shares.
                        format: int32
                        minimum: 1
                        type: integer
                      memory:
                        description: The number of memory shares.
                        format: int32
                        minimum: 1
                        type: integer
                    type: object
                type: object
              server:
                description: The vCenter, as host or host:port. Unset means that of the VSphereCluster.
                maxLength: 1024
                minLength: 1
                type: string
              snapshot:
                description: >-
                  The name of the snapshot that a linked clone starts from. Unset means the
                  template's current one.
                maxLength: 1024
                minLength: 1
                type: string
              storagePolicyName:
                description: >-
                  The name of a storage policy that the datastore must satisfy and that is
                  applied to the VM's disks.
                maxLength: 1024
                minLength: 1
                type: string
              tagIDs:
                description: >-
                  vSphere tags to attach to the VM, each by its ID
                  (urn:vmomi:InventoryServiceTag:...), not its name.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              template:
                description: >-
                  The VM or template to clone, by name, inventory path, instance UUID or managed
                  object reference.
                maxLength: 2048
                minLength: 1
                type: string
              thumbprint:
                description: >-
                  The SHA-1 or SHA-256 fingerprint that the vCenter's certificate must have, as
                  hex pairs with colons. Unset means that of the VSphereCluster.
                maxLength: 1024
                minLength: 1
                type: string
            required:
            - network
            - template
            type: object
          status:
            description: What the controller last saw of the VM.
            minProperties: 1
            properties:
              addresses:
                description: The IP addresses that the guest reports.
                items:
                  maxLength: 39
                  minLength: 1
                  type: string
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              cloneMode:
                description: "The kind of clone that was made: fullClone if the template had no snapshot to link to."
                enum:
                - fullClone
                - linkedClone
                type: string
              conditions:
                description: The state of the VM. Ready sums it up, and the others say what it waits for.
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
                      failureMessage:
                        description: The detail behind failureReason.
                        maxLength: 10240
                        minLength: 1
                        type: string
                      failureReason:
                        description: >-
                          A permanent failure that an earlier provider release recorded, as one word. No
                          new ones are recorded.
                        type: string
                    type: object
                type: object
              host:
                description: The ESXi host that runs the VM.
                maxLength: 1024
                minLength: 1
                type: string
              moduleUUID:
                description: The ID of the cluster module that the VM has joined.
                maxLength: 2048
                type: string
              network:
                description: The VM's network adapters.
                items:
                  properties:
                    connected:
                      description: Whether the adapter's link is up.
                      type: boolean
                    ipAddrs:
                      description: The addresses that the guest reports on the adapter.
                      items:
                        maxLength: 39
                        minLength: 1
                        type: string
                      maxItems: 128
                      type: array
                      x-kubernetes-list-type: atomic
                    macAddr:
                      description: The MAC address of the adapter.
                      maxLength: 17
                      minLength: 1
                      type: string
                    networkName:
                      description: The network that the adapter is connected to.
                      maxLength: 1024
                      minLength: 1
                      type: string
                  required:
                  - macAddr
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              ready:
                description: True once the VM is powered on and has an address.
                type: boolean
              retryAfter:
                description: After a failed task, the time before which it is not tried again.
                format: date-time
                type: string
              snapshot:
                description: The ID of the snapshot that a linked clone was made from.
                maxLength: 1024
                minLength: 1
                type: string
              taskRef:
                description: The ID of the vCenter task that is being waited for, such as task-17.
                maxLength: 2048
                minLength: 1
                type: string
              vmRef:
                description: >-
                  The VM's managed object reference, such as VirtualMachine:vm-42. It changes if
                  the VM is registered anew.
                maxLength: 2048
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
