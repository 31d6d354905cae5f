#!/usr/bin/env bash
# Makes the README's picture from what examples/demo.sh prints, and keeps that text beside the example.
# Needs bubblewrap, cmark-gfm, Chromium, ImageMagick and the Liberation fonts. Arguments go to demo.sh.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$checkout/examples/demo.sh" "$@" >"$work/printed"
# The title and the body end where the dry run tells its next write.
awk '/^Would / { inside = sub(/^Would open a draft pull request: /, "# ") } inside' "$work/printed" >"$work/pull.md"
if ! grep -q 'fails before, passes after' "$work/pull.md"; then
  cat "$work/printed"
  echo "There is no evidence to show; the picture needs a sandbox." >&2
  exit 1
fi

{
  cat <<'HTML'
<!doctype html>
<meta charset="utf-8">
<style>
  html { background: white; padding: 8px; }
  body { margin: 0; padding: 4px 22px 6px; border: 1px solid #bbb; border-radius: 6px; color: #222;
         font: 15px/1.4 "Liberation Sans", sans-serif; }
  h1 { font-size: 21px; border-bottom: 1px solid #ddd; padding-bottom: 8px; }
  h2, h3 { font-size: 17px; }
  h1, h2, h3, p, table { margin: 10px 0; }
  code { font: 13px "Liberation Mono", monospace; background: #f1f1f1; padding: 1px 4px; }
  pre { background: #f1f1f1; margin: 3px 0 8px; padding: 4px 8px; }
  pre code { padding: 0; }
  table { border-collapse: collapse; }
  th, td { border: 1px solid #ccc; padding: 3px 12px; }
</style>
HTML
  # A picture cannot be clicked, so the folded parts are opened.
  cmark-gfm --unsafe --extension table "$work/pull.md" | sed 's/<details>/<details open>/'
} >"$work/pull.html"

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --user-data-dir="$work/profile")
# Chromium does not start as root otherwise.
((EUID != 0)) || flags+=(--no-sandbox)
chromium "${flags[@]}" --window-size=860,1200 --force-device-scale-factor=2 --hide-scrollbars \
  --screenshot="$work/page.png" "file://$work/pull.html"
convert "$work/page.png" -trim +repage -colorspace Gray -depth 4 -strip "$checkout/docs/pull-request.png"
printf '%s\n' "$(<"$work/pull.md")" >"$checkout/examples/shop-pull-request.md"
