apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vsphere-csi-node
  namespace: vmware-system-csi
spec:
  selector:
    matchLabels: {app: vsphere-csi-node}
  template:
    metadata:
      labels: {app: vsphere-csi-node}
    spec:
      serviceAccountName: vsphere-csi-node
      priorityClassName: system-node-critical
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: vsphere-csi-node
          image: registry.k8s.io/csi-vsphere/driver:v3.7.3
          args:
            #include addons/csi-features.yaml
          env:
            - {name: CSI_NAMESPACE, value: vmware-system-csi}
            - {name: CSI_ENDPOINT, value: "unix:///csi/csi.sock"}
            - {name: X_CSI_MODE, value: node}
            - {name: X_CSI_SPEC_DISABLE_LEN_CHECK, value: "true"}
            - {name: X_CSI_SPEC_REQ_VALIDATION, value: "false"}
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            privileged: true
          livenessProbe:
            httpGet: {path: /healthz, port: 9808}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
            - {name: dev, mountPath: /dev}
            - {name: sys-block, mountPath: /sys/block}
            - {name: sys-devices, mountPath: /sys/devices}
        - name: node-driver-registrar
          image: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.13.0
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=/var/lib/kubelet/plugins/csi.vsphere.vmware.com/csi.sock
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registration, mountPath: /registration}
        - name: liveness-probe
          image: registry.k8s.io/sig-storage/livenessprobe:v2.15.0
          args: [--csi-address=/csi/csi.sock]
          volumeMounts:
            - {name: socket, mountPath: /csi}
      volumes:
        - name: socket
          hostPath: {path: /var/lib/kubelet/plugins/csi.vsphere.vmware.com, type: DirectoryOrCreate}
        - name: registration
          hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}
        - name: kubelet
          hostPath: {path: /var/lib/kubelet, type: Directory}
        - name: dev
          hostPath: {path: /dev}
        - name: sys-block
          hostPath: {path: /sys/block, type: Directory}
        - name: sys-devices
          hostPath: {path: /sys/devices, type: Directory}
