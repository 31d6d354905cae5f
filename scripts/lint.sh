#!/usr/bin/env bash
# Lints the scripts and the dependencies, with the linters that scripts/peers.sh installs.
# tests/peers/test_workflows.py lints the workflows, together with those that `skflow init` writes.
set -euo pipefail

# shellcheck source=scripts/peers/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/peers/env.sh"
cd "$checkout"
scripts/peers.sh install

failed=()

# lint COMMAND... -- PATHSPEC...: runs COMMAND on the matching files, committed yet or not.
lint() {
  local command=() files=() file
  while [[ $1 != -- ]]; do
    command+=("$1")
    shift
  done
  while IFS= read -r -d '' file; do
    [[ ! -f $file ]] || files+=("$file")
  done < <(git ls-files -z --cached --others --exclude-standard "$@")
  if ((${#files[@]} == 0)); then
    failed+=("${command[0]} (no files found)")
  elif ! "${command[@]}" "${files[@]}"; then
    failed+=("${command[*]}")
  fi
}

lint shellcheck --external-sources -- '*.sh' .ci/run
lint ruff check --no-cache --config scripts/lint/ruff.toml -- '*.py'
lint ruff format --check --no-cache --config scripts/lint/ruff.toml -- '*.py'
lint mypy --strict --cache-dir "$SKFLOW_PEERS_DIR/python/mypy-cache" -- '*.py' ':!tests/'
lint eslint --max-warnings 0 --config scripts/lint/eslint.config.mjs -- '*.js' '*.mjs' '*.cjs'
# Advisories need the network and change from day to day, so the GitHub workflow checks those.
cargo deny --locked --log-level error check bans licenses sources || failed+=("cargo deny")

if ((${#failed[@]} > 0)); then
  printf 'lint failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
