//! Which events call the agent, and what they ask for. Nothing here makes a request.

use anyhow::Result;

use super::{Event, Issue, Timestamp, User, sticky};
use crate::config::{Settings, State, same_name};
use crate::error::invalid;
use crate::text::continues_word;
use crate::{env, markdown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Take the current state's turn.
    Plain,
    Ask,
    Clarify,
    Code,
    Retry,
    Dispatch,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Comment {
        id: u64,
    },
    Label(String),
    /// One of Cody's trigger labels, which is removed once it is handled.
    Button(String),
    /// A `workflow_dispatch`, or `--issue`, which has no run id.
    Manual {
        run_id: Option<u64>,
    },
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub number: u64,
    pub cause: Cause,
    pub command: Command,
    /// The comment that called the agent, as it was written.
    pub request: Option<String>,
    /// Absent for `--issue`, where the token's owner acts.
    pub actor: Option<User>,
    /// When the actor acted. A manual run has no time.
    pub at: Option<Timestamp>,
    /// The issue as the actor saw it.
    pub seen: Option<Issue>,
    pub state: Option<State>,
    pub provider: Option<String>,
}

/// A trigger, or the reason why the event is none.
pub type Reading = Result<Trigger, String>;

impl Trigger {
    pub fn manual(number: u64) -> Self {
        let cause = Cause::Manual { run_id: None };
        Self {
            number,
            cause,
            command: Command::Plain,
            request: None,
            actor: None,
            at: None,
            seen: None,
            state: None,
            provider: None,
        }
    }

    pub fn read(event: &Event, settings: &Settings) -> Result<Reading> {
        let reading = match (event.name.as_str(), event.action.as_str(), &event.issue) {
            ("issue_comment", "created", Some(issue)) => from_comment(event, issue, settings),
            ("issues" | "pull_request" | "pull_request_target", "labeled", Some(issue)) => {
                from_label(event, issue, settings)
            }
            ("workflow_dispatch", ..) => Ok(from_inputs(event)?),
            (name, "", _) => Err(format!("the event `{name}` is not a trigger")),
            (name, action, _) => Err(format!("the event `{name}` ({action}) is not a trigger")),
        };
        let sender = &event.sender;
        let bare = |login: &'_ str| login.trim_end_matches("[bot]").to_owned();
        let allowed = settings
            .agent
            .allowed_bots
            .iter()
            .any(|bot| same_name(&bare(bot), &bare(&sender.login)));
        Ok(
            reading.and_then(|trigger| match sender.is_bot() && !allowed {
                true => Err(format!("the bot {} is not in allowed_bots", sender.login)),
                false => Ok(Trigger {
                    actor: Some(sender.clone()),
                    ..trigger
                }),
            }),
        )
    }

    /// The label whose adding this is.
    pub fn label(&self) -> Option<&str> {
        if let Cause::Label(name) | Cause::Button(name) = &self.cause {
            Some(name)
        } else {
            None
        }
    }

    /// Whether the actor acted on another page, such as the issue's pull request, and so did not see the issue.
    pub fn is_from_elsewhere(&self) -> bool {
        self.seen.is_none() && self.at.is_some()
    }

    pub fn is_by(&self, login: &str) -> bool {
        self.actor.as_ref().is_some_and(|actor| actor.is(login))
    }

    pub fn is_by_bot(&self) -> bool {
        self.actor.as_ref().is_some_and(User::is_bot)
    }

    /// Names this one act, the same on every re-run. A label is told from a later use of it by its time.
    pub fn key(&self) -> Option<String> {
        match &self.cause {
            Cause::Comment { id } => Some(format!("comment-{id}")),
            Cause::Manual { run_id } => run_id.map(|id| format!("run-{id}")),
            Cause::Label(name) | Cause::Button(name) => Some(format!(
                "label-{}",
                crate::text::fingerprint(&format!("{} {:?}", name.to_lowercase(), self.at))
            )),
        }
    }
}

fn from_comment(event: &Event, issue: &Issue, settings: &Settings) -> Reading {
    let comment = event.comment.as_ref().ok_or("the event has no comment")?;
    if sticky::is_marked(&comment.body, &settings.markers()) {
        return Err("the comment carries skflow's marker".into());
    }
    let command = find_command(&comment.body, &settings.agent.trigger_phrases)
        .ok_or("the comment has no trigger phrase")?;
    let (cause, request) = (
        Cause::Comment { id: comment.id },
        Some(comment.body.clone()),
    );
    Ok(Trigger {
        cause,
        command,
        request,
        at: comment.created_at,
        seen: Some(issue.clone()),
        ..Trigger::manual(issue.number)
    })
}

