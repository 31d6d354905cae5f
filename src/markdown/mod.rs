//! Markdown in both directions: what a model may read, and what skflow may post.

mod addresses;
mod code;
mod inbound;
mod keywords;
mod literal;
mod normalise;
mod outbound;
mod safe;

use pulldown_cmark::{Options, Parser};

pub use addresses::{image_sources, image_sources_in_html, link_targets};
pub use inbound::{prose, visible, without_invisible_characters};
pub use keywords::{CLOSING_KEYWORDS, without_closing_keywords};
pub use literal::{as_written, literal};
use normalise::normalised;
pub(crate) use safe::safe;
pub use safe::{Safe, Trusted};

/// A parser with the GitHub extensions that decide what is code.
pub fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES)
}

/// A fenced block that its content cannot close.
pub fn fence(language: &str, content: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(content).max(2) + 1);
    let content = content.trim_end_matches(['\r', '\n']);
    format!("{fence}{language}\n{content}\n{fence}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests;
