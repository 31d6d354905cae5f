#!/usr/bin/env bash
# Fuzzes skflow's own parsers with libFuzzer, on stable Rust. Needs a C++ compiler.
#
#   scripts/fuzz.sh [SECONDS [TARGET...]]    default: 300 seconds for each file in fuzz/src/bin; 0 only builds
#   scripts/fuzz.sh check                    only sees that the targets compile, which needs no C++
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../fuzz"

# The libraries are fuzzed in the versions that are released.
cp ../Cargo.lock .
if [[ ${1:-} == check ]]; then
  cargo fmt --check
  exec cargo check --quiet --target-dir ../target
fi

seconds=${1:-300}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .rs src/bin/*.rs)

# An explicit target keeps the instrumentation out of build scripts.
host=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table" \
  cargo build --quiet --keep-going --profile fuzz --features engine --target "$host"
((seconds)) || exit 0

for target in "${targets[@]}"; do
  mkdir -p "corpus/$target" artifacts
  "target/$host/fuzz/$target" "corpus/$target" "seeds/$target" -dict=tokens.dict -max_len=1500 \
    -len_control=20 -timeout=10 -max_total_time="$seconds" -artifact_prefix="artifacts/$target-"
done
