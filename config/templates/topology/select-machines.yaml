apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
matchResources:
  controlPlane: true
  machineDeploymentClass: {names: [worker]}
