#!/usr/bin/env bash
# The release workflow's steps, for the version in Cargo.toml. docs/releasing.md describes them.
#
#   scripts/release.sh check     stops with the reason if this commit may not be released
#   scripts/release.sh publish   pins the archives in dist/, tags, uploads, tries the download, and moves the major tag
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=action/common.sh
source action/common.sh
version=$(crate_version .)
tag=v$version
readonly required=(skflow-linux-x64 skflow-linux-arm64)
# Without one of these, the action builds from source on that system.
readonly optional=(skflow-macos-arm64 skflow-windows-x64.exe)

refuse() {
  echo "::error title=Not released::$1"
  exit 1
}

# The checkout keeps no credentials; gh has them in GH_TOKEN.
remote_git() {
  git -c credential.helper= -c 'credential.helper=!gh auth git-credential' "$@"
}

# The version's section of the changelog, without its heading.
notes() {
  awk -v version="$version" '/^## / { heading = $2; gsub(/[][v]/, "", heading); on = heading == version; next } on' \
    CHANGELOG.md
}

check() {
  local tags newest named
  named=$(sed -n 's/.*uses: \([^ ]*\)@v[0-9].*/\1/p' examples/workflows/*.yml | sort -u)
  ! grep -qvixF "$GITHUB_REPOSITORY" <<<"$named" ||
    refuse "The example workflows name ${named//$'\n'/ and }, not just $GITHUB_REPOSITORY. See docs/releasing.md."
  [[ $IS_PRIVATE == false ]] ||
    refuse "Only a public repository can release, because the action downloads its binary without credentials."
  [[ $GITHUB_REF == "refs/heads/$DEFAULT_BRANCH" ]] || refuse "Releases come from $DEFAULT_BRANCH, not $GITHUB_REF."
  [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || refuse "The version in Cargo.toml must be X.Y.Z, not $version."
  [[ $(notes) == *[![:space:]]* ]] || refuse "CHANGELOG.md has no section '## $version'."
  tags=$(remote_git ls-remote --tags --refs origin "${tag%%.*}.*" | sed 's|.*/||')
  newest=$(printf '%s\n' "$tags" "$tag" | sort -V | tail -n 1)
  ! grep -qxF "$tag" <<<"$tags" || refuse "The tag $tag exists. Raise the version in Cargo.toml."
  [[ $newest == "$tag" ]] || refuse "$newest is newer than $tag. Raise the version in Cargo.toml."
}

publish() {
  local binary archives=()
  local token_advice="Where workflows have changed, GitHub needs the secret RELEASE_TOKEN (see docs/releasing.md)."
  local by_hand="git fetch origin tag $tag && git push --force origin $tag:refs/tags/${tag%%.*}"
  check
  for binary in "${required[@]}"; do
    [[ -s dist/$binary.zst && -s dist/$binary.gz ]] || refuse "An archive of $binary is missing from dist/."
  done
  for binary in "${optional[@]}"; do
    [[ -s dist/$binary.zst ]] || echo "::warning title=Not built::This release has no $binary."
  done
  archives=(dist/skflow-*.zst dist/skflow-*.gz)

  # Only the tag holds this commit, so the default branch never names a binary that is older than its source.
  git switch --quiet --detach
  scripts/pin.sh dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download" >action/release.txt
  git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
    commit --quiet --message "Pin the binaries of $version" action/release.txt
  remote_git push --quiet origin "HEAD:refs/tags/$tag" ||
    refuse "The tag $tag was rejected, and nothing is published. $token_advice Then run this workflow again."
  notes | gh release create "$tag" --verify-tag --title "$tag" --notes-file - "${archives[@]}"

  GITHUB_ACTION_PATH=$PWD SKFLOW_INPUT_MODE=list-recipes bash action/launch.sh ||
    refuse "$tag is published, but the action cannot run it, so ${tag%%.*} was not moved."
  remote_git push --quiet --force origin "HEAD:refs/tags/${tag%%.*}" ||
    refuse "$tag is published, but moving ${tag%%.*} was rejected. $token_advice For now, run: $by_hand"
}

case ${1:-} in
  check) check ;;
  publish) publish ;;
  *) refuse "Usage: scripts/release.sh check|publish" ;;
esac
