//! What a pull request is made of.
