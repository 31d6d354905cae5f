#!/usr/bin/env bash
# Prints action/release.txt for the archives in FOLDER, which URL will serve under vVERSION/.
#
#   scripts/pin.sh FOLDER URL
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=action/common.sh
source "$checkout/action/common.sh"
folder=${1:?usage: scripts/pin.sh FOLDER URL} url=${2:?usage: scripts/pin.sh FOLDER URL}

echo "# The release that this commit runs, as scripts/pin.sh wrote it."
echo "version $(crate_version "$checkout")"
echo "url $url"
echo "source $(source_digest "$checkout")"
for archive in "$folder"/skflow-*.zst "$folder"/skflow-*.gz; do
  checksum=$(sha256 <"$archive")
  echo "${archive##*/} $checksum"
done
