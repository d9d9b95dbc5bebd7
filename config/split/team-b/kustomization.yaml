apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../copy
nameSuffix: -team-b
labels:
  - pairs:
      control-plane: controller-manager-team-b
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--${CAPV_SPLIT_BY:=namespace}=team-b"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-election-id=capv-team-b}
