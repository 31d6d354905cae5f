#!/usr/bin/env bash
# Finds the skflow that belongs to this copy of the action, and becomes it.
# action.yml passes the inputs as SKFLOW_INPUT_* variables, which `skflow action` reads.
set -euo pipefail

skflow_root=${GITHUB_ACTION_PATH//\\//}
# shellcheck source=action/common.sh
source "$skflow_root/action/common.sh"

fail() {
  local reason=${1//[$'\r\n']/ }
  reason=${reason//'##['/'## ['}
  echo "::error title=skflow::${reason//%/%25}"
  printf 'status=failed\nreason=%s\n' "$reason" >>"${GITHUB_OUTPUT:-/dev/null}"
  # Indented, it is a code block, whatever it holds.
  printf '### skflow: failed\n\n    %s\n' "$reason" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
  exit 1
}

# pinned KEY: its value in release.txt, or nothing.
pinned() {
  local key value
  while read -r key value; do
    [[ $key != "$1" ]] || echo "$value"
  done <"$skflow_root/action/release.txt"
}

# Like exec, without the variables that hold a secret. skflow knows them best, but is not built yet
# when this is needed: a test holds the rule equal to that of src/secrets/variables.rs.
exec_without_secrets() {
  local name command=(env)
  while IFS= read -r name; do
    command+=(-u "$name")
  done < <(awk 'BEGIN {
    for (name in ENVIRON) {
      secret = ENVIRON[name]
      for (at = split(secret, words, /[^A-Za-z0-9_.-]+/); at > 0; at--)
        if (words[at] ~ /^(gh[pousr]|github_pat)_/ && length(words[at]) >= 24) print name
      if (toupper(name) !~ /(^|_)((API_?|ACCESS_|PRIVATE_|SECRET_)KEY|SECRET|TOKEN|PAT)$/ &&
        toupper(name) !~ /(^|_)BEARER_TOKEN_/ && secret !~ /PRIVATE KEY-----.*-----END/) continue
      print name
      gsub(/^[ \t\r\n]+|[ \t\r\n]+$/, "", secret)
      if (length(secret) < 8) continue
      for (other in ENVIRON) if (index(ENVIRON[other], secret)) print other
    }
  }')
  exec "${command[@]}" "$@"
}

# take_secret VARIABLE INPUT: an input wins over the variable, unless it is empty.
take_secret() {
  [[ -z ${!2:-} ]] || export "$1=${!2}"
  unset "$2"
}

# download ARCHIVE TO
download() {
  local archive=$1 part=$2.part base expected actual problem unpack=gzip
  base=${SKFLOW_INPUT_MIRROR:-$(pinned url)}
  problem=$(curl --fail --silent --show-error --location --globoff --retry 3 --connect-timeout 10 --max-time 120 \
    --max-filesize 50000000 --output "$part" --url "${base%/}/v$(pinned version)/$archive" 2>&1) ||
    fail "cannot download $archive: $problem. If this runner cannot reach the release, set the input 'mirror'."
  expected=$(pinned "$archive")
  actual=$(sha256 <"$part")
  [[ $actual == "$expected" ]] ||
    fail "$archive has the SHA-256 $actual, not the pinned $expected. It is incomplete or was changed, and was not run."
  [[ $archive != *.zst ]] || unpack=zstd
  "$unpack" -dc <"$part" >"$part.unpacked" || fail "cannot unpack $archive with $unpack."
  chmod +x "$part.unpacked"
  mv "$part.unpacked" "$2"
}

# build WHY TO
build() {
  command -v cargo >/dev/null ||
    fail "$1, and there is no cargo to build skflow with. Install Rust first, or set the input 'binary'."
  echo "::warning title=skflow::$1, so skflow is built from its source. This takes minutes."
  # From the action's own folder, so that the workspace chooses neither the toolchain nor cargo's settings.
  (cd "$skflow_root" && unset SKFLOW_INPUT_MIRROR && exec_without_secrets AWS_LC_SYS_NO_JITTER_ENTROPY=1 \
    cargo install --quiet --locked --path . --root "$2.build") || fail "cargo could not build skflow: see the log."
  mv "$2.build"/bin/skflow* "$2"
}

# Sets skflow_binary. The runner empties RUNNER_TEMP between jobs, so only a job's later steps reuse one.
provide() {
  local digest name archive
  digest=$(source_digest "$skflow_root")
  name=$(binary_name)
  skflow_binary=${RUNNER_TEMP//\\//}/skflow-$digest/$name
  [[ ! -x $skflow_binary ]] || return 0
  mkdir -p "${skflow_binary%/*}"
  if command -v zstd >/dev/null; then archive=$name.zst; else archive=$name.gz; fi
  if [[ -z $(pinned version) ]]; then
    build "This commit of the action is not a release" "$skflow_binary"
  elif [[ $(pinned source) != "$digest" ]]; then
    build "The action's source has changed since the release $(pinned version)" "$skflow_binary"
  elif [[ -z $(pinned "$archive") ]]; then
    build "The release $(pinned version) has no $name" "$skflow_binary"
  else
    download "$archive" "$skflow_binary"
  fi
}

skflow_binary=${SKFLOW_INPUT_BINARY:-}
if [[ -z $skflow_binary ]]; then
  provide
elif [[ ! -f $skflow_binary || ! -x $skflow_binary ]]; then
  fail "the input 'binary' names no executable file: $skflow_binary"
elif [[ $skflow_binary != *[/\\]* ]]; then
  skflow_binary=./$skflow_binary
fi
# A mirror's URL may hold a password.
unset SKFLOW_INPUT_MIRROR

[[ -n ${GITHUB_TOKEN:-} ]] || take_secret GITHUB_TOKEN SKFLOW_JOB_TOKEN
unset SKFLOW_JOB_TOKEN
take_secret GITHUB_TOKEN SKFLOW_INPUT_GITHUB_TOKEN
take_secret OPENAI_API_KEY SKFLOW_INPUT_OPENAI_API_KEY
take_secret ANTHROPIC_API_KEY SKFLOW_INPUT_ANTHROPIC_API_KEY
take_secret GEMINI_API_KEY SKFLOW_INPUT_GEMINI_API_KEY
take_secret SKFLOW_DISPATCH_TOKEN SKFLOW_INPUT_DISPATCH_TOKEN
exec "$skflow_binary" action
