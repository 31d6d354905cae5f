//! `skflow locate`.
