# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: vspherefailuredomains.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereFailureDomain
    listKind: VSphereFailureDomainList
    plural: vspherefailuredomains
    singular: vspherefailuredomain
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.region.name
      name: Region
      type: string
    - jsonPath: .spec.zone.name
      name: Zone
      type: string
    - jsonPath: .spec.topology.datacenter
      name: Datacenter
      type: string
    - jsonPath: .spec.topology.computeCluster
      name: Compute Cluster
      type: string
    - jsonPath: .spec.topology.hosts.hostGroupName
      name: Host Group
      priority: 10
      type: string
    - jsonPath: .spec.topology.datastore
      name: Datastore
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
          A part of the vSphere inventory that can fail on its own, and the tags that
          mark it.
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
            description: The tags and inventory of the failure domain. Nothing here can be changed.
            properties:
              region:
                description: The tag that marks the region. Its type cannot be HostGroup.
                properties:
                  autoConfigure:
                    description: Accepted, but neither used nor stored.
                    type: boolean
                  name:
                    description: The name of the tag.
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    type: string
                  type:
                    description: "What carries the tag: the topology's datacenter, its compute cluster, or the hosts of its host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
              topology:
                description: >-
                  The inventory that makes up the failure domain. It overrides a machine's own
                  settings.
                properties:
                  computeCluster:
                    description: >-
                      The compute cluster. Needed with hosts, and for a region or zone of type
                      ComputeCluster.
                    type: string
                  datacenter:
                    description: The datacenter, by name, inventory path or managed object reference.
                    type: string
                  datastore:
                    description: The datastore for VMs. Unset leaves it to the machine.
                    type: string
                  hosts:
                    description: >-
                      The DRS groups that tie VMs to some hosts of the compute cluster. Needed for a
                      zone of type HostGroup.
                    properties:
                      hostGroupName:
                        description: The existing host group that an affinity rule ties the VM group to.
                        type: string
                      vmGroupName:
                        description: The existing VM group that each VM is added to.
                        type: string
                    required:
                    - hostGroupName
                    - vmGroupName
                    type: object
                  networkConfigurations:
                    description: >-
                      Settings for each of a machine's adapters, by position. Each field that is set
                      replaces the machine's.
                    items:
                      properties:
                        addressesFromPools:
                          description: IPAM pools to claim one address from each.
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
                        dhcp4:
                          description: Whether the guest asks DHCP for an IPv4 address. Unset leaves it to the machine.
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
                          description: Whether the guest asks DHCP for an IPv6 address. Unset leaves it to the machine.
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
                        searchDomains:
                          description: DNS domains that the guest tries for short names.
                          items:
                            type: string
                          type: array
                      required:
                      - networkName
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - networkName
                    x-kubernetes-list-type: map
                  networks:
                    description: >-
                      The network for each of a machine's adapters, by position. Not together with
                      networkConfigurations.
                    items:
                      type: string
                    type: array
                required:
                - datacenter
                type: object
              zone:
                description: The tag that marks the zone.
                properties:
                  autoConfigure:
                    description: Accepted, but neither used nor stored.
                    type: boolean
                  name:
                    description: The name of the tag.
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    type: string
                  type:
                    description: "What carries the tag: the topology's datacenter, its compute cluster, or the hosts of its host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
            required:
            - region
            - topology
            - zone
            type: object
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .spec.region.name
      name: Region
      type: string
    - jsonPath: .spec.zone.name
      name: Zone
      type: string
    - jsonPath: .spec.topology.datacenter
      name: Datacenter
      type: string
    - jsonPath: .spec.topology.computeCluster
      name: Compute Cluster
      type: string
    - jsonPath: .spec.topology.hosts.hostGroupName
      name: Host Group
      priority: 10
      type: string
    - jsonPath: .spec.topology.datastore
      name: Datastore
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          A part of the vSphere inventory that can fail on its own, and the tags that
          mark it.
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
            description: The tags and inventory of the failure domain. Nothing here can be changed.
            properties:
              region:
                description: The tag that marks the region. Its type cannot be HostGroup.
                properties:
                  name:
                    description: The name of the tag.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  type:
                    description: "What carries the tag: the topology's datacenter, its compute cluster, or the hosts of its host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
              topology:
                description: >-
                  The inventory that makes up the failure domain. It overrides a machine's own
                  settings.
                properties:
                  computeCluster:
                    description: >-
                      The compute cluster. Needed with hosts, and for a region or zone of type
                      ComputeCluster.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  datacenter:
                    description: The datacenter, by name, inventory path or managed object reference.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  datastore:
                    description: The datastore for VMs. Unset leaves it to the machine.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  hosts:
                    description: >-
                      The DRS groups that tie VMs to some hosts of the compute cluster. Needed for a
                      zone of type HostGroup.
                    properties:
                      hostGroupName:
                        description: The existing host group that an affinity rule ties the VM group to.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      vmGroupName:
                        description: The existing VM group that each VM is added to.
                        maxLength: 2048
                        minLength: 1
                        type: string
                    required:
                    - hostGroupName
                    - vmGroupName
                    type: object
                  networkConfigurations:
                    description: >-
                      Settings for each of a machine's adapters, by position. Each field that is set
                      replaces the machine's.
                    items:
                      properties:
                        addressesFromPools:
                          description: IPAM pools to claim one address from each.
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
                        dhcp4:
                          description: Whether the guest asks DHCP for an IPv4 address. Unset leaves it to the machine.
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
                          description: Whether the guest asks DHCP for an IPv6 address. Unset leaves it to the machine.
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
                        searchDomains:
                          description: DNS domains that the guest tries for short names.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - networkName
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - networkName
                    x-kubernetes-list-type: map
                  networks:
                    description: >-
                      The network for each of a machine's adapters, by position. Not together with
                      networkConfigurations.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - datacenter
                type: object
              zone:
                description: The tag that marks the zone.
                properties:
                  name:
                    description: The name of the tag.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  type:
                    description: "What carries the tag: the topology's datacenter, its compute cluster, or the hosts of its host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
            required:
            - region
            - topology
            - zone
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
