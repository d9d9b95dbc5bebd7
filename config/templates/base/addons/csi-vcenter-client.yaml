securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532}
volumeMounts:
  - {name: socket, mountPath: /csi}
  - {name: config, mountPath: /etc/cloud, readOnly: true}
# Variables are read at start, so restart the container when the mounted account differs.
livenessProbe:
  exec:
    command:
      - /bin/sh
      - -c
      - cd /etc/cloud && [ "$(cat username)" = "$VSPHERE_USER" ] && [ "$(cat password)" = "$VSPHERE_PASSWORD" ]
  periodSeconds: 20
  timeoutSeconds: 10
env:
  - {name: CSI_NAMESPACE, value: vmware-system-csi}
  - {name: VSPHERE_CSI_CONFIG, value: /etc/cloud/csi-vsphere.conf}
  - name: VSPHERE_USER
    valueFrom:
      secretKeyRef: {name: vsphere-config-secret, key: username}
  - name: VSPHERE_PASSWORD
    valueFrom:
      secretKeyRef: {name: vsphere-config-secret, key: password}
