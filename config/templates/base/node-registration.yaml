nodeRegistration:
  #include node-name.yaml
  criSocket: unix:///var/run/containerd/containerd.sock
  kubeletExtraArgs:
    - name: cloud-provider
      value: external
