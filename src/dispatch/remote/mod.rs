//! The driver for GitHub Actions: a ticket holds the order, and each step is an issue in its own repository.
//!
//! Every run works from the API alone and can be repeated, so a lost, doubled or forged event does no harm.

mod block;
mod downstream;
mod progress;
mod record;
mod wording;

use std::cell::{Cell, OnceCell};

use anyhow::{Context, Result, anyhow};

use downstream::Downstream;
pub use downstream::{Rules, TOKEN_VARIABLE};
use progress::Progress;
use record::{Notice, OrderRecord};

use super::order::waves;
use crate::config::Source;
use crate::error::{Invalid, invalid};
use crate::github::runner::Outcome;
use crate::github::sticky::{self, Body};
use crate::github::trigger::Trigger;
use crate::github::{
    ApiError, Comment, GitHub, Issue, IssueRef, Labels, OwnLogins, RepoName, segment,
};
use crate::graph::{Status, mermaid};
use crate::markdown::Safe;
use crate::{secrets, text};

/// Marks a ticket whose order is open. It lies outside `agent:`, whose labels a model may remove.
pub const OPEN_LABEL: &str = "skflow:dispatching";

/// One run in the repository of the tickets.
pub struct Engine<'a> {
    github: &'a GitHub,
    repo: &'a RepoName,
    /// Most runs open nothing, and then never fetch the configuration.
    load_rules: &'a dyn Fn() -> Result<Rules>,
    rules: OnceCell<Rules>,
    issues_opened: Cell<usize>,
}

/// A ticket as this run found it.
struct Ticket {
    issue: IssueRef,
    labels: Labels,
    own: OwnLogins,
    comments: Vec<Comment>,
}

/// What became of one ticket.
struct Update {
    comment_url: String,
    visible: Safe,
    mermaid: String,
    progress: String,
    needs_human: bool,
    troubles: Vec<anyhow::Error>,
}

impl<'a> Engine<'a> {
    pub fn new(
        github: &'a GitHub,
        repo: &'a RepoName,
        load_rules: &'a dyn Fn() -> Result<Rules>,
    ) -> Self {
        Self {
            github,
            repo,
            load_rules,
            rules: OnceCell::new(),
            issues_opened: Cell::new(0),
        }
    }

    /// Carries out an admitted `/agent dispatch`, if there is one, and brings every open order up to date.
    pub async fn run(&self, command: Option<&Trigger>) -> Result<Outcome> {
        let mut updates = Vec::new();
        if let Some(trigger) = command {
            updates.push((trigger.number, self.dispatch(trigger).await.map(Some)));
        }
        let route = format!(
            "/repos/{}/issues?state=open&labels={}",
            self.repo,
            segment(OPEN_LABEL)
        );
        let is_offline = command.is_some() && !self.github.has_token();
        let open: Vec<Issue> = if is_offline {
            Vec::new()
        } else {
            self.github.list(&route).await?
        };
        for issue in open
            .into_iter()
            .rev()
            .filter(|issue| command.is_none_or(|it| it.number != issue.number))
        {
            updates.push((issue.number, self.follow(issue).await));
        }
        Ok(conclude(updates))
    }

    async fn dispatch(&self, trigger: &Trigger) -> Result<Update> {
        let issue = self.repo.issue(trigger.number);
        let now = match &trigger.issue {
            Some(seen) if !self.github.has_token() => seen.clone(),
            _ => self.github.issue(&issue).await?,
        };
        let (mut ticket, downstream) = self.read(&now).await?;
        let found = sticky::find::<OrderRecord>(&ticket.comments, &ticket.own)?;
        let (existing, on_record) = found.map(|it| (it.comment, it.record)).unzip();
        let mut comment = existing.cloned();
        let order = match on_record.filter(|order| !order.steps.is_empty()) {
            Some(order) => order,
            None => {
                let by = trigger.login().unwrap_or(&ticket.own.token).as_str();
                let id = trigger.id().map(String::from);
                let blank = OrderRecord::new(id.unwrap_or_default(), by.to_owned());
                let frozen = self
                    .freeze(
                        &trigger.issue.as_ref().unwrap_or(&now).body,
                        blank.clone(),
                        &downstream,
                    )
                    .await;
                let (body, order) = match frozen {
                    Ok(order) => (wording::order_comment(&order, &[])?, Ok(order)),
                    Err(error) => (
                        Body::new(None, &blank, &wording::refusal(by, &error))?,
                        Err(error),
                    ),
                };
                comment = Some(
                    self.github
                        .put_comment(&issue, &ticket.own, existing, &body)
                        .await?,
                );
                order?
            }
        };
        // From here on, any later run finishes what this one cannot.
        let mut labels = ticket.labels.change();
        labels.set(
            OPEN_LABEL,
            ticket.labels.has(OPEN_LABEL) || !order.is_finished(),
        );
        self.github.change_labels(&issue, &labels).await?;
        ticket.labels = labels.after().clone();
        self.advance(&ticket, comment.as_ref(), order, downstream)
            .await
    }

