capv-rs.infrastructure.cluster.x-k8s.io/remote-zones: "true"
