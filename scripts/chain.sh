#!/usr/bin/env bash
# scripts/chain.sh ORDER STEP [--dry-run]: reports that a step is done. SKFLOW_BIN names another skflow.
exec "${SKFLOW_BIN:-skflow}" chain "${1:?usage: chain.sh ORDER STEP [--dry-run]}" "${@:2}"
