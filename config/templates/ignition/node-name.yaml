# Ignition renders no Jinja, so kubeadm names the Node after the host.
