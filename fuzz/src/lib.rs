//! What the targets in `bin/` share.

mod github;

pub use github::harm;

/// The texts in one input, which lines of `%%` separate. Missing ones are empty.
pub fn fields<const N: usize>(input: &str) -> [&str; N] {
    let mut fields = input.splitn(N, "\n%%\n");
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}
