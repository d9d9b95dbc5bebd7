capv-rs.infrastructure.cluster.x-k8s.io/no-guest-tools: '${VSPHERE_NO_GUEST_TOOLS:=false}'
capv-rs.infrastructure.cluster.x-k8s.io/custom-attributes: '${VSPHERE_CUSTOM_ATTRIBUTES//'/''}'
