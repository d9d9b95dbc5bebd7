controlPlane:
  #include init-port.yaml
