# The installed manager only serves the webhooks. Each scenario runs a Pod of its own, which it can watch and stop.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --watch-filter=nothing
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --namespace=capv-system
