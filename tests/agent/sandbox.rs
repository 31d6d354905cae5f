//! Coding where a sandbox is asked for.
