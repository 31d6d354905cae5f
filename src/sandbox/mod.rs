//! A working copy, and a command in it. It knows nothing of models or GitHub.
