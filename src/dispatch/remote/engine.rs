//! One run over the tickets: freezing an order, following it, and saying so on its ticket.

use anyhow::{Error, Result};

use super::block::{self, Block};
use super::downstream::{Downstream, distinct};
use super::errors::{check_all, needs_a_person};
use super::home::Home;
use super::outcome::{Update, conclude};
use super::progress::Progress;
use super::record::{Notice, OrderRecord};
use super::wording::{self, News};
use crate::dispatch::order::waves;
use crate::error::invalid;
use crate::github::runner::Outcome;
use crate::github::sticky::{self, Body};
use crate::github::trigger::Trigger;
use crate::github::{Comment, Issue, IssueRef, Labels, OwnLogins, segment};
use crate::graph::{Anchors, Status, mermaid};

/// Marks a ticket whose order is open. It lies outside `agent:`, whose labels a model may remove.
const OPEN_LABEL: &str = "skflow:dispatching";

/// Carries out an admitted `/agent dispatch`, if there is one, and brings every open order up to
/// date.
pub async fn run(home: &Home<'_>, command: Option<&Trigger>) -> Result<Outcome> {
    let mut results = Vec::new();
    if let Some(trigger) = command {
        results.push((trigger.number, dispatch(home, trigger).await));
        // A dry run without a token cannot look for other tickets.
        if !home.github.has_token() {
            return Ok(conclude(results));
        }
    }
    let route = format!(
        "/repos/{}/issues?state=open&labels={}",
        home.repo,
        segment(OPEN_LABEL)
    );
    let open: Vec<Issue> = home.github.list(&route).await?;
    // GitHub lists the newest first, and the oldest should go first.
    for issue in open.iter().rev() {
        if command.is_some_and(|trigger| trigger.number == issue.number) {
            continue;
        }
        match follow(home, issue).await {
            Ok(Some(update)) => results.push((issue.number, Ok(update))),
            Ok(None) => {}
            Err(error) => results.push((issue.number, Err(error))),
        }
    }
    Ok(conclude(results))
}

/// Only the command's own ticket, for a job that shares no queue with those of other tickets.
pub async fn run_for_one_ticket(home: &Home<'_>, command: &Trigger) -> Outcome {
    conclude(vec![(command.number, dispatch(home, command).await)])
}

/// Freezes the ticket's order unless it has one, and moves that order on.
async fn dispatch(home: &Home<'_>, trigger: &Trigger) -> Result<Update> {
    let now = match &trigger.issue {
        Some(in_event) if !home.github.has_token() => in_event.clone(),
        _ => home.github.issue(&home.repo.issue(trigger.number)).await?,
    };
    let mut ticket = Ticket::read(home, &now).await?;
    let trigger_id = trigger.id().map(String::from).unwrap_or_default();
    let (comment, order) = match sticky::find::<OrderRecord>(&ticket.comments, &ticket.own)? {
        Some(found) if !found.record.is_refusal() => (found.comment.clone(), found.record),
        none_or_refusal => {
            let by = trigger.login().unwrap_or(&ticket.own.token).to_string();
            let blank = OrderRecord::new(trigger_id.clone(), by);
            // The event has the text that the maintainer saw. An edit since then is not approved.
            let approved = trigger.issue.as_ref().unwrap_or(&now);
            let refusal = none_or_refusal.map(|found| found.comment);
            ticket.freeze(&approved.body, blank, refusal).await?
        }
    };
    // The label goes on before any issue is opened: with it, a later run finishes what this one
    // cannot.
    if !order.is_finished() {
        ticket.labels = ticket.set_open_label(true).await?;
    }
    // Whoever gives the command again after editing the ticket may well expect the edit to run.
    let was_frozen_by_this_command = trigger.id().is_some() && order.trigger == trigger_id;
    let leaves_edit_out = !was_frozen_by_this_command && ticket.differs_from(&order);
    let mut update = ticket.advance(&comment, order).await?;
    if leaves_edit_out {
        let error = invalid!("{}", wording::EDIT_NOT_DISPATCHED);
        update.errors.push(error);
    }
    Ok(update)
}

/// Moves an open order on. Returns `None` for an issue that has the label but no order by skflow.
async fn follow(home: &Home<'_>, issue: &Issue) -> Result<Option<Update>> {
    let ticket = Ticket::read(home, issue).await?;
    match sticky::find::<OrderRecord>(&ticket.comments, &ticket.own)? {
        Some(found) if !found.record.is_refusal() => {
            Ok(Some(ticket.advance(found.comment, found.record).await?))
        }
        _ => {
            tracing::warn!("{} has the label {OPEN_LABEL} but no order", ticket.issue);
            Ok(None)
        }
    }
}

/// A ticket as this run found it.
struct Ticket<'a> {
    home: &'a Home<'a>,
    issue: IssueRef,
    body: &'a str,
    labels: Labels,
    own: OwnLogins,
    comments: Vec<Comment>,
    /// The error of a dispatch token that does not work is kept, to be reported on the ticket.
    downstream: Result<Downstream<'a>>,
}

