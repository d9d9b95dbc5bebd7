# The management cluster, if its images are assembled. With the published ones it has kind's defaults.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  # The Node's image has a static one, which does for one Node.
  disableDefaultCNI: true
nodes:
  - role: control-plane
    extraMounts:
      - {hostPath: "${IMAGES}", containerPath: /kind/images, readOnly: true}
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns]
  # On busy cores they would lose their Leases. The provider keeps its own election.
  - |
    kind: ClusterConfiguration
    controllerManager: {extraArgs: {leader-elect: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
