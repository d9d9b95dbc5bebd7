# No thumbprint: machines use the cluster's, so a new vCenter certificate rolls nothing.
server: '${VSPHERE_SERVER}'
datacenter: '${VSPHERE_DATACENTER//'/''}'
template: '${VSPHERE_TEMPLATE//'/''}'
${VSPHERE_FOLDER/${VSPHERE_FOLDER:=-}/folder: |-}
  ${VSPHERE_FOLDER}
${VSPHERE_RESOURCE_POOL/${VSPHERE_RESOURCE_POOL:=-}/resourcePool: |-}
  ${VSPHERE_RESOURCE_POOL}
${VSPHERE_DATASTORE/${VSPHERE_DATASTORE:=-}/datastore: |-}
  ${VSPHERE_DATASTORE}
${VSPHERE_STORAGE_POLICY/${VSPHERE_STORAGE_POLICY:=-}/storagePolicyName: |-}
  ${VSPHERE_STORAGE_POLICY}
os: Linux
numCPUs: 2
memoryMiB: 8192
# No cloneMode: a linked clone cannot grow its disk, so the provider chooses by this size.
diskGiB: 25
powerOffMode: trySoft
network:
  devices:
    - networkName: '${VSPHERE_NETWORK//'/''}'
      #include addressing.yaml
