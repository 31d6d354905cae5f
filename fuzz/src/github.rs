//! How GitHub would read a comment.

use comrak::nodes::NodeValue;
use comrak::{Arena, Options, parse_document};

const END: &str = "<!-- the end -->";

/// What in this Markdown pings somebody, loads an image, is HTML, or swallows what follows it.
pub fn harm(markdown: &str) -> Option<String> {
    let mut options = Options::default();
    let extensions = &mut options.extension;
    (
        extensions.table,
        extensions.autolink,
        extensions.footnotes,
        extensions.strikethrough,
    ) = (true, true, true, true);
    let arena = Arena::new();
    let mut ends_closed = false;
    for node in parse_document(&arena, &format!("{markdown}\n\n{END}"), &options).descendants() {
        let in_link = node
            .ancestors()
            .any(|outer| matches!(outer.data.borrow().value, NodeValue::Link(_)));
        match &node.data.borrow().value {
            NodeValue::HtmlBlock(html) if html.literal.trim() == END && !ends_closed => {
                ends_closed = true
            }
            NodeValue::HtmlBlock(html) => return Some(format!("HTML {:?}", html.literal)),
            NodeValue::HtmlInline(html) if html != "<br>" => return Some(format!("HTML {html:?}")),
            NodeValue::Image(_) => return Some("an image".into()),
            NodeValue::Text(text) if !in_link && has_mention(text) => {
                return Some(format!("a mention in {text:?}"));
            }
            _ => {}
        }
    }
    (!ends_closed).then(|| "an open block".into())
}

fn has_mention(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    text.match_indices('@')
        .any(|(at, _)| !text[..at].ends_with(is_word) && text[at + 1..].starts_with(is_word))
}
