# admin.conf has no rights until `kubeadm init` has reached the endpoint, which kube-vip must raise.
- >-
  if grep -qs InitConfiguration /run/kubeadm/kubeadm.yaml /etc/kubeadm.yml; then
  sed -i '/ path:/s/admin.conf/super-admin.conf/' /etc/kubernetes/manifests/kube-vip.yaml; fi
