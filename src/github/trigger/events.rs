//! Reading an event as a trigger.

use anyhow::Result;

use super::{Cause, Trigger, meaning_of};
use crate::config::Settings;
use crate::env;
use crate::error::invalid;
use crate::github::{Command, Event, Issue, Login, find_command, runner, sticky};

pub enum Reading {
    Trigger(Box<Trigger>),
    /// With the reason.
    Skip(String),
}

fn found(trigger: Trigger) -> Reading {
    Reading::Trigger(Box::new(trigger))
}

fn skip(reason: impl Into<String>) -> Reading {
    Reading::Skip(reason.into())
}

impl Trigger {
    pub fn read(event: &Event, settings: &Settings) -> Result<Reading> {
        let reading = match (event.name.as_str(), event.action.as_str(), &event.issue) {
            ("issue_comment", "created", Some(issue)) => from_comment(event, issue, settings),
            ("issues" | "pull_request" | "pull_request_target", "labeled", Some(issue)) => {
                from_label(event, issue, settings)
            }
            ("pull_request", "opened" | "ready_for_review" | "synchronize", Some(issue)) => {
                from_change(event, issue)
            }
            ("pull_request_review", "submitted", Some(issue)) => from_review(event, issue),
            ("workflow_run", "completed", _) => from_checks(event, settings),
            ("workflow_dispatch", ..) => found(from_inputs(event)?),
            (name, "", _) => skip(format!("the event `{name}` is not a trigger")),
            (name, action, _) => skip(format!("the event `{name}` ({action}) is not a trigger")),
        };
        let Reading::Trigger(mut trigger) = reading else {
            return Ok(reading);
        };
        trigger.run_url = runner::run_url();
        // The sender of checks is whoever pushed, which is usually skflow. What may be done about
        // them rests on a stored approval.
        if !trigger.is_checks() {
            let sender = &event.sender;
            if sender.is_bot() && !is_allowed_bot(&sender.login, settings) {
                return Ok(skip(format!(
                    "the bot {} is not in allowed_bots",
                    sender.login
                )));
            }
            trigger.actor = Some(sender.clone());
        }
        Ok(Reading::Trigger(trigger))
    }
}

fn is_allowed_bot(login: &Login, settings: &Settings) -> bool {
    let bot = Login::of_bot(login.as_str());
    let allowed = &settings.agent.allowed_bots;
    allowed.iter().any(|name| Login::of_bot(name) == bot)
}

fn from_comment(event: &Event, issue: &Issue, settings: &Settings) -> Reading {
    let Some(comment) = &event.comment else {
        return skip("the event has no comment");
    };
    if sticky::is_marked(&comment.body, &settings.markers()) {
        return skip("the comment carries skflow's marker");
    }
    let may_be_answer =
        settings.agent.conversation.resume && !issue.is_pull_request() && !event.sender.is_bot();
    let (command, words) = match find_command(&comment.body, &settings.agent.trigger_phrases) {
        Some(command) => (command, Some(comment.body.clone())),
        None if may_be_answer => (Command::Answer, None),
        None => return skip("the comment has no trigger phrase"),
    };
    found(Trigger {
        command,
        words,
        at: comment.created_at,
        issue: Some(issue.clone()),
        ..Trigger::new(issue.number, Cause::Comment { id: comment.id })
    })
}

fn from_label(event: &Event, issue: &Issue, settings: &Settings) -> Reading {
    let Some(label) = &event.label else {
        return skip("the event has no label");
    };
    let Some((cause, command)) = meaning_of(label, settings) else {
        return skip(format!("the label `{label}` is not a trigger"));
    };
    found(Trigger {
        command,
        at: issue.updated_at,
        issue: Some(issue.clone()),
        ..Trigger::new(issue.number, cause)
    })
}

fn from_review(event: &Event, issue: &Issue) -> Reading {
    let (Some(review), Some(pull)) = (&event.review, &event.pull_request) else {
        return skip("the event has no review");
    };
    if pull.is_from_fork() {
        return skip("a review of a fork's pull request comes without secrets; comment instead");
    }
    found(Trigger {
        at: review.submitted_at,
        issue: Some(issue.clone()),
        branch: Some(pull.head.name.clone()),
        ..Trigger::new(issue.number, Cause::Review { id: review.id })
    })
}

fn from_change(event: &Event, issue: &Issue) -> Reading {
    let Some(pull) = &event.pull_request else {
        return skip("the event has no pull request");
    };
    if pull.is_from_fork() {
        return skip("a fork's pull request comes without secrets; comment instead");
    }
    if pull.draft {
        return skip("the pull request is a draft");
    }
    if event.sender.is_bot() {
        return skip("a bot starts no automatic review");
    }
    found(Trigger {
        command: Command::Review,
        at: issue.updated_at,
        issue: Some(issue.clone()),
        branch: Some(pull.head.name.clone()),
        ..Trigger::new(issue.number, Cause::PullChanged)
    })
}

fn from_checks(event: &Event, settings: &Settings) -> Reading {
    let Some(run) = &event.workflow_run else {
        return skip("the event has no workflow run");
    };
    let here = event.repository.id;
    let is_from_here = run.head_repository.as_ref().is_some_and(|it| it.id == here);
    let branch = run.head_branch.as_deref().unwrap_or_default();
    // The event's list of pull requests may be empty, so the issue's branch will tell.
    let issue = match issue_of_branch(branch, settings) {
        Some(issue) if is_from_here => issue,
        _ => return skip("the run was not on a branch of skflow's"),
    };
    let cause = Cause::Checks {
        run: run.id,
        attempt: run.run_attempt.unwrap_or(1),
        head: run.head_sha.clone(),
    };
    found(Trigger::new(issue, cause))
}

/// The issue that skflow would give a branch of this name.
pub fn issue_of_branch(branch: &str, settings: &Settings) -> Option<u64> {
    let prefix = &settings.cody.pull_request.branch_prefix;
    branch.strip_prefix(prefix)?.parse().ok()
}

fn from_inputs(event: &Event) -> Result<Trigger> {
    let input = |name: &str| {
        let value = event.inputs.get(name);
        value.filter(|value| !value.eq_ignore_ascii_case("auto"))
    };
    let number = input("target_number").map(|number| number.trim_start_matches('#').parse());
    let Some(Ok(number)) = number else {
        return Err(invalid!(
            "the input target_number must be the number of an issue or a pull request"
        ));
    };
    let state = match input("force_state") {
        Some(name) => Some(
            name.parse()
                .map_err(|fault| invalid!("force_state: {fault}"))?,
        ),
        None => None,
    };
    let id = env::var("GITHUB_RUN_ID").and_then(|id| id.parse().ok());
    Ok(Trigger {
        state,
        provider: input("force_provider").cloned(),
        ..Trigger::new(number, Cause::ManualRun { id })
    })
}
