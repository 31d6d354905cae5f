//! What an issue brings with it: linked issues and images.
