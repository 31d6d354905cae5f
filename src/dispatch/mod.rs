//! The dispatch mode.
