#!/usr/bin/env bash
# Lints everything that is not Rust, with the linters that scripts/peers.sh installs.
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

if ((${#failed[@]} > 0)); then
  printf 'lint failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
