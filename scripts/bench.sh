#!/usr/bin/env bash
# Builds the release and prints the tables of docs/performance.md; it fails if a goal is missed.
# Needs Linux, GNU time, zstd, bubblewrap, Python and Node.js, whose start is the yardstick.
#
#   scripts/bench.sh [WORD...]   only the modes whose name holds one of these
#
#   SKFLOW_DIST   a folder that scripts/build.sh has filled, to measure in place of a new build
set -euo pipefail
dist=$(realpath -m "${SKFLOW_DIST:-$(dirname "${BASH_SOURCE[0]}")/../dist}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=action/common.sh
source action/common.sh

# scripts/peers.sh installs a bubblewrap, for a machine that has none.
# shellcheck source=scripts/peers/env.sh
PATH=$PATH:$(source scripts/peers/env.sh && echo "$SKFLOW_PEERS_DIR/sandbox/bin")

[[ -n ${SKFLOW_DIST:-} ]] || scripts/build.sh >&2

status=0
(($#)) || { scripts/time_launcher.py "$dist" || status=$?; echo; }
# The harness is built like the tests: only the binary under it must be a release build.
SKFLOW_BIN=$dist/$(binary_name) cargo bench --quiet --locked --profile dev --bench modes -- "$@"
exit "$status"
