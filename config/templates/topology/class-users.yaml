- name: capv
  sudo: ALL=(ALL) NOPASSWD:ALL
  sshAuthorizedKeys: [{{ .sshKey | trim | toJson }}]
