#!/usr/bin/env bash
# Fuzzes the parsers that we wrote, one after the other, with libFuzzer on stable Rust.
#
#   hack/fuzz.sh [TARGET...]   conversion, inventory, naming or xml (default: all four)
#   FUZZ_SECONDS               how long each target runs (default: 600)
#
# The corpus and the inputs that failed are kept in target/fuzz/TARGET.
set -euo pipefail

# The build below names this script as the compiler of the workspace's own crates, so that only they are instrumented.
if [ -n "${CAPV_RS_INSTRUMENT:-}" ]; then
  exec "$@" -Copt-level=1 -Cdebug-assertions=on -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares}
fi

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
out=${CARGO_TARGET_DIR:-$root/target}

fail() {
  echo "fuzz: $*" >&2
  exit 1
}

[ $# -gt 0 ] || set -- conversion inventory naming xml
for target; do
  [ -f "fuzz/inputs/$target.seeds" ] || fail "there is no target '$target'; choose conversion, inventory, naming or xml"
done
command -v "${CXX:-c++}" >/dev/null || fail "libFuzzer is built with a C++ compiler, but '${CXX:-c++}' is not on the PATH"

CAPV_RS_INSTRUMENT=1 RUSTC_WORKSPACE_WRAPPER=$root/hack/fuzz.sh \
  "${CARGO:-cargo}" build --locked --workspace --bin fuzz --features capv-fuzz/libfuzzer

for target; do
  work=$out/fuzz/$target
  mkdir -p "$work/corpus"
  count=0
  while IFS= read -r seed; do
    count=$((count + 1))
    printf %s "$seed" >"$work/corpus/seed-$count"
  done <"fuzz/inputs/$target.seeds"

  echo "$target: fuzzing for ${FUZZ_SECONDS:-600} s; the log is $work/log"
  if ! FUZZ_TARGET=$target "$out/debug/fuzz" -max_total_time="${FUZZ_SECONDS:-600}" -max_len=4200 -timeout=20 \
    -rss_limit_mb=512 -dict="fuzz/inputs/$target.dict" -artifact_prefix="$work/" "$work/corpus" >"$work/log" 2>&1; then
    tail -n 30 "$work/log" >&2
    fail "$target failed. Replay it with: FUZZ_TARGET=$target $out/debug/fuzz FILE"
  fi
  echo "$target: $(tail -n 1 "$work/log")"
done
