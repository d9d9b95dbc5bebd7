  '${VSPHERE_SERVER_2%:*}':
    server: ${VSPHERE_SERVER_2/:/
    port: }
    datacenters: ['${VSPHERE_DATACENTER_2//'/''}']
    thumbprint: '${VSPHERE_TLS_THUMBPRINT_2}'
  '${VSPHERE_SERVER_3%:*}':
    server: ${VSPHERE_SERVER_3/:/
    port: }
    datacenters: ['${VSPHERE_DATACENTER_3//'/''}']
    thumbprint: '${VSPHERE_TLS_THUMBPRINT_3}'
labels:
  region: '${VSPHERE_REGION_CATEGORY:=k8s-region}'
  zone: '${VSPHERE_ZONE_CATEGORY:=k8s-zone}'
