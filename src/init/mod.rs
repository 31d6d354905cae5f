//! The init mode.
