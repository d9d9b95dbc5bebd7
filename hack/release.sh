#!/usr/bin/env bash
# Writes a clusterctl repository for this checkout, and a clusterctl configuration that points at it.
#
#   IMAGE      the manager image (default: localhost/capv-rs:v<version>)
#   DIST       the output folder (default: dist)
#   KUSTOMIZE  the kustomize to run (default: the pinned one)
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
fragments=$root/config/templates

fail() {
  echo "release: $*" >&2
  exit 1
}

# compose INDENT FILE LAYER... prints FILE with its includes expanded. See config/templates/README.md.
compose() {
  local indent=$1 file=$2 line layer
  local directive='^( *)#include(\??) (.+)$'
  shift 2
  while IFS= read -r line || [[ -n $line ]]; do
    line=${line%$'\r'}
    if [[ ! $line =~ $directive ]]; then
      printf '%s\n' "${line:+$indent}$line"
      continue
    fi
    for layer in "$@"; do
      if [[ -f $fragments/$layer/${BASH_REMATCH[3]} ]]; then
        compose "$indent${BASH_REMATCH[1]}" "$fragments/$layer/${BASH_REMATCH[3]}" "$@"
        continue 2
      fi
    done
    [[ -n ${BASH_REMATCH[2]} ]] || fail "$file includes ${BASH_REMATCH[3]}, which is in none of: $*"
  done <"$file"
}

flavor() {
  compose '' "$fragments/base/template.yaml" "$@" base
}

# operator_repository prints the release as the ConfigMap that the Cluster API Operator installs from.
operator_repository() {
  cat <<EOF
apiVersion: v1
kind: ConfigMap
metadata:
  name: capv-rs-$version
  namespace: capv-system
  labels:
    provider-components: capv-rs
    provider.cluster.x-k8s.io/name: vsphere
    provider.cluster.x-k8s.io/type: infrastructure
    provider.cluster.x-k8s.io/version: $version
  annotations:
    # The variables are for the operator, and the object is too large for a client-side apply.
    kustomize.toolkit.fluxcd.io/substitute: disabled
    argocd.argoproj.io/sync-options: ServerSideApply=true
data:
  metadata: |
$(sed 's/^./    &/' "$stage/metadata.yaml")
  components: |
$(sed 's/^./    &/' "$stage/infrastructure-components.yaml")
EOF
}

version=v$(sed -n '/^\[workspace.package\]/,/^\[/s/^version = "\(.*\)".*/\1/p' "$root/Cargo.toml")
[[ $version =~ ^v([0-9]+)\.([0-9]+)\.[0-9]+ ]] || fail "Cargo.toml has no workspace version"
grep -q "major: ${BASH_REMATCH[1]}, minor: ${BASH_REMATCH[2]}," "$root/config/metadata.yaml" ||
  fail "config/metadata.yaml lists no series for $version"

image=${IMAGE:-localhost/capv-rs:$version}
# clusterctl refuses an image that does not name its registry.
reference='^(localhost|[A-Za-z0-9-]+[.:][A-Za-z0-9.:-]+)/[a-z0-9._/-]+(:[A-Za-z0-9._-]+)?(@sha256:[0-9a-f]{64})?$'
[[ $image =~ $reference ]] || fail "IMAGE is '$image'; write it as registry/name:tag, with the name in lower case"

kustomize=${KUSTOMIZE:-$(cd "$root/e2e" && go run ./cmd/tools kustomize)}

# Build beside the result, so that a failure leaves the last release as it was.
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
stage=$(mktemp -d "$dist/.stage.XXXXXX")
trap 'rm -rf "$stage"' EXIT

"$kustomize" build "$root/config/default" |
  sed "s|image: localhost/capv-rs:dev\$|image: $image|" >"$stage/infrastructure-components.yaml"
grep -qF "image: $image" "$stage/infrastructure-components.yaml" || fail "the Deployment's image was not replaced"
cp "$root/config/metadata.yaml" "$stage/metadata.yaml"
"$kustomize" build "$root/config/prometheus" >"$stage/monitoring.yaml"
cp "$root/config/prometheus/grafana-dashboard.json" "$stage/"
operator_repository >"$stage/operator-repository.yaml"

flavor kube-vip >"$stage/cluster-template.yaml"
flavor >"$stage/cluster-template-external-loadbalancer.yaml"
flavor ignition kube-vip >"$stage/cluster-template-ignition.yaml"
flavor node-ipam kube-vip >"$stage/cluster-template-node-ipam.yaml"
flavor multi-vcenter kube-vip >"$stage/cluster-template-multi-vcenter.yaml"
flavor topology kube-vip >"$stage/cluster-template-topology.yaml"
compose '' "$fragments/topology/class.yaml" topology kube-vip base >"$stage/clusterclass-vsphere.yaml"

release=$dist/infrastructure-vsphere/$version
chmod 755 "$stage"
rm -rf "$release"
mkdir -p "${release%/*}"
mv "$stage" "$release"

cat >"$dist/clusterctl.yaml" <<EOF
providers:
  - name: vsphere
    type: InfrastructureProvider
    url: |-
      $release/infrastructure-components.yaml
EOF
echo "$release"
