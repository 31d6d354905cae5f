//! Finding the command in a comment.

use crate::markdown;
use crate::text::continues_word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Take the current state's turn.
    Plain,
    Ask,
    Clarify,
    Plan,
    Code,
    Review,
    Retry,
    Dispatch,
    /// A comment that is no command, and may answer the model's question.
    Answer,
}

/// The first command that follows one of the `phrases` in the comment's prose. A phrase that stands
/// there without one is `Plain`.
pub fn find_command(comment: &str, phrases: &[String]) -> Option<Command> {
    let prose = markdown::prose(comment).to_lowercase();
    let mut calls = Vec::new();
    for phrase in phrases {
        for (at, phrase) in prose.match_indices(&phrase.trim().to_lowercase()) {
            let after = &prose[at + phrase.len()..];
            if starts_word(&prose[..at], phrase) && ends_word(after) {
                calls.push((at, command_after(after)));
            }
        }
    }
    if calls.is_empty() {
        return None;
    }
    calls.sort_by_key(|(at, _)| *at);
    for (_, command) in calls {
        if command != Command::Plain {
            return Some(command);
        }
    }
    Some(Command::Plain)
}

/// Whether the comment says nothing besides a phrase and its command.
pub fn is_bare_command(comment: &str, phrases: &[String]) -> bool {
    let is_filler = |c: char| c.is_whitespace() || ".,:：!*_".contains(c);
    let text = markdown::visible(comment).to_lowercase();
    let text = text.trim_matches(is_filler);
    for phrase in phrases {
        if let Some(after) = text.strip_prefix(&phrase.trim().to_lowercase()) {
            let is_one_word = after.split_whitespace().count() == 1;
            let is_command = command_after(after) != Command::Plain;
            if after.is_empty() || (is_one_word && is_command && !after.contains([':', '：'])) {
                return true;
            }
        }
    }
    false
}

/// Not so in `docs/agent`, `./agent` or `x@agent`.
fn starts_word(before: &str, phrase: &str) -> bool {
    let is_in_path = phrase.starts_with('/')
        && before.ends_with(|c: char| c.is_alphanumeric() || ".~=}$*".contains(c));
    !is_in_path && !before.ends_with(|c| continues_word(c) || "/\\-@+".contains(c))
}

/// Not so in `@agent-smith`, `@agent.io` or `/agent/run`.
fn ends_word(after: &str) -> bool {
    let is_in_name = after
        .strip_prefix(['-', '.', '@'])
        .is_some_and(|rest| rest.starts_with(continues_word));
    !is_in_name && !after.starts_with(|c| continues_word(c) || c == '/')
}

fn command_after(after_phrase: &str) -> Command {
    let line = after_phrase.lines().next().unwrap_or_default();
    if !line.starts_with(char::is_whitespace) {
        return Command::Plain;
    }
    let line = line.trim();
    let (word, rest) = line.split_at(line.find(|c| !continues_word(c)).unwrap_or(line.len()));
    // "/agent code looks wrong" is a remark, and must not approve anything.
    let stands_alone = rest.is_empty() || rest.trim_start().starts_with([':', '：']);
    match word {
        "ask" if ends_word(rest) => Command::Ask,
        "clarify" if stands_alone => Command::Clarify,
        "plan" if stands_alone => Command::Plan,
        "code" if stands_alone => Command::Code,
        "review" if stands_alone => Command::Review,
        "retry" if stands_alone => Command::Retry,
        "dispatch" if stands_alone => Command::Dispatch,
        _ => Command::Plain,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Command::*;
    use super::*;
    use crate::config::Settings;
    use crate::testing::{hostile_markdown, seeded};

    fn command(comment: &str) -> Option<Command> {
        find_command(comment, &Settings::default().agent.trigger_phrases)
    }

    #[test]
    fn a_phrase_counts_as_a_whole_word_in_prose() {
        for comment in [
            "/agent",
            "please /AGENT.",
            "(@agent)",
            "cc:@agent",
            "**/agent**",
            "- @agent, look",
            "请@agent看看",
            "> a\n\n/agent",
        ] {
            assert_eq!(command(comment), Some(Plain), "{comment}");
        }
        let others = [
            "/agents",
            "docs/agent",
            "x@agent.io",
            "@agent-smith",
            "`/agent`",
            "```\n/agent\n```",
            "    /agent",
            "> /agent",
            "> a\n/agent",
            "<!-- /agent -->",
            "a <!-- /agent -->",
            "./agent",
            "/agent/run",
            "https://x.example/agent",
            "@agent_x",
            "<code>/agent</code>",
            "> a</code> /agent",
            "```\n``\0`\n/agent",
        ];
        for comment in others {
            assert_eq!(command(comment), None, "{comment}");
        }
    }

    #[test]
    fn a_command_ends_the_line_or_takes_a_colon() {
        let cases = [
            ("/agent code", Code),
            ("/agent CODE: handle null", Code),
            ("/agent code\r\nthanks", Code),
            ("/agent code : vite", Code),
            ("/agent code looks wrong", Plain),
            ("/agent code `x`", Plain),
            ("/agent\ncode", Plain),
            ("/agent coder", Plain),
            ("/agent ask why?", Ask),
            ("/agent asking", Plain),
            ("@agent hello\n/agent retry", Retry),
            ("/agent clarify", Clarify),
            ("/agent plan: without a cache", Plan),
            ("/agent plan looks fine", Plain),
            ("/agent review: the locking", Review),
            ("/agent review comments are addressed", Plain),
            ("/agent dispatch", Dispatch),
        ];
        for (comment, expected) in cases {
            assert_eq!(command(comment), Some(expected), "{comment}");
        }
    }

    #[test]
    fn a_bare_command_has_no_words() {
        let is_bare =
            |comment| is_bare_command(comment, &Settings::default().agent.trigger_phrases);
        for comment in [
            "/agent",
            " @Agent.\r\n",
            "**/agent code**",
            "/agent retry:",
            "/agent <!-- x -->",
        ] {
            assert!(is_bare(comment), "{comment}");
        }
        for comment in [
            "/agent fix",
            "/agent code:x",
            "/agent code\n```\nx\n```",
            "fix it /agent",
            "/agent 👍",
            "/agents",
            "",
        ] {
            assert!(!is_bare(comment), "{comment}");
        }
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn code_and_quotes_never_trigger(
            before in hostile_markdown(),
            after in hostile_markdown(),
        ) {
            let text = format!("{before}\n\n/agent code\n\n{after}").replace('\r', "\n");
            let quote: Vec<String> = text.lines().map(|line| format!("> {line}")).collect();
            prop_assert_eq!(command(&markdown::fence("", &text)), None);
            prop_assert_eq!(command(&quote.join("\n")), None);
            prop_assert_eq!(command(&format!("/agent retry\n\n{text}")), Some(Retry));
        }
    }
}
