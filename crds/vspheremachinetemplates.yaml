# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: vspheremachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereMachineTemplate
    listKind: VSphereMachineTemplateList
    plural: vspheremachinetemplates
    singular: vspheremachinetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.kind=="Cluster")].name
      name: Cluster
      type: string
    - jsonPath: .spec.template.spec.template
      name: Template
      type: string
    - jsonPath: .spec.template.spec.numCPUs
      name: CPUs
      type: string
    - jsonPath: .spec.template.spec.memoryMiB
      name: Memory MiB
      type: string
    - jsonPath: .spec.template.spec.diskGiB
      name: Disk GiB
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
          The pattern from which a control plane or MachineDeployment makes
          VSphereMachines. To change machines, make a new template and refer to that.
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
                description: What each VSphereMachine starts as.
                properties:
                  metadata:
                    description: Labels and annotations for each VSphereMachine.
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
                    description: The spec of each VSphereMachine. It cannot be changed.
                    properties:
                      additionalDisksGiB:
                        description: "Sizes in GiB for the template's second and later disks, in order. It adds no disks: dataDisks does."
                        items:
                          format: int32
                          type: integer
                        type: array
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
                      failureDomain:
                        description: Accepted, but neither used nor stored.
                        type: string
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
                      namingStrategy:
                        description: >-
                          How the VM, and so the guest and its Node, are named. Unset means the name of
                          the Machine.
                        properties:
                          template:
                            description: >-
                              A Go template over .machine.name, with the added functions trunc and
                              trimSuffix. The result is cut to 63 characters and must differ between machines.
                            type: string
                        type: object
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
                      providerID:
                        description: >-
                          vsphere:// and the VM's BIOS UUID, which ties the Machine to its Node. Written
                          by the controller, and not allowed in a template.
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
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: >-
              What a Node made from the template would offer, so that the cluster autoscaler
              can scale up from zero. Written by the controller.
            minProperties: 1
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: The Node's resources by name, such as cpu (in cores) and memory (in bytes).
                type: object
              nodeInfo:
                description: The Node's platform.
                minProperties: 1
                properties:
                  architecture:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - s390x
                    - ppc64le
                    type: string
                  operatingSystem:
                    description: "The operating system as Kubernetes names it: linux or windows."
                    maxLength: 64
                    minLength: 1
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.kind=="Cluster")].name
      name: Cluster
      type: string
    - jsonPath: .spec.template.spec.template
      name: Template
      type: string
    - jsonPath: .spec.template.spec.numCPUs
      name: CPUs
      type: string
    - jsonPath: .spec.template.spec.memoryMiB
      name: Memory MiB
      type: string
    - jsonPath: .spec.template.spec.diskGiB
      name: Disk GiB
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          The pattern from which a control plane or MachineDeployment makes
          VSphereMachines. To change machines, make a new template and refer to that.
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
                description: What each VSphereMachine starts as.
                minProperties: 1
                properties:
                  metadata:
                    description: Labels and annotations for each VSphereMachine.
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
                    description: The spec of each VSphereMachine. It cannot be changed.
                    properties:
                      additionalDisksGiB:
                        description: "Sizes in GiB for the template's second and later disks, in order. It adds no disks: dataDisks does."
                        items:
                          format: int32
                          type: integer
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: atomic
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
                      naming:
                        description: >-
                          How the VM, and so the guest and its Node, are named. Unset means the name of
                          the Machine.
                        minProperties: 1
                        properties:
                          template:
                            description: >-
                              A Go template over .machine.name, with the added functions trunc and
                              trimSuffix. The result is cut to 63 characters and must differ between machines.
                            maxLength: 1024
                            minLength: 1
                            type: string
                        type: object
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
                      providerID:
                        description: >-
                          vsphere:// and the VM's BIOS UUID, which ties the Machine to its Node. Written
                          by the controller, and not allowed in a template.
                        maxLength: 512
                        minLength: 1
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
                type: object
            required:
            - template
            type: object
          status:
            description: >-
              What a Node made from the template would offer, so that the cluster autoscaler
              can scale up from zero. Written by the controller.
            minProperties: 1
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: The Node's resources by name, such as cpu (in cores) and memory (in bytes).
                type: object
              nodeInfo:
                description: The Node's platform.
                minProperties: 1
                properties:
                  architecture:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - s390x
                    - ppc64le
                    type: string
                  operatingSystem:
                    description: "The operating system as Kubernetes names it: linux or windows."
                    maxLength: 64
                    minLength: 1
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