fn from_label(event: &Event, issue: &Issue, settings: &Settings) -> Reading {
    let label = event.label.clone().ok_or("the event has no label")?;
    let is = |name: &str| same_name(name, &label);
    let (agent, cody) = (&settings.agent, &settings.cody);
    let buttons = &cody.labels.triggers;
    let commands = [
        (&buttons.ask, Command::Ask),
        (&buttons.clarify, Command::Clarify),
        (&buttons.code, Command::Code),
    ];
    let named = commands
        .into_iter()
        .find(|(name, _)| is(name))
        .map(|(_, command)| command);
    let command = named.unwrap_or(if cody.retry_labels().into_iter().any(is) {
        Command::Retry
    } else {
        Command::Plain
    });
    let states = State::ALL.map(|state| agent.state_labels.of(state));
    let others = [&agent.labels.agent_on, &cody.labels.enabled]
        .into_iter()
        .chain(&agent.provider_labels);
    let cause = if cody.buttons().into_iter().any(is) {
        Cause::Button(label)
    } else if others.map(String::as_str).chain(states).any(is) {
        Cause::Label(label)
    } else {
        return Err(format!("the label `{label}` is not a trigger"));
    };
    Ok(Trigger {
        cause,
        command,
        at: issue.updated_at,
        seen: Some(issue.clone()),
        ..Trigger::manual(issue.number)
    })
}

fn from_inputs(event: &Event) -> Result<Trigger> {
    let input = |name: &str| {
        event
            .inputs
            .get(name)
            .filter(|value| !value.eq_ignore_ascii_case("auto"))
    };
    let number =
        input("target_number").and_then(|number| number.trim_start_matches('#').parse().ok());
    let number = number.ok_or_else(|| {
        invalid!("the input target_number must be the number of an issue or a pull request")
    })?;
    Ok(Trigger {
        cause: Cause::Manual {
            run_id: env::var("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
        },
        state: input("force_state")
            .map(|name| name.parse())
            .transpose()
            .map_err(|fault| invalid!("force_state: {fault}"))?,
        provider: input("force_provider").cloned(),
        ..Trigger::manual(number)
    })
}

/// The first command that follows a phrase in the comment's prose; `Plain` if a phrase stands there without one.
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
    calls
        .into_iter()
        .min_by_key(|(at, command)| (*command == Command::Plain, *at))
        .map(|(_, command)| command)
}

fn starts_word(before: &str, phrase: &str) -> bool {
    let in_path = phrase.starts_with('/')
        && before.ends_with(|c: char| c.is_alphanumeric() || ".~=}$*".contains(c));
    !in_path && !before.ends_with(|c| continues_word(c) || "/\\-@+".contains(c))
}

fn ends_word(after: &str) -> bool {
    let in_name = after
        .strip_prefix(['-', '.', '@'])
        .is_some_and(|rest| rest.starts_with(continues_word));
    !in_name && !after.starts_with(|c| continues_word(c) || c == '/')
}

fn command_after(after_phrase: &str) -> Command {
    let is_blank = |c: char| c.is_whitespace() && c != '\n';
    let Some(line) = after_phrase
        .strip_prefix(is_blank)
        .map(|line| line.trim_start_matches(is_blank))
    else {
        return Command::Plain;
    };
    let (word, rest) = line.split_at(line.find(|c| !continues_word(c)).unwrap_or(line.len()));
    let stands_alone = rest
        .trim_start_matches(is_blank)
        .chars()
        .next()
        .is_none_or(|c| matches!(c, '\n' | ':' | '：'));
    match word {
        "ask" if ends_word(rest) => Command::Ask,
        "clarify" if stands_alone => Command::Clarify,
        "code" if stands_alone => Command::Code,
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
            ("/agent dispatch", Dispatch),
        ];
        for (comment, expected) in cases {
            assert_eq!(command(comment), Some(expected), "{comment}");
        }
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn code_and_quotes_never_trigger(before in hostile_markdown(), after in hostile_markdown()) {
            let text = format!("{before}\n\n/agent code\n\n{after}").replace('\r', "\n");
            let quote: Vec<String> = text.lines().map(|line| format!("> {line}")).collect();
            prop_assert_eq!(command(&markdown::fence("", &text)), None);
            prop_assert_eq!(command(&quote.join("\n")), None);
            prop_assert_eq!(command(&format!("/agent retry\n\n{text}")), Some(Retry));
        }
    }
}
