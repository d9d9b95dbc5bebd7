# Cluster API has to reach workload API servers that listen on the node's loopback.
spec:
  template:
    spec:
      hostNetwork: true
