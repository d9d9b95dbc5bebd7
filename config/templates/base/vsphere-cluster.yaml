server: '${VSPHERE_SERVER}'
${VSPHERE_TLS_THUMBPRINT/${VSPHERE_TLS_THUMBPRINT:=-}/thumbprint: |-}
  ${VSPHERE_TLS_THUMBPRINT}
controlPlaneEndpoint:
  host: '${CONTROL_PLANE_ENDPOINT_IP}'
  port: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
identityRef:
  kind: Secret
  name: '${CLUSTER_NAME}'
