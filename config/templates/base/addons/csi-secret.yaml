apiVersion: v1
kind: Secret
metadata:
  name: vsphere-config-secret
  namespace: vmware-system-csi
stringData:
  # The driver gets these two as variables: in its file, quotes and backslashes are syntax.
  username: |2-
    ${VSPHERE_CSI_USERNAME}
  password: |2-
    ${VSPHERE_CSI_PASSWORD}
  csi-vsphere.conf: |
    [Global]
    thumbprint = "${VSPHERE_TLS_THUMBPRINT}"

    [VirtualCenter "${VSPHERE_SERVER%:*}"]
    # ${VSPHERE_SERVER/:/
    port = }
    datacenters = "${VSPHERE_DATACENTER//"/\"}"
    thumbprint = "${VSPHERE_TLS_THUMBPRINT}"
    #include? addons/csi-servers.conf
