- {name: address, value: "${CONTROL_PLANE_ENDPOINT_IP}"}
- {name: port, value: "${CONTROL_PLANE_ENDPOINT_PORT:=6443}"}
- name: vip_interface
  value: ${VIP_NETWORK_INTERFACE:=""}
