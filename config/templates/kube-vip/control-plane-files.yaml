files:
  #include kube-vip-file.yaml
