#!/usr/bin/env bash
# Runs the healing, Node and move scenarios in a new kind cluster, against the provider's image as clusterctl installs
# it. The cluster is deleted at the end; after a failure its logs are in target/e2e-logs/kind.
set -euo pipefail

fail() {
  echo "e2e-kind: $*" >&2
  exit 1
}

command -v docker >/dev/null || fail "docker is not on the PATH. Get it from https://docs.docker.com/get-docker, or run 'make e2e', which needs no containers"
command -v kind >/dev/null || fail "kind is not on the PATH. Get it from https://kind.sigs.k8s.io, or run 'make e2e', which needs no containers"
docker info >/dev/null 2>&1 || fail "the Docker daemon does not answer; see 'docker info'"

cd "$(dirname "${BASH_SOURCE[0]}")/.."
provider=localhost/capv-rs:e2e
scenarios=localhost/capv-rs-scenarios:e2e
cluster=capv-rs-e2e-$$
kubectl=$(go -C e2e run ./cmd/tools kubectl)
clusterctl=$(go -C e2e run ./cmd/tools clusterctl)
cluster_api=$("$clusterctl" version --output=short)

docker build --tag "$provider" .
docker build --tag "$scenarios" --build-arg "PROVIDER=$provider" --file e2e/kind/Dockerfile .

work=$(mktemp -d)
export KUBECONFIG=$work/kubeconfig
finish() {
  local status=$?
  if ((status != 0)); then
    kind export logs --name "$cluster" target/e2e-logs/kind || true
  fi
  kind delete cluster --name "$cluster"
  rm -rf "$work"
  exit "$status"
}
trap finish EXIT

kind create cluster --name "$cluster" --wait 5m
kind load docker-image --name "$cluster" "$provider" "$scenarios"

IMAGE=$provider DIST=$work/dist hack/release.sh
VSPHERE_USERNAME=unused VSPHERE_PASSWORD=unused CLUSTER_TOPOLOGY=true EXP_RECONCILER_RATE_LIMITING=false \
  "$clusterctl" init --config "$work/dist/clusterctl.yaml" --wait-providers \
  --core "cluster-api:$cluster_api" --bootstrap "kubeadm:$cluster_api" --control-plane "kubeadm:$cluster_api" \
  --infrastructure vsphere

"$kubectl" -n capi-system patch deployment capi-controller-manager --patch-file e2e/kind/core.patch.yaml
"$kubectl" -n capv-system patch deployment capv-controller-manager --type json --patch-file e2e/kind/provider.patch.yaml
"$kubectl" -n capi-system rollout status deployment capi-controller-manager --timeout 5m
"$kubectl" -n capv-system rollout status deployment capv-controller-manager --timeout 5m

"$kubectl" apply -f e2e/kind/scenarios.yaml
"$kubectl" wait pod/scenarios --for 'jsonpath={.status.containerStatuses[0].containerID}' --timeout 5m
"$kubectl" logs --follow pod/scenarios
exit_code='{.status.containerStatuses[0].state.terminated.exitCode}'
"$kubectl" wait pod/scenarios --for "jsonpath=$exit_code" --timeout 60m >/dev/null
[[ $("$kubectl" get pod/scenarios --output "jsonpath=$exit_code") == 0 ]] || fail "a scenario failed"
