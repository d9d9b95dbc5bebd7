#include variables.yaml
apiVersion: v1
kind: Secret
metadata:
  name: '${CLUSTER_NAME}'
  #include labels.yaml
stringData:
  username: |2-
    ${VSPHERE_USERNAME}
  password: |2-
    ${VSPHERE_PASSWORD}
---
#include cluster.yaml
---
#include addons/set.yaml