    /// The order in a ticket's text, once nothing stands in its way.
    async fn freeze(
        &self,
        text: &str,
        blank: OrderRecord,
        downstream: &Result<Downstream<'_>>,
    ) -> Result<OrderRecord> {
        let (goal, steps) = block::read(text)?;
        let order = OrderRecord {
            goal,
            steps,
            ..blank
        };
        wording::check_fit(&order)?;
        let repos = order.repos()?;
        self.rules()?.check_listed(&repos)?;
        downstream
            .as_ref()
            .map_err(|error| invalid!("{error:#}"))?
            .check_reach(&repos)
            .await?;
        Ok(order)
    }

    /// Nothing, for an issue that has the label but no order by skflow.
    async fn follow(&self, issue: Issue) -> Result<Option<Update>> {
        let (ticket, downstream) = self.read(&issue).await?;
        match sticky::find::<OrderRecord>(&ticket.comments, &ticket.own)? {
            Some(found) if !found.record.steps.is_empty() => self
                .advance(&ticket, Some(found.comment), found.record, downstream)
                .await
                .map(Some),
            _ => {
                tracing::warn!("{} has the label {OPEN_LABEL} but no order", ticket.issue);
                Ok(None)
            }
        }
    }

    /// A dispatch token that does not work is something to say on the ticket, so it does not fail the reading.
    async fn read(&self, now: &Issue) -> Result<(Ticket, Result<Downstream<'_>>)> {
        let issue = self.repo.issue(now.number);
        let own = async {
            match self.github.has_token() {
                true => tokio::try_join!(self.github.own_logins(), self.github.comments(&issue)),
                false => Ok((OwnLogins::of_the_job(), Vec::new())),
            }
        };
        let (own, downstream) = tokio::join!(own, Downstream::connect(self));
        let (own, comments) = own?;
        Ok((
            Ticket {
                issue,
                labels: now.labels.clone(),
                own,
                comments,
            },
            downstream,
        ))
    }

    async fn advance(
        &self,
        ticket: &Ticket,
        comment: Option<&Comment>,
        order: OrderRecord,
        downstream: Result<Downstream<'_>>,
    ) -> Result<Update> {
        let mut progress = Progress::new(order)?;
        let troubles = match downstream {
            Ok(downstream) => downstream.advance(&ticket.issue, &mut progress).await,
            Err(error) => vec![error],
        };
        self.publish(ticket, comment, &progress.into_record(), troubles)
            .await
    }

    async fn publish(
        &self,
        ticket: &Ticket,
        comment: Option<&Comment>,
        order: &OrderRecord,
        troubles: Vec<anyhow::Error>,
    ) -> Result<Update> {
        let lasting: Vec<String> = troubles
            .iter()
            .filter(|it| needs_a_person(it))
            .map(|it| format!("{it:#}"))
            .collect();
        let is_over = order.is_finished() && troubles.is_empty();
        let body = wording::order_comment(order, &lasting)?;
        let notices = sticky::all::<Notice>(&ticket.comments, &ticket.own);
        let told: Vec<Notice> = notices
            .map(|notice| Ok(notice?.record))
            .collect::<Result<_>>()?;
        let notice = wording::notice(order, &lasting, is_over, &told)?;
        let put = |existing, body| {
            self.github
                .put_comment(&ticket.issue, &ticket.own, existing, body)
        };
        let tell = async {
            if let Some(notice) = &notice {
                put(None, notice).await.map(drop)
            } else {
                Ok(())
            }
        };
        let (posted, told) = tokio::join!(put(comment, &body), tell);
        let posted = told.and(posted)?;
        // The label goes last: while it is on, a later run makes up for whatever this one left out.
        self.github
            .change_labels(
                &ticket.issue,
                ticket.labels.change().set(OPEN_LABEL, !is_over),
            )
            .await?;
        Ok(Update {
            comment_url: posted.html_url,
            visible: wording::overview(order, &lasting, sticky::BODY_LIMIT),
            mermaid: mermaid::draw(&waves(&order.steps), false),
            progress: wording::tally(order),
            needs_human: order.count(Status::Failed) > 0 || !lasting.is_empty(),
            troubles,
        })
    }

