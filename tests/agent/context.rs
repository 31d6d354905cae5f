//! What the model starts from.
