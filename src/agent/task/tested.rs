//! A coding turn's sandbox.
