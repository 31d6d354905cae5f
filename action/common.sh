# shellcheck shell=bash
# What the launcher and the release scripts must agree on. Runs on macOS's bash 3.2 too.

# Everything that goes into the binary.
skflow_sources=(.cargo Cargo.lock Cargo.toml examples/workflows prompts recipes schema src)

if command -v sha256sum >/dev/null; then skflow_sha256=(sha256sum); else skflow_sha256=(shasum -a 256); fi

# The checksum of standard input.
sha256() {
  local line
  line=$("${skflow_sha256[@]}")
  echo "${line%% *}"
}

# source_digest ROOT: one checksum for the sources in a copy of this repository.
source_digest() (
  cd "$1" || exit
  # A missing folder changes the digest, which is all that it should do.
  { find "${skflow_sources[@]}" -type f -print0 2>/dev/null || true; } | LC_ALL=C sort -z | xargs -0 cat | sha256
)

# The name of this machine's binary in a release.
binary_name() {
  local machine
  machine=$(uname -sm)
  case $machine in
    "Linux x86_64") echo skflow-linux-x64 ;;
    "Linux aarch64") echo skflow-linux-arm64 ;;
    "Darwin arm64") echo skflow-macos-arm64 ;;
    *_NT-*" x86_64") echo skflow-windows-x64.exe ;;
    *) echo "skflow-${machine// /-}" ;;
  esac
}

# crate_version ROOT
crate_version() {
  sed -n '/^version = /{s/^version = "\(.*\)"/\1/p;q;}' "$1/Cargo.toml"
}
