#!/usr/bin/env bash
# Tests skflow against programs that others wrote, on a network that has only loopback.
#
#   scripts/peers.sh [PYTEST ARGUMENTS]   install the peers, then run tests/peers
#   scripts/peers.sh install              only install
#
#   SKFLOW_BIN         the binary under test (default: target/debug/skflow; not built here)
#   SKFLOW_PEERS_DIR   where the peers go (default: ~/.cache/skflow-peers)
#
# Needs x86-64 Linux with micromamba, git and curl. The pins are in scripts/peers/.
set -euo pipefail

# shellcheck source=scripts/peers/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/peers/env.sh"
readonly pins=$checkout/scripts/peers
readonly peers=$SKFLOW_PEERS_DIR
readonly model_url=https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
# Debian leaves `ip` off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_system_tools() {
  local missing=()
  command -v ip >/dev/null || missing+=(iproute2)
  command -v unshare >/dev/null || missing+=(util-linux)
  # Maven's plugins come as a repository on disk, so no test needs Maven Central.
  command -v mvn >/dev/null || missing+=(maven)
  command -v javac >/dev/null || missing+=(default-jdk-headless)
  if [[ ! -d /usr/share/maven-repo/org/apache/maven/surefire/surefire-junit4 ]]; then
    missing+=(junit4 libmaven-compiler-plugin-java libmaven-resources-plugin-java libsurefire-java)
  fi
  if ((${#missing[@]} > 0)); then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${missing[@]}"
  fi
}

# Only the named programs go on PATH, so that a peer's dependencies shadow nothing.
expose() {
  local folder=$1 program
  shift
  for program in "$@"; do
    if [[ ! -x $folder/$program ]]; then
      echo "peers: $program was not installed in $folder" >&2
      return 1
    fi
    ln -sf "$folder/$program" "$peers/bin/"
  done
}

install_conda() {
  micromamba create --quiet --yes --prefix "$1" \
    --override-channels --channel conda-forge --file "$pins/conda.txt"
  expose "$1/bin" act actionlint llama-server node npm shellcheck
}

install_shipping() {
  micromamba create --quiet --yes --prefix "$1" \
    --override-channels --channel conda-forge --file "$pins/shipping.txt"
  expose "$1/bin" cargo-deny zstd
}

# Neither goes on PATH: the tests choose when skflow finds them.
install_sandbox() {
  micromamba create --quiet --yes --prefix "$1" \
    --override-channels --channel conda-forge --file "$pins/sandbox.txt"
}

install_python() {
  "$peers/conda/bin/python" -m venv "$1"
  "$1/bin/pip" install --quiet --no-deps --requirement "$pins/requirements.txt"
  expose "$1/bin" check-jsonschema mypy pytest ruff zizmor
}

install_npm() {
  mkdir "$1"
  cp "$pins/package.json" "$pins/package-lock.json" "$1"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error
  # The one install script that is needed: it picks opencode's binary for this processor.
  (cd "$1/node_modules/opencode-ai" && node postinstall.mjs)
  expose "$1/node_modules/.bin" emulate eslint llmock opencode
}

install_model() {
  local checkpoint=$1/checkpoint file
  while read -r _ file; do
    curl --fail --silent --show-error --location --retry 3 --create-dirs \
      --output "$checkpoint/$file" "$model_url/$file"
  done <"$pins/model.sha256"
  (cd "$checkpoint" && sha256sum --check --quiet "$pins/model.sha256")
  "$peers/python/bin/python" "$pins/to_gguf.py" "$checkpoint" "$1/smollm2.gguf"
  rm -r "$checkpoint"
}

# refresh PART PIN_FILE...: installs PART anew unless its pins and its recipe are unchanged.
refresh() {
  local part=$1 wanted
  local stamp=$peers/$part/.pins
  shift
  wanted=$({ declare -f "install_$part" && cd "$pins" && cat "$@"; } | sha256sum)
  if [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then
    return
  fi
  echo "peers: installing $part into $peers" >&2
  rm -rf "${peers:?}/$part"
  "install_$part" "$peers/$part"
  echo "$wanted" >"$stamp"
}

install_peers() {
  mkdir -p "$peers/bin"
  (
    flock 9
    install_system_tools
    refresh conda conda.txt
    refresh shipping shipping.txt
    refresh sandbox sandbox.txt
    refresh python conda.txt requirements.txt
    refresh npm package.json package-lock.json
    refresh model model.sha256 to_gguf.py
  ) 9>"$peers/.lock"
}

# Several peers default to real services; without a route, a missed setting fails the test.
exec_on_loopback() {
  local with_loopback=(sh -c 'ip link set lo up && exec "$@"' sh)
  if ((EUID == 0)); then
    exec unshare --net "${with_loopback[@]}" "$@"
  elif unshare --map-root-user --net ip link set lo up 2>/dev/null; then
    exec unshare --map-root-user --net "${with_loopback[@]}" "$@"
  fi
  # Ubuntu restricts user namespaces. Root makes the namespace, and the caller runs the tests.
  exec sudo unshare --net "${with_loopback[@]}" \
    setpriv --reuid "$EUID" --regid "$(id -g)" --init-groups \
    env HOME="$HOME" USER="$(id -un)" LOGNAME="$(id -un)" PATH="$PATH" \
    SKFLOW_BIN="$SKFLOW_BIN" SKFLOW_PEERS_DIR="$peers" SKFLOW_COMPAT="${SKFLOW_COMPAT:-}" "$@"
}

install_peers
if [[ ${1:-} != install ]]; then
  cd "$checkout"
  exec_on_loopback pytest --config-file tests/peers/pytest.ini \
    --rootdir . --override-ini testpaths=tests/peers "$@"
fi
