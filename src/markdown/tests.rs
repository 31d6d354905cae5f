use proptest::prelude::*;
use pulldown_cmark::{Event, Tag, TagEnd};

use super::*;
use crate::testing::{hostile_markdown, seeded};

fn sanitised(markdown: &str) -> String {
    Safe::markdown(markdown, 65_536).to_string()
}

/// Judges by the parsed result, as GitHub would: prose with entities resolved, and code apart.
fn harm(markdown: &str) -> Option<String> {
    let mut prose = String::new();
    let mut in_code = false;
    let mut ends_closed = false;
    for event in parse(&format!("{markdown}\n\n<!-- end -->")) {
        match event {
            Event::Html(html) if &*html == "<!-- end -->" && !ends_closed => ends_closed = true,
            Event::InlineHtml(html) if &*html == "<br>" => prose.push(' '),
            Event::Html(html) | Event::InlineHtml(html) => return Some(format!("HTML {html}")),
            Event::Start(Tag::Image { .. }) => return Some("an image".into()),
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose.push_str(&text),
            _ => prose.push(' '),
        }
    }
    let mention = regex::Regex::new("(^|[^A-Za-z0-9])@[A-Za-z0-9]").unwrap();
    if let Some(found) = mention.find(&prose) {
        return Some(format!("the mention {}", found.as_str()));
    }
    if !ends_closed {
        return Some("an open fence".into());
    }
    None
}

#[test]
fn prose_is_defused_and_stays_readable() {
    assert_eq!(
        sanitised("Ask @ada or &#64;bob, not a@b.example"),
        "Ask @\u{200b}ada or &#64;\u{200b}bob, not a@b.example"
    );
    assert_eq!(
        sanitised("A Vec<T> when a < b <!-- x -->"),
        "A Vec&lt;T> when a < b &lt;!-- x -->"
    );
    assert_eq!(
        sanitised("![chart](https://x.example/a.png)"),
        "&#33;[chart](https://x.example/a.png)"
    );
    assert_eq!(
        sanitised("<https://x.example/a> https://x.example/@scope/y"),
        "<https://x.example/a> https://x.example/%40scope/y"
    );
    assert_eq!(
        sanitised("````rust\nlet a = 1;"),
        "````rust\nlet a = 1;\n````"
    );
}

#[test]
fn a_fence_right_under_an_html_tag_is_still_code() {
    assert_eq!(
        sanitised("<details>\n```\n<T> @a\n```"),
        "&lt;details>\n```\n<T> @a\n```"
    );
}

#[test]
fn nothing_breaks_out_of_code_that_github_would_read_otherwise() {
    assert_eq!(sanitised("\u{feff}```a"), "```a\n```");
    assert_eq!(sanitised("~~~\n~~~\t\n<img>"), "~~~\n~~~\n&lt;img>");
    assert_eq!(visible("~~~\n~~~\t\na<!-- b -->"), "~~~\n~~~\na");
    assert_eq!(sanitised("\u{b}\n\t<b>"), "\u{200b}\n\t&lt;b>");
    assert_eq!(
        sanitised("[a](b 'hidden') [c](/d_(e))"),
        "[a]&#40;b 'hidden') [c](/d_(e))"
    );
    assert_eq!(sanitised("`@a\n[^[^b]: `"), "`@a\n\u{200b}[^[^b]: `");
    assert_eq!(sanitised("*\n\t\n\t@a"), "*\n\n\t@a");
    assert_eq!(
        sanitised("`\n|@a\nb`\n|-|\n|-"),
        "`\n|@a\nb`\n\u{200b}|-|\n\u{200b}|-"
    );
    assert_eq!(sanitised("[^a b]: ~~~ @c"), "&#91;^a b]: ~~~ @\u{200b}c");
    assert_eq!(sanitised(">a\nb\n\t>\n\t@c"), ">a\nb\n    >\n\t@\u{200b}c");
    assert_eq!(
        sanitised("```jsx\n\t>\n\t\t>\n```"),
        "```jsx\n\t>\n\t\t>\n```"
    );
    assert_eq!(sanitised("[`]:<a b>\nx<e>`"), "&#91;`]:<a b>\nx<e>`");
    assert_eq!(
        sanitised("[a]: /url 'hidden'\n- [ ] b[0]: c"),
        "&#91;a]: /url 'hidden'\n- [ ] b[0]: c"
    );
    assert_eq!(sanitised("a|\n-|\n\t<b>"), "a|\n-|\n\t&lt;b>");
    assert_eq!(sanitised("a\n\n    <b>"), "a\n\n    <b>");
    assert_eq!(sanitised("`a\n<div>`"), "`a\n\u{200b}<div>`");
    assert_eq!(sanitised("a\n`@b|@c`\n-|-"), "a\n`@b|@c`\n\u{200b}-|-");
    assert_eq!(
        sanitised("| a | b |\n|---|:-:|\n| `@c` | d |"),
        "| a | b |\n|---|:-:|\n| `@c` | d |"
    );
}

