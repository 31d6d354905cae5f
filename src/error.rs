//! The one distinction that errors carry: the caller's mistake (exit 2) or failed work (exit 1).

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
    choices
        .into_iter()
        .map(|choice| {
            (
                strsim::normalized_damerau_levenshtein(&typed, &choice.to_lowercase()),
                choice,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, choice)| choice)
}

/// A clause to append to a message, or nothing.
pub fn did_you_mean<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, choices)
        .map(|choice| format!(" (did you mean `{choice}`?)"))
        .unwrap_or_default()
}