    fn rules(&self) -> Result<&Rules> {
        match self.rules.get() {
            Some(rules) => Ok(rules),
            None => (self.load_rules)().map(|rules| self.rules.get_or_init(|| rules)),
        }
    }
}

/// An outage or a rate limit passes by itself, and is not worth a mention.
fn needs_a_person(trouble: &anyhow::Error) -> bool {
    let is_refusal = |error: &ApiError| error.status < 429 && !error.message.contains("rate limit");
    trouble.is::<Invalid>() || trouble.downcast_ref().is_some_and(is_refusal)
}

fn conclude(results: Vec<(u64, Result<Option<Update>>)>) -> Outcome {
    let (mut updates, mut errors) = (Vec::new(), Vec::new());
    for (number, result) in results {
        let on_ticket = |error: anyhow::Error| error.context(format!("ticket #{number}"));
        match result {
            Ok(Some(mut update)) => {
                errors.extend(update.troubles.drain(..).map(on_ticket));
                updates.push((number, update));
            }
            Ok(None) => {}
            Err(error) => errors.push(on_ticket(error)),
        }
    }
    let progress: Vec<String> = updates
        .iter()
        .map(|(number, it)| format!("ticket #{number}: {}", it.progress))
        .collect();
    let mut outcome = match &errors[..] {
        [] if updates.is_empty() => return Outcome::skipped("no ticket has an open order"),
        [] => Outcome::done(progress.join("; ")),
        [error] => Outcome::failed(error),
        _ => Outcome::failed(&anyhow!(
            errors
                .iter()
                .map(|error| format!("{error:#}"))
                .collect::<Vec<_>>()
                .join("\n")
        )),
    };
    if let Some((_, first)) = updates.first() {
        outcome = outcome
            .output("comment_url", &first.comment_url)
            .output("mermaid", &first.mermaid);
    }
    let needs_human =
        errors.iter().any(needs_a_person) || updates.iter().any(|(_, update)| update.needs_human);
    updates.into_iter().fold(
        outcome.output("needs_human", needs_human),
        |outcome, (_, it)| outcome.summary(it.visible),
    )
}

/// Why `skflow agent` must leave `/agent dispatch` to the dispatch workflow, whose one queue keeps issues single.
pub fn belongs_to_other_workflow(files: &dyn Source, rules: &Rules) -> Result<Option<String>> {
    if secrets::from_env(TOKEN_VARIABLE).is_none() && !rules.config.repos.is_empty() {
        let setup = "`skflow init --dispatch` adds it";
        return Ok(Some(format!(
            "this job has no {TOKEN_VARIABLE}, so the dispatch workflow handles this ({setup})"
        )));
    }
    let names = files.file_names(".github/workflows")?;
    let workflows = names
        .iter()
        .filter(|name| name.ends_with(".yml") || name.ends_with(".yaml"));
    let paths: Vec<String> = workflows
        .map(|name| format!(".github/workflows/{name}"))
        .collect();
    let documents = files.documents(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    let runs_chain = |workflow: &str| {
        let code: Vec<&str> = workflow
            .lines()
            .filter_map(|line| line.split('#').next())
            .collect();
        let code = text::one_line(&code.join("\n").replace(['"', '\''], ""));
        code.contains("mode: chain") && code.contains("issue_comment")
    };
    let found = documents
        .context("cannot read the workflows")?
        .into_iter()
        .flatten()
        .find(|it| runs_chain(&it.text));
    Ok(found.map(|workflow| format!("the dispatch workflow, {}, handles this", workflow.name)))
}
