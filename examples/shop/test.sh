#!/bin/sh
# Builds and runs the tests that are named, or all of them.
set -e
[ $# -gt 0 ] || set -- tests/*.c
mkdir -p build
for test; do
  cc -I. -o build/test cart.c "$test"
  build/test
done