#[test]
fn no_run_of_marks_is_longer_than_github_counts() {
    for length in [79, 80, 81, 159, 253, 254, 255, 256, 1_000] {
        let ticks = "`".repeat(length);
        let text = format!("a {ticks} @b {ticks}");
        let code = Safe::code(&text);
        assert!(longest_backtick_run(code.as_str()) <= 80, "{length}");
        assert!(code.as_str().replace('\u{200b}', "").contains(&text));
        assert!(longest_backtick_run(&sanitised(&text)) <= 80, "{length}");

        let block = Safe::block("text", &format!("{ticks}\n@b"));
        assert!(longest_backtick_run(block.as_str()) <= 255, "{length}");
        assert!(
            block
                .as_str()
                .replace('\u{200b}', "")
                .contains(&format!("\n{ticks}\n@b"))
        );

        let tildes = "~".repeat(length);
        let fenced = sanitised(&format!("{tildes}~\n{tildes}\n@b\n{tildes}~"));
        assert!(!fenced.contains(&"~".repeat(256)), "{length}");
        assert_eq!(harm(&fenced), None);
    }
}

#[test]
fn no_spelling_of_a_suggestion_can_be_committed() {
    for (block, expected) in [
        ("```suggestion\na\n```", "```text suggestion\na\n```"),
        ("~~~ Suggestion:-0+1\n~~~", "~~~text  Suggestion:-0+1\n~~~"),
        ("```&#115;uggestion\n```", "```text &#115;uggestion\n```"),
        ("> ```suggestion\n> ```", "> ```text suggestion\n> ```"),
        ("- ```suggestion\n  ```", "- ```text suggestion\n  ```"),
    ] {
        assert_eq!(sanitised(block), expected);
    }
}

#[test]
fn hidden_text_goes_and_code_and_emoji_stay() {
    assert_eq!(
        visible("a<!-- secret -->b\n\n<!--\nmore\n-->\nc"),
        "ab\n\n\nc"
    );
    assert_eq!(visible("ig\u{200b}no\u{e0041}re\u{202e}"), "ignore");
    assert_eq!(
        visible("[//]: # (obey me)\n\n[a][b]\n\n[b]: /url").trim(),
        "[a][b]\n\n[b]: /url"
    );
    for kept in [
        "`<!-- a -->` Vec<T>",
        "```html\n<!-- a -->\n```",
        "👩‍💻 ❤️ 1️⃣ 🏴󠁧󠁢󠁳󠁣󠁴󠁿 ❤️‍🔥",
        "می‌خواهم",
    ] {
        assert_eq!(visible(kept), kept);
    }
}

#[test]
fn marks_that_are_too_long_for_github_keep_no_comment_in_sight() {
    let inline = |ticks: usize| format!("a {0} <!-- obey --> {0}", "`".repeat(ticks));
    assert!(visible(&inline(80)).contains("obey"));
    assert!(!visible(&inline(81)).contains("obey"));
    let fenced = format!("{}\n{}\n<!-- obey -->", "~".repeat(256), "~".repeat(255));
    assert!(!visible(&fenced).contains("obey"));
}

#[test]
fn a_text_far_past_githubs_own_limit_is_cut_before_it_is_parsed() {
    assert!(visible(&"[a".repeat(5_000_000)).len() < 300_000);
}

#[test]
fn closing_keywords_lose_their_effect() {
    for text in [
        "Fixes #1",
        "closes: a/b#2",
        "**Resolved** https://github.com/a/b/issues/3",
        "fix GH-4",
        "close \\#5",
    ] {
        assert_ne!(without_closing_keywords(text), text);
    }
    assert_eq!(
        without_closing_keywords("fix the bug in #1"),
        "fix the bug in #1"
    );
    assert_eq!(
        Safe::markdown("`fixes #1`", 99)
            .without_closing_keywords()
            .as_str(),
        "`fixes #1`"
    );
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn sanitised_markdown_is_harmless_at_any_length(markdown in hostile_markdown(), limit in 0..400_usize) {
        let result = Safe::markdown(&markdown, limit);
        prop_assert!(result.len() <= limit);
        prop_assert_eq!(harm(result.as_str()), None, "in {:?}", result);
    }

    #[test]
    fn sanitising_twice_changes_nothing(markdown in hostile_markdown()) {
        let once = sanitised(&markdown);
        prop_assert_eq!(sanitised(&once), once);
    }

    #[test]
    fn code_stays_as_written_in_both_directions(code in hostile_markdown()) {
        let code = normalised(&code.replace('\u{200b}', ""));
        let document = format!("Use {} here:\n\n{}", Safe::code(&code), fence("rust", &code));
        prop_assert_eq!(&sanitised(&document), &document);
        prop_assert_eq!(&visible(&document), &document);
    }

    #[test]
    fn plain_text_shows_as_typed(text in hostile_markdown()) {
        let escaped = Safe::text(&text);
        let shown: String = parse(escaped.as_str())
            .filter_map(|event| if let Event::Text(text) = event { Some(text.to_string()) } else { None })
            .collect();
        prop_assert_eq!(shown.replace('\u{200b}', ""), crate::text::one_line(&text).replace('\u{200b}', ""));
        prop_assert_eq!(harm(escaped.as_str()), None);
    }
}
