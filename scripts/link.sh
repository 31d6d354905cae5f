#!/usr/bin/env bash
# The linker of a Linux release: `cc`, without the tables for unwinding Rust's code.
#
# A panic aborts, so they would only add 0.3 MB to the download. rustc's own
# `-C force-unwind-tables=no` leaves them in under link-time optimisation.
set -euo pipefail

for argument in "$@"; do
  [[ $argument != *.rcgu.o ]] || objcopy --remove-section .eh_frame "$argument"
done
exec cc "$@"
