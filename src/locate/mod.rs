//! Text and files to a ranking. It does no I/O of its own.
//!
//! The text becomes a [`Query`]. [`worth_reading`] says which files the caller should read,
//! [`Text::read`] keeps what each of them has of the query, and [`rank`] weighs the signals.

mod bm25;
mod content;
mod definitions;
mod english;
mod file;
mod finder;
mod kinds;
mod mentions;
mod query;
mod score;
mod selection;
mod signals;
mod words;

pub use file::{File, Text};
pub use kinds::Kind;
pub use query::Query;
pub use score::rank;
pub use selection::{SOURCE_LIMIT, worth_reading};

#[cfg(test)]
mod tests;
