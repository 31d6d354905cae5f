//! The checks mode.
