format: ignition
ignition:
  containerLinuxConfig:
    additionalConfig: |
      systemd:
        units:
          - name: kubeadm.service
            enabled: true
            dropins:
              - name: 10-order.conf
                contents: |
                  [Unit]
                  Wants=network-online.target containerd.service
                  After=network-online.target containerd.service vmtoolsd.service
