//! The one distinction that errors carry: the caller's mistake (exit 2) or failed work (exit 1).

/// From 0 to 1. A choice that is less like what was typed is not suggested.
const LEAST_LIKENESS: f64 = 0.5;

/// Invalid arguments, configuration or input.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Like `anyhow!`, for an error that exits with 2.
macro_rules! invalid {
    ($($message:tt)*) => { anyhow::Error::new($crate::error::Invalid(format!($($message)*))) };
}
pub(crate) use invalid;

pub fn exit_code(error: &anyhow::Error) -> u8 {
    if error.is::<Invalid>() { 2 } else { 1 }
}

/// The choice that `typed` most resembles, if any is close.
pub fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let mut best = None;
    let mut best_likeness = LEAST_LIKENESS;
    for choice in choices {
        let likeness = strsim::normalized_damerau_levenshtein(&typed, &choice.to_lowercase());
        if likeness >= best_likeness {
            best = Some(choice);
            best_likeness = likeness;
        }
    }
    best
}

/// A clause to append to a message, or nothing.
pub fn did_you_mean<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(typed, choices) {
        Some(choice) => format!(" (did you mean `{choice}`?)"),
        None => String::new(),
    }
}
