#!/usr/bin/env bash
# scripts/dispatch.sh ORDER [--dry-run]: runs or resumes a dispatch order. SKFLOW_BIN names another skflow.
exec "${SKFLOW_BIN:-skflow}" dispatch "$@"
