addressesFromPools:
  - apiGroup: '${NODE_IPAM_POOL_API_GROUP:=ipam.cluster.x-k8s.io}'
    kind: '${NODE_IPAM_POOL_KIND:=InClusterIPPool}'
    name: '${NODE_IPAM_POOL_NAME}'
nameservers:
  - '${NAMESERVER}'
