#!/usr/bin/env bash
# Fuzzes skflow's own parsers with libFuzzer, on stable Rust. Needs a C++ compiler.
#
#   scripts/fuzz.sh [SECONDS [TARGET...]]    default: 600 seconds for each file in fuzz/src/bin; 0 only builds
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../fuzz"

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .rs src/bin/*.rs)

# An explicit target keeps the instrumentation out of build scripts.
host=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table" \
  cargo build --quiet --target "$host"
((seconds)) || exit 0

for target in "${targets[@]}"; do
  mkdir -p "corpus/$target" artifacts
  "target/$host/debug/$target" "corpus/$target" -dict=tokens.dict -max_len=256 -timeout=5 \
    -max_total_time="$seconds" -artifact_prefix="artifacts/$target-"
done
