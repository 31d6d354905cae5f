//! Which commit and which settings a run reads, and what happens when git fails.