impl<'a> Ticket<'a> {
    async fn read(home: &'a Home<'a>, now: &'a Issue) -> Result<Self> {
        let issue = home.repo.issue(now.number);
        let thread = async {
            if !home.github.has_token() {
                return Ok((OwnLogins::of_the_job(), Vec::new()));
            }
            tokio::try_join!(home.github.own_logins(), home.github.comments(&issue))
        };
        let (thread, downstream) = tokio::join!(thread, Downstream::connect(home));
        let (own, comments) = thread?;
        Ok(Self {
            home,
            issue,
            body: &now.body,
            labels: now.labels.clone(),
            own,
            comments,
            downstream,
        })
    }

    /// An error cannot be cloned, so this makes a new one that says the same.
    fn downstream(&self) -> Result<&Downstream<'a>> {
        match &self.downstream {
            Ok(downstream) => Ok(downstream),
            Err(error) if needs_a_person(error) => Err(invalid!("{error:#}")),
            Err(error) => Err(anyhow::anyhow!("{error:#}")),
        }
    }

    fn differs_from(&self, order: &OrderRecord) -> bool {
        match block::read(self.body) {
            Ok(block) => !order.asks_for(&block.goal, &block.steps),
            Err(_) => true,
        }
    }

    /// Returns the ticket's labels as they are afterwards.
    async fn set_open_label(&self, is_open: bool) -> Result<Labels> {
        let mut labels = self.labels.change();
        labels.set(OPEN_LABEL, is_open);
        self.home.github.change_labels(&self.issue, &labels).await?;
        Ok(labels.after().clone())
    }

    async fn put(&self, existing: Option<&Comment>, body: &Body) -> Result<Comment> {
        self.home
            .github
            .put_comment(&self.issue, &self.own, existing, body)
            .await
    }

    /// Posts the order in `text`, or else why it is refused, in place of an earlier refusal.
    async fn freeze(
        &self,
        text: &str,
        blank: OrderRecord,
        refusal: Option<&Comment>,
    ) -> Result<(Comment, OrderRecord)> {
        match self.checked_order(text, blank.clone()).await {
            Ok(order) => {
                let body = wording::order_comment(&order, &[])?;
                let comment = self.put(refusal, &body).await?;
                Ok((comment, order))
            }
            Err(error) => {
                let body = Body::new(None, &blank, &wording::refusal(&blank.by, &error))?;
                self.put(refusal, &body).await?;
                Err(error)
            }
        }
    }

    async fn checked_order(&self, text: &str, blank: OrderRecord) -> Result<OrderRecord> {
        let Block { goal, steps } = block::read(text)?;
        let order = OrderRecord {
            goal,
            steps,
            ..blank
        };
        wording::check_size(&order)?;
        let repos = distinct(&order.repos()?);
        let rules = self.home.rules().await?;
        check_all(repos.iter().map(|repo| rules.check_listed(repo)))?;
        self.downstream()?.check_reach(&repos).await?;
        Ok(order)
    }

    async fn advance(&self, comment: &Comment, order: OrderRecord) -> Result<Update> {
        let mut progress = Progress::new(order)?;
        let errors = match self.downstream() {
            Ok(downstream) => downstream.advance(&self.issue, &mut progress).await,
            Err(error) => vec![error],
        };
        self.publish(comment, &progress.into_record(), errors).await
    }

    /// Updates the order's comment, posts a notice if there is news, and sets the label.
    async fn publish(
        &self,
        comment: &Comment,
        order: &OrderRecord,
        errors: Vec<Error>,
    ) -> Result<Update> {
        let lasting_errors = errors.iter().filter(|error| needs_a_person(error));
        let news = News {
            blockers: lasting_errors.map(|error| format!("{error:#}")).collect(),
            was_edited: self.differs_from(order),
            is_over: order.is_finished() && errors.is_empty(),
        };
        let mut already_told = Vec::new();
        for notice in sticky::all::<Notice>(&self.comments, &self.own) {
            already_told.extend(notice?.record.told);
        }
        let body = wording::order_comment(order, &news.blockers)?;
        let notice = wording::notice(order, &news, &already_told)?;
        let notify = async {
            if let Some(notice) = &notice {
                self.put(None, notice).await?;
            }
            anyhow::Ok(())
        };
        let (posted, notified) = tokio::join!(self.put(Some(comment), &body), notify);
        notified?;
        let posted = posted?;
        // The label goes last: while it is on, a later run makes up for whatever this one left out.
        self.set_open_label(!news.is_over).await?;

        let has_failed_step = order.count(Status::Failed) > 0;
        Ok(Update {
            comment_url: posted.html_url,
            visible: wording::overview(order, &news.blockers, sticky::BODY_LIMIT),
            mermaid: mermaid::draw(&waves(&order.steps), Anchors::Hidden),
            progress: wording::tally(order),
            needs_human: has_failed_step || !news.blockers.is_empty() || news.was_edited,
            errors,
        })
    }
}
