apiVersion: v1
kind: ConfigMap
metadata:
  name: cloud-config
  namespace: kube-system
data:
  vsphere.conf: |
    global:
      secretName: cloud-provider-vsphere-credentials
      secretNamespace: kube-system
      thumbprint: '${VSPHERE_TLS_THUMBPRINT}'
    vcenter:
      '${VSPHERE_SERVER%:*}':
        server: ${VSPHERE_SERVER/:/
        port: }
        datacenters: ['${VSPHERE_DATACENTER//'/''}']
    #include? addons/cloud-provider-servers.yaml
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cloud-controller-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vsphere-cloud-controller-manager
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, update, delete]}
  - {apiGroups: [""], resources: [nodes/status, services/status], verbs: [patch]}
  - {apiGroups: [""], resources: [services, persistentvolumes], verbs: [get, list, watch, patch, update]}
  - {apiGroups: [""], resources: [endpoints, serviceaccounts], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch, update]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vsphere-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vsphere-cloud-controller-manager}
subjects:
  - {kind: ServiceAccount, name: cloud-controller-manager, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vsphere-cloud-controller-manager-authentication
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: cloud-controller-manager, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vsphere-cloud-controller-manager
  namespace: kube-system
spec:
  selector:
    matchLabels: {app: vsphere-cloud-controller-manager}
  template:
    metadata:
      labels: {app: vsphere-cloud-controller-manager}
    spec:
      serviceAccountName: cloud-controller-manager
      priorityClassName: system-node-critical
      # It has to run before the Node is initialized and before there is a Pod network.
      hostNetwork: true
      tolerations:
        - {effect: NoSchedule, operator: Exists}
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      securityContext:
        runAsUser: 1001
      containers:
        - name: vsphere-cloud-controller-manager
          image: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:${CPI_IMAGE_K8S_VERSION:=${KUBERNETES_VERSION%.*}.0}
          args:
            - --cloud-provider=vsphere
            - --cloud-config=/etc/cloud/vsphere.conf
            - --v=2
          resources:
            requests: {cpu: 200m}
          volumeMounts:
            - {name: config, mountPath: /etc/cloud, readOnly: true}
      volumes:
        - name: config
          configMap: {name: cloud-config}
