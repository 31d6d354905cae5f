//! The only kind of text that can be posted.

use std::fmt;

use super::code::{LONGEST_DELIMITER, LONGEST_FENCE, map_prose, with_runs_below};
use super::keywords::without_closing_keywords;
use super::normalise::BREAK;
use super::outbound::sanitise;
use super::{fence, longest_backtick_run};
use crate::secrets::redact;
use crate::text::one_line;

const CUT_MARK: &str = "\n\n*… cut to fit.*";

/// Markdown in which other people's text pings nobody, loads nothing, forges nothing and holds no
/// secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Safe(String);

/// What [`safe!`] accepts between its own words.
pub trait Trusted: fmt::Display {}
impl Trusted for Safe {}
impl Trusted for u64 {}
impl Trusted for usize {}
impl Trusted for &'static str {}
impl<T: Trusted> Trusted for &T {}

/// `format!` for skflow's own wording. Arguments are positional and must be [`Trusted`].
macro_rules! safe {
    ($wording:literal $(, $argument:expr)* $(,)?) => {
        // `concat!` switches off implicit captures, which would bypass the check.
        $crate::markdown::Safe::own_wording(format!(
            concat!($wording) $(, &$argument as &dyn $crate::markdown::Trusted)*
        ))
    };
}
pub(crate) use safe;

impl Safe {
    /// For [`safe!`] alone.
    #[doc(hidden)]
    pub fn own_wording(markdown: String) -> Self {
        Self(markdown)
    }

    /// Untrusted Markdown, formatting kept, in at most `limit` bytes. Start it on a line of its
    /// own, after a heading.
    pub fn markdown(markdown: &str, limit: usize) -> Self {
        let markdown = redact(markdown);
        let mut keep = limit;
        loop {
            // Cutting first matters: a cut can turn code into prose.
            let mut result = sanitise(&markdown[..markdown.floor_char_boundary(keep)]);
            if keep < markdown.len() {
                result.push_str(if result.is_empty() {
                    CUT_MARK.trim_start()
                } else {
                    CUT_MARK
                });
            }
            if result.len() <= limit {
                return Self(result);
            }
            if keep == 0 {
                return Self::default();
            }
            // Escapes have made it longer, so the next try keeps less in the same proportion.
            keep = keep.min(markdown.len());
            keep = (keep * limit / result.len()).saturating_sub(CUT_MARK.len());
        }
    }

    /// Plain text on one line, shown as typed. It also fits a table cell.
    pub fn text(text: &str) -> Self {
        let line = one_line(&redact(text));
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        let mut escaped = String::with_capacity(line.len());
        for (at, c) in line.char_indices() {
            let before = &line[..at];
            let after = &line[at + c.len_utf8()..];
            let inside_word =
                before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
            let starts_block = match c {
                '#' | '>' | '-' | '+' | '=' => at == 0,
                '.' | ')' => at > 0 && at == digits && after.starts_with(' '),
                _ => false,
            };
            match c {
                '<' => escaped.push_str("&lt;"),
                '&' => escaped.push_str("&amp;"),
                '@' => escaped.extend(['@', BREAK]),
                '_' if inside_word => escaped.push(c),
                '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
                _ if starts_block => escaped.extend(['\\', c]),
                _ => escaped.push(c),
            }
        }
        Self(escaped)
    }

    /// Inline code. Not for table cells, where `|` would end it.
    pub fn code(text: &str) -> Self {
        let line = with_runs_below(LONGEST_DELIMITER, "`", &one_line(&redact(text)));
        let ticks = "`".repeat(longest_backtick_run(&line) + 1);
        let padding = if line.is_empty() || line.contains('`') {
            " "
        } else {
            ""
        };
        Self(format!("{ticks}{padding}{line}{padding}{ticks}"))
    }

    /// A fenced block. Start it on a line of its own, outside any list.
    pub fn block(language: &'static str, content: &str) -> Self {
        let content = with_runs_below(LONGEST_FENCE, "`", &redact(content));
        Self(fence(language, &content))
    }

    /// A link, or only its label where `url` is not a web address.
    pub fn link(label: &Safe, url: &str) -> Self {
        let mut address = match reqwest::Url::parse(&redact(url)) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => String::from(url),
            _ => return label.clone(),
        };
        // A URL may hold these, but in Markdown they could end the link.
        for c in ['(', ')', '`', '|', '\\', '[', ']'] {
            address = address.replace(c, &format!("%{:02X}", u32::from(c)));
        }
        Self(format!("[{label}]({address})"))
    }

    /// The one way to ping somebody.
    pub fn mention(login: &str) -> Self {
        let is_login = !login.is_empty()
            && login
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if is_login {
            Self(format!("@{login}"))
        } else {
            Self::text(login)
        }
    }

    pub fn folded(summary: &Safe, body: &Safe) -> Self {
        safe!(
            "<details>\n<summary>{}</summary>\n\n{}\n\n</details>",
            summary,
            body
        )
    }

    /// Joins the parts that are not empty.
    pub fn join(parts: impl IntoIterator<Item = Safe>, separator: &'static str) -> Self {
        let mut texts: Vec<String> = parts.into_iter().map(|part| part.0).collect();
        texts.retain(|text| !text.is_empty());
        Self(texts.join(separator))
    }

    pub fn paragraphs(parts: impl IntoIterator<Item = Safe>) -> Self {
        Self::join(parts, "\n\n")
    }

    /// Code stays as it is, since GitHub reads no keyword there.
    pub fn without_closing_keywords(&self) -> Self {
        Self(map_prose(&self.0, |prose, result| {
            result.push_str(&without_closing_keywords(prose));
        }))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Safe {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
