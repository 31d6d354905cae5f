//! What a text links to, and the images that it shows.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag};
use regex::Regex;

use super::parse;

/// Of links in Markdown's own syntax. A bare address is part of the [`prose`](super::prose).
pub fn link_targets(markdown: &str) -> Vec<String> {
    let mut targets = Vec::new();
    for event in parse(markdown) {
        if let Event::Start(Tag::Link { dest_url, .. }) = event {
            targets.push(dest_url.into_string());
        }
    }
    targets
}

/// In Markdown's own syntax or as `<img>`, but not in code.
pub fn image_sources(markdown: &str) -> Vec<String> {
    let mut sources = Vec::new();
    for (event, range) in parse(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => sources.push(dest_url.into_string()),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                sources.extend(image_sources_in_html(&markdown[range]));
            }
            _ => {}
        }
    }
    sources
}

pub fn image_sources_in_html(html: &str) -> Vec<String> {
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
        // Quoted values are passed over whole, since they may hold `>` or `src=`.
        let before = r#"<img(?:"[^"]*"|'[^']*'|[^"'>])*?"#;
        Regex::new(&format!(r#"(?i){before}\ssrc\s*=\s*["']?([^"'\s>]+)"#))
            .expect("the pattern is valid")
    });
    // Most HTML has no image, and then the pattern is never compiled.
    if !html.to_ascii_lowercase().contains("<img") {
        return Vec::new();
    }
    let sources = SOURCE.captures_iter(html);
    sources.map(|it| it[1].replace("&amp;", "&")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_found_in_both_syntaxes_but_not_in_code() {
        let text = "![a](1) and <IMG alt='x > src=no' src=\"2?a&amp;b\"> `![b](no)` [link](no)\n\n\
                    <img\n  data-src=no\n  src=3 />\n\n```\n<img src=no>\n```\n\n![c][d]\n\n[d]: 4";
        assert_eq!(image_sources(text), ["1", "2?a&b", "3", "4"]);
    }
}
