# The account for clusters and zones that name no identity.
apiVersion: v1
kind: Secret
metadata:
  name: capv-manager-bootstrap-credentials
  namespace: capv-system
type: Opaque
stringData:
  # clusterctl pastes values in as text. Only a block scalar has no character to escape,
  # and the stated indent keeps a leading space. A variable is optional if its first mention has a default.
  credentials.yaml: |
    username: |2-
      ${VSPHERE_USERNAME}
    password: |2-
      ${VSPHERE_PASSWORD}
    # The account goes only to these vCenters: ${VSPHERE_SERVERS:=none}
    servers: |2-
      ${VSPHERE_SERVERS}
