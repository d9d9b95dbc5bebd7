capv-rs.infrastructure.cluster.x-k8s.io/create-folders: '${VSPHERE_CREATE_FOLDERS:=false}'
