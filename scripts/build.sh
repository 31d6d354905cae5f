#!/usr/bin/env bash
# Builds this machine's release files: the binary, static on Linux, and its .zst and .gz archives.
#
#   scripts/build.sh [PROFILE [FOLDER]]   cargo's profile (default: release), and where the files go (default: dist)
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=action/common.sh
source "$checkout/action/common.sh"
profile=${1:-release}
mkdir -p "${2:-$checkout/dist}"
name=$(binary_name)
binary=$(cd "${2:-$checkout/dist}" && pwd)/$name
cd "$checkout"

flags=()
# Only the last crate needs these flags, so the others are shared with an ordinary build.
# Packed relocations save reading 0.7 MB at every start.
[[ $name != *linux* ]] || flags=(-C target-feature=+crt-static -C "link-arg=-Wl,-z,pack-relative-relocs")
if [[ $name == *linux* && $profile == release ]]; then
  flags+=(-C "linker=$checkout/scripts/link.sh" -C linker-flavor=gcc)
  # Only there does Rust link with lld, which can merge functions that are the same.
  [[ $name != *x64 ]] || flags+=(-C "link-arg=-Wl,--icf=all")
fi
"${CARGO:-cargo}" rustc --locked --profile "$profile" --bin skflow -- ${flags[@]+"${flags[@]}"}

built=${CARGO_TARGET_DIR:-target}/${CARGO_BUILD_TARGET:-}/${profile/#dev/debug}/skflow
[[ $name != *.exe ]] || built=$built.exe
cp "$built" "$binary"
if [[ $name == *linux* && $(readelf --program-headers "$binary") == *INTERP* ]]; then
  echo "build: $binary is not static" >&2
  exit 1
fi
"$binary" --version

# zstd is smaller and unpacks faster. gzip is for runners without it.
if [[ $profile == release ]]; then zstd_level=-19 gzip_level=-9; else zstd_level=-1 gzip_level=-1; fi
zstd --quiet --force "$zstd_level" "$binary"
gzip --no-name "$gzip_level" <"$binary" >"$binary.gz"
wc -c "$binary" "$binary.zst" "$binary.gz" | sed '$d'
