localAPIEndpoint:
  bindPort: 6443 # The patch "kubeVip" sets it.
