#!/usr/bin/env bash
# Builds the release and prints the tables of docs/performance.md; it fails if a goal is missed.
# Needs Linux, GNU time, zstd, bubblewrap, bubblewrap, Python and Node.js, whose start is the yardstick.
#
#   scripts/bench.sh [WORD...]   only the cases whose name holds one of these
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=action/common.sh
source action/common.sh

# scripts/peers.sh installs a bubblewrap, for a machine that has none.
# shellcheck source=scripts/peers/env.sh
PATH=$PATH:$(source scripts/peers/env.sh && echo "$SKFLOW_PEERS_DIR/sandbox/bin")

scripts/build.sh
scripts/time_launcher.py
# The harness is built like the tests: only the binary under it must be a release build.
SKFLOW_BIN=$PWD/dist/$(binary_name) cargo bench --quiet --locked --profile dev --bench modes -- "$@"
