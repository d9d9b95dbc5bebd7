# The Node takes the host name, and the cloud provider finds the VM by it.
- hostnamectl set-hostname '{{ ds.meta_data.local_hostname }}'
