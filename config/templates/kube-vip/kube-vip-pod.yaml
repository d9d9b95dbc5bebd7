apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  containers:
    - name: kube-vip
      image: ghcr.io/kube-vip/kube-vip:v1.0.4
      args: [manager]
      env:
        #include kube-vip-endpoint.yaml
        - {name: vip_arp, value: "true"}
        - {name: vip_leaderelection, value: "true"}
        - {name: vip_leaseduration, value: "15"}
        - {name: vip_renewdeadline, value: "10"}
        - {name: vip_retryperiod, value: "2"}
        - {name: cp_enable, value: "true"}
        - {name: cp_namespace, value: kube-system}
        - {name: svc_enable, value: "true"}
        - {name: svc_election, value: "true"}
      securityContext:
        capabilities:
          drop: [ALL]
          add: [NET_ADMIN, NET_RAW]
      volumeMounts:
        - name: kubeconfig
          mountPath: /etc/kubernetes/admin.conf
          readOnly: true
        - name: hosts
          mountPath: /etc/hosts
          readOnly: true
  volumes:
    - name: hosts
      hostPath:
        path: /etc/kube-vip.hosts
        type: File
    - name: kubeconfig
      hostPath:
        path: /etc/kubernetes/admin.conf
        type: File
