- path: /etc/kubernetes/manifests/kube-vip.yaml
  owner: root:root
  permissions: "0644"
  content: |
    #include kube-vip-pod.yaml
# kube-vip reaches the API server as "kubernetes". Some kubelets skip hostAliases while a Pod has no address.
- path: /etc/kube-vip.hosts
  owner: root:root
  permissions: "0644"
  content: |
    127.0.0.1 localhost kubernetes
