- name: vsphere
  definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: VSphereClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
        - op: replace
          path: /spec/template/spec
          valueFrom: {variable: vsphereCluster}
    - selector:
        #include select-machines.yaml
      jsonPatches:
        - op: replace
          path: /spec/template/spec
          valueFrom: {variable: vsphereMachine}
- name: vsphereMachineOverrides
  enabledIf: '{{ if .vsphereMachineOverrides }}true{{ end }}'
  definitions:
    - selector:
        #include select-machines.yaml
      jsonPatches:
        - op: replace
          path: /spec/template/spec
          valueFrom:
            template: |
              {{- range $name, $value := .vsphereMachine }}
              {{ if not (hasKey $.vsphereMachineOverrides $name) }}{{ $name }}: {{ toJson $value }}{{ end }}
              {{- end }}
              {{- range $name, $value := .vsphereMachineOverrides }}
              {{ $name }}: {{ toJson $value }}
              {{- end }}
- name: kubeVip
  definitions:
    - selector:
        #include select-control-plane.yaml
      jsonPatches:
        - op: replace
          path: /spec/template/spec/kubeadmConfigSpec/initConfiguration/localAPIEndpoint/bindPort
          valueFrom: {variable: vsphereCluster.controlPlaneEndpoint.port}
        - op: replace
          path: /spec/template/spec/kubeadmConfigSpec/joinConfiguration/controlPlane/localAPIEndpoint/bindPort
          valueFrom: {variable: vsphereCluster.controlPlaneEndpoint.port}
        - op: add
          path: /spec/template/spec/kubeadmConfigSpec/files
          valueFrom:
            template: |
              #include kube-vip-file.yaml
- name: sshKey
  enabledIf: '{{ if .sshKey }}true{{ end }}'
  definitions:
    - selector:
        #include select-control-plane.yaml
      jsonPatches:
        - op: add
          path: /spec/template/spec/kubeadmConfigSpec/users
          valueFrom:
            template: |
              #include class-users.yaml
    - selector:
        apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
        kind: KubeadmConfigTemplate
        matchResources:
          machineDeploymentClass: {names: [worker]}
      jsonPatches:
        - op: add
          path: /spec/template/spec/users
          valueFrom:
            template: |
              #include class-users.yaml
