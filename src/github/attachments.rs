//! The images that are attached to an issue.
