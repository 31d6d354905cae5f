#!/usr/bin/env bash
# The linker of a Linux release: gcc, without the tables for unwinding Rust's code.
#
# A panic aborts, so they would only add 0.3 MB to the download. rustc's own
# `-C force-unwind-tables=no` leaves them in under link-time optimisation.
# CROSS_COMPILE is the prefix of the tools for another processor.
set -euo pipefail

for argument in "$@"; do
  [[ $argument != *.rcgu.o ]] || "${CROSS_COMPILE:-}objcopy" --remove-section .eh_frame "$argument"
done
exec "${CROSS_COMPILE:-}gcc" "$@"
