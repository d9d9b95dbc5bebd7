# Scraping and alerts for the Prometheus Operator. Optional: it needs that operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capv-system
resources:
  - alerts.yaml
  - scrape.yaml
