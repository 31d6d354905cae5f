#!/usr/bin/env bash
# Takes the issue in shop-event.json to a pull request on a copy of shop/, and prints that.
# It needs no key and writes nothing to GitHub. Only the model is scripted.
#
#   examples/demo.sh               builds this checkout's skflow, and runs that
#   examples/demo.sh COMMAND...    runs another: `skflow`, or `qemu-aarch64 /path/to/skflow`
set -euo pipefail

examples=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

skflow=()
for word; do
  # skflow runs in another folder.
  if [[ $word == [!/]*/* && -e $word ]]; then word=$PWD/$word; fi
  skflow+=("$word")
done
cd "$examples/.."
if (($# == 0)); then
  # Only cargo knows where it builds, so it is asked to run `cp` in the program's place.
  cargo run --locked --config "target.'cfg(all())'.runner='cp'" -- "$work"
  skflow=("$work/skflow")
fi
rustc --edition 2024 -o "$work/scripted_model" examples/scripted_model.rs

# None of your tokens, keys, proxies or git settings take part.
isolated() {
  env -i PATH="$PATH" HOME="$work/home" TMPDIR="$work" GIT_CONFIG_NOSYSTEM=1 "$@"
}

mkdir "$work/home"
cp -R examples/shop "$work/shop"
cd "$work/shop"
isolated git init --quiet --initial-branch main
isolated git add --all
isolated git -c user.name=Example -c user.email=example@example.com commit --quiet --message Start

echo "The model is a script that was written for this example: examples/scripted_model.rs."
echo "All the rest is skflow at work on a copy of examples/shop, in a dry run."
echo
isolated "$work/scripted_model" "${skflow[@]}" \
  agent --event "$examples/shop-event.json" --provider local --dry-run
