# CAPV's series are listed so that `clusterctl upgrade` and `move` can start from them.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 1, minor: 0, contract: v1beta1}
  - {major: 1, minor: 1, contract: v1beta1}
  - {major: 1, minor: 2, contract: v1beta1}
  - {major: 1, minor: 3, contract: v1beta1}
  - {major: 1, minor: 4, contract: v1beta1}
  - {major: 1, minor: 5, contract: v1beta1}
  - {major: 1, minor: 6, contract: v1beta1}
  - {major: 1, minor: 7, contract: v1beta1}
  - {major: 1, minor: 8, contract: v1beta1}
  - {major: 1, minor: 9, contract: v1beta1}
  - {major: 1, minor: 10, contract: v1beta1}
  - {major: 1, minor: 11, contract: v1beta1}
  - {major: 1, minor: 12, contract: v1beta1}
  - {major: 1, minor: 13, contract: v1beta1}
  - {major: 1, minor: 14, contract: v1beta1}
  - {major: 1, minor: 15, contract: v1beta1}
  - {major: 1, minor: 16, contract: v1beta2}
  - {major: 1, minor: 17, contract: v1beta2}
  - {major: 2, minor: 0, contract: v1beta2}
