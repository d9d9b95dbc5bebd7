apiVersion: apps/v1
kind: Deployment
metadata:
  name: vsphere-csi-controller
  namespace: vmware-system-csi
spec:
  replicas: 1
  selector:
    matchLabels: {app: vsphere-csi-controller}
  template:
    metadata:
      labels: {app: vsphere-csi-controller}
    spec:
      serviceAccountName: vsphere-csi-controller
      priorityClassName: system-cluster-critical
      dnsPolicy: Default
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      containers:
        - name: vsphere-csi-controller
          image: registry.k8s.io/csi-vsphere/driver:v3.7.3
          args:
            #include addons/csi-features.yaml
          #include addons/csi-vcenter-client.yaml
            - {name: CSI_ENDPOINT, value: "unix:///csi/csi.sock"}
            - {name: X_CSI_MODE, value: controller}
            - {name: X_CSI_SPEC_DISABLE_LEN_CHECK, value: "true"}
            - {name: X_CSI_SERIAL_VOL_ACCESS_TIMEOUT, value: 3m}
        - name: vsphere-syncer
          image: registry.k8s.io/csi-vsphere/syncer:v3.7.3
          args:
            - --leader-election
            #include addons/csi-features.yaml
          #include addons/csi-vcenter-client.yaml
        - name: csi-provisioner
          image: registry.k8s.io/sig-storage/csi-provisioner:v4.0.1
          #include addons/csi-sidecar.yaml
            - --default-fstype=ext4
            #include? addons/csi-topology.yaml
        - name: csi-attacher
          image: registry.k8s.io/sig-storage/csi-attacher:v4.9.0
          #include addons/csi-sidecar.yaml
        - name: csi-resizer
          image: registry.k8s.io/sig-storage/csi-resizer:v1.12.0
          #include addons/csi-sidecar.yaml
            - --handle-volume-inuse-error=false
        - name: csi-snapshotter
          image: registry.k8s.io/sig-storage/csi-snapshotter:v8.2.0
          #include addons/csi-sidecar.yaml
            - --extra-create-metadata
      volumes:
        - name: socket
          emptyDir: {}
        - name: config
          secret: {secretName: vsphere-config-secret}
