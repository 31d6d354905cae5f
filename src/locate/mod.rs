//! Text and files to a ranking. It does no I/O of its own.
