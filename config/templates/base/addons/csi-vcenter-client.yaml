securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532}
volumeMounts:
  - {name: socket, mountPath: /csi}
  - {name: config, mountPath: /etc/cloud, readOnly: true}
# The account and the thumbprint are read at start, so restart the container when the mounted ones differ.
livenessProbe:
  exec:
    command:
      - /bin/sh
      - -c
      - >-
        cd /etc/cloud && [ "$(cat username)" = "$VSPHERE_USER" ] && [ "$(cat password)" = "$VSPHERE_PASSWORD" ] &&
        [ "$(cat csi-vsphere.conf)" = "$(printf %s "$CONFIG_AT_START")" ]
  periodSeconds: 20
  timeoutSeconds: 10
env:
  - {name: CSI_NAMESPACE, value: vmware-system-csi}
  - {name: VSPHERE_CSI_CONFIG, value: /etc/cloud/csi-vsphere.conf}
  - name: CONFIG_AT_START
    valueFrom:
      secretKeyRef: {name: vsphere-config-secret, key: csi-vsphere.conf}
  - name: VSPHERE_USER
    valueFrom:
      secretKeyRef: {name: vsphere-config-secret, key: username}
  - name: VSPHERE_PASSWORD
    valueFrom:
      secretKeyRef: {name: vsphere-config-secret, key: password}
