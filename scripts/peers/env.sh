# shellcheck shell=bash
# Where the checkout and the installed peers are. Sourced by peers.sh and lint.sh.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
SKFLOW_PEERS_DIR=$(realpath -m "${SKFLOW_PEERS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/skflow-peers}")
SKFLOW_BIN=$(realpath -m "${SKFLOW_BIN:-$checkout/target/debug/skflow}")
PATH=$SKFLOW_PEERS_DIR/bin:$PATH
export SKFLOW_PEERS_DIR SKFLOW_BIN PATH
