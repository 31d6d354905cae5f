#!/usr/bin/env bash
# Takes each other platform as far as an x86-64 Debian or Ubuntu can. docs/releasing.md has the results.
#
#   scripts/cross.sh linux-arm64   builds the release files into dist/, and runs them under qemu-user
#   scripts/cross.sh windows       lints, and links with MinGW
#   scripts/cross.sh macos         lints only, since linking takes Apple's SDK
#
# Needs micromamba, and the packages qemu-user, gcc-aarch64-linux-gnu, gcc-mingw-w64-x86-64 and nasm.
set -euo pipefail

# shellcheck source=scripts/peers/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/peers/env.sh"
# shellcheck source=action/common.sh
source "$checkout/action/common.sh"
readonly tools=$SKFLOW_PEERS_DIR/cross
cd "$checkout"

# The standard library is built from its source, so one toolchain serves every target.
use_target() {
  [[ -d $tools ]] || micromamba create --quiet --yes --prefix "$tools" \
    --override-channels --channel conda-forge rust=1.95.0 rust-src=1.95.0 zig=0.15.2 zstd
  export PATH=$tools/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_abort
  export CARGO_BUILD_TARGET=$1 CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/cross
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
}

# Runs a command, for which the kernel hands every ARM64 program to qemu. Only that command is affected.
as_arm64() {
  local elf='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
  local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
  # shellcheck disable=SC2016
  unshare --map-root-user --mount bash -ec '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    echo "$1" >/proc/sys/fs/binfmt_misc/register
    exec "${@:2}"' bash ":arm64:M::$elf:$mask:$(command -v qemu-aarch64):" "$@"
}

linux_arm64() {
  use_target aarch64-unknown-linux-gnu
  local runner
  runner=$(realpath -m "$CARGO_TARGET_DIR/runner")
  rm -rf "$runner"
  mkdir -p "$runner"/{action,bin,temp}
  # The build and the launcher both ask uname which binary is this machine's.
  printf '#!/bin/sh\necho Linux aarch64\n' >"$runner/bin/uname"
  chmod +x "$runner/bin/uname"
  export PATH=$runner/bin:$PATH
  CROSS_COMPILE=aarch64-linux-gnu- as_arm64 scripts/build.sh release dist
  examples/demo.sh qemu-aarch64 dist/skflow-linux-arm64

  git ls-files -z | tar --null --files-from - --create | tar --extract --directory "$runner/action"
  ln -s "$checkout/dist" "$runner/v$(crate_version .)"
  scripts/pin.sh dist "file://$runner" >"$runner/action/action/release.txt"
  GITHUB_ACTION_PATH=$runner/action RUNNER_TEMP=$runner/temp SKFLOW_INPUT_MODE=plan \
    SKFLOW_INPUT_GOAL='Let shoppers save a cart' SKFLOW_INPUT_RECIPE=feature-flow \
    as_arm64 bash action/launch.sh
  cmp dist/skflow-linux-arm64 "$runner"/temp/skflow-*/skflow-linux-arm64
}

windows() {
  use_target x86_64-pc-windows-gnu
  cargo clippy --locked -- -D warnings
  cargo build --locked
}

macos() {
  use_target aarch64-apple-darwin
  # Zig has macOS's C headers, for the TLS library. It spells the target its own way.
  export CC_aarch64_apple_darwin="zig cc -target aarch64-macos" AR_aarch64_apple_darwin="zig ar"
  export CRATE_CC_NO_DEFAULTS=1
  cargo clippy --locked -- -D warnings
}

case ${1:-} in
  linux-arm64) linux_arm64 ;;
  windows) windows ;;
  macos) macos ;;
  *) echo "usage: scripts/cross.sh linux-arm64|windows|macos" >&2 && exit 2 ;;
esac
