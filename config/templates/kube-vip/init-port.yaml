# kube-vip moves an address and translates no port, so the API server listens on the endpoint's.
localAPIEndpoint:
  bindPort: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
