# Generated from crates/api by `cargo run -p capv-api --example crds`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- vsphereclusters.yaml
- vsphereclusteridentities.yaml
- vsphereclustertemplates.yaml
- vspheredeploymentzones.yaml
- vspherefailuredomains.yaml
- vspheremachines.yaml
- vspheremachinetemplates.yaml
- vspherevms.yaml
