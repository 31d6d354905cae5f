//! Coding with a sandbox: the tool `run`, the project's checks, and what they showed.
