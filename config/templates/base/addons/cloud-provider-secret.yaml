apiVersion: v1
kind: Secret
metadata:
  name: cloud-provider-vsphere-credentials
  namespace: kube-system
stringData:
  '${VSPHERE_SERVER%:*}.username': |2-
    ${VSPHERE_CPI_USERNAME}
  '${VSPHERE_SERVER%:*}.password': |2-
    ${VSPHERE_CPI_PASSWORD}
  #include? addons/cloud-provider-accounts.yaml
