//! The ranking of files, as a part of the prompt.
