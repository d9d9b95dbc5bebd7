apiVersion: v1
kind: ServiceAccount
metadata:
  name: scenarios
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: scenarios
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: scenarios
    namespace: default
---
apiVersion: v1
kind: Pod
metadata:
  name: scenarios
  namespace: default
spec:
  serviceAccountName: scenarios
  restartPolicy: Never
  # The provider's Pods and Cluster API reach the simulator and the workload API servers on the node's loopback.
  hostNetwork: true
  containers:
    - name: scenarios
      image: localhost/capv-rs-scenarios:e2e
      imagePullPolicy: Never
      args: [-count=1, -timeout=60m, ./tests/resilience, "-run=^Test(Healing|Nodes|Move)"]
      env:
        - name: CAPV_RS_POD_LOGS
          value: /var/log/pods
        - name: CAPV_RS_LOG_DIR
          value: /logs
      volumeMounts:
        - name: pod-logs
          mountPath: /var/log/pods
          readOnly: true
        - name: logs
          mountPath: /logs
  volumes:
    - name: pod-logs
      hostPath:
        path: /var/log/pods
    # `kind export logs` collects the node's /var/log.
    - name: logs
      hostPath:
        path: /var/log/scenarios
        type: DirectoryOrCreate
