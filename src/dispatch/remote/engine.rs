//! One run over the tickets: freezing an order, following it, and saying so on its ticket.

use anyhow::{Error, Result};

use super::block;
use super::downstream::{Downstream, distinct};
use super::home::Home;
use super::outcome::{Update, conclude};
use super::progress::Progress;
use super::record::{Notice, OrderRecord};
use super::trouble::needs_a_person;
use super::wording::{self, News};
use crate::dispatch::order::waves;
use crate::error::invalid;
use crate::github::runner::Outcome;
use crate::github::sticky::{self, Body};
use crate::github::trigger::Trigger;
use crate::github::{Comment, Issue, IssueRef, Labels, OwnLogins, segment};
use crate::graph::{Status, mermaid};

/// Marks a ticket whose order is open. It lies outside `agent:`, whose labels a model may remove.
const OPEN_LABEL: &str = "skflow:dispatching";

/// Carries out an admitted `/agent dispatch`, if there is one, and brings every open order up to
/// date.
pub async fn run(home: &Home<'_>, command: Option<&Trigger>) -> Result<Outcome> {
    let mut results = Vec::new();
    if let Some(trigger) = command {
        results.push((trigger.number, dispatch(home, trigger).await));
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
    for issue in open.iter().rev() {
        if command.is_some_and(|trigger| trigger.number == issue.number) {
            continue;
        }
        if let Some(result) = follow(home, issue).await.transpose() {
            results.push((issue.number, result));
        }
    }
    Ok(conclude(results))
}

/// Only the command's own ticket, for a job that shares no queue with those of other tickets.
pub async fn run_for_one_ticket(home: &Home<'_>, command: &Trigger) -> Outcome {
    conclude(vec![(command.number, dispatch(home, command).await)])
}

async fn dispatch(home: &Home<'_>, trigger: &Trigger) -> Result<Update> {
    let now = match &trigger.issue {
        Some(seen) if !home.github.has_token() => seen.clone(),
        _ => home.github.issue(&home.repo.issue(trigger.number)).await?,
    };
    let mut ticket = Ticket::read(home, &now).await?;
    let trigger_id = trigger.id().map(String::from).unwrap_or_default();
    let (comment, order) = match sticky::find::<OrderRecord>(&ticket.comments, &ticket.own)? {
        Some(found) if !found.record.steps.is_empty() => (found.comment.clone(), found.record),
        refusal => {
            let by = trigger.login().unwrap_or(&ticket.own.token).to_string();
            let blank = OrderRecord::new(trigger_id.clone(), by);
            let seen = trigger.issue.as_ref().unwrap_or(&now);
            ticket
                .freeze(&seen.body, blank, refusal.map(|found| found.comment))
                .await?
        }
    };
    // From here on, any later run finishes what this one cannot.
    if !order.is_finished() {
        let mut labels = ticket.labels.change();
        labels.set(OPEN_LABEL, true);
        home.github.change_labels(&ticket.issue, &labels).await?;
        ticket.labels = labels.after().clone();
    }
    // Whoever comments after an edit may well mean to dispatch it.
    let froze_it = trigger.id().is_some() && order.trigger == trigger_id;
    let leaves_edit_out = !froze_it && ticket.differs_from(&order);
    let mut update = ticket.advance(&comment, order).await?;
    if leaves_edit_out {
        update
            .troubles
            .push(invalid!("{}", wording::EDIT_NOT_DISPATCHED));
    }
    Ok(update)
}

/// Nothing, for an issue that has the label but no order by skflow.
async fn follow(home: &Home<'_>, issue: &Issue) -> Result<Option<Update>> {
    let ticket = Ticket::read(home, issue).await?;
    match sticky::find::<OrderRecord>(&ticket.comments, &ticket.own)? {
        Some(found) if !found.record.steps.is_empty() => {
            ticket.advance(found.comment, found.record).await.map(Some)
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
    /// A dispatch token that does not work is something to say on the ticket, so it does not fail
    /// the reading.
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

    fn downstream(&self) -> Result<&Downstream<'a>> {
        match &self.downstream {
            Ok(downstream) => Ok(downstream),
            Err(error) if needs_a_person(error) => Err(invalid!("{error:#}")),
            Err(error) => Err(anyhow::anyhow!("{error:#}")),
        }
    }

    fn differs_from(&self, order: &OrderRecord) -> bool {
        !block::read(self.body).is_ok_and(|(goal, steps)| order.asks_for(&goal, &steps))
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
                let comment = self
                    .put(refusal, &wording::order_comment(&order, &[])?)
                    .await?;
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
        let (goal, steps) = block::read(text)?;
        let order = OrderRecord {
            goal,
            steps,
            ..blank
        };
        wording::check_fit(&order)?;
        let repos = distinct(&order.repos()?);
        self.home.rules().await?.check_listed(&repos)?;
        self.downstream()?.check_reach(&repos).await?;
        Ok(order)
    }

    async fn advance(&self, comment: &Comment, order: OrderRecord) -> Result<Update> {
        let mut progress = Progress::new(order)?;
        let troubles = match self.downstream() {
            Ok(downstream) => downstream.advance(&self.issue, &mut progress).await,
            Err(error) => vec![error],
        };
        self.publish(comment, &progress.into_record(), troubles)
            .await
    }

    async fn publish(
        &self,
        comment: &Comment,
        order: &OrderRecord,
        troubles: Vec<Error>,
    ) -> Result<Update> {
        let lasting = troubles.iter().filter(|trouble| needs_a_person(trouble));
        let news = News {
            troubles: lasting.map(|trouble| format!("{trouble:#}")).collect(),
            was_edited: self.differs_from(order),
            is_over: order.is_finished() && troubles.is_empty(),
        };
        let mut told = Vec::new();
        for notice in sticky::all::<Notice>(&self.comments, &self.own) {
            told.extend(notice?.record.told);
        }
        let body = wording::order_comment(order, &news.troubles)?;
        let notice = wording::notice(order, &news, &told)?;
        let tell = async {
            if let Some(notice) = &notice {
                self.put(None, notice).await?;
            }
            anyhow::Ok(())
        };
        let (posted, told) = tokio::join!(self.put(Some(comment), &body), tell);
        told?;
        let posted = posted?;
        // The label goes last: while it is on, a later run makes up for whatever this one left out.
        let mut labels = self.labels.change();
        labels.set(OPEN_LABEL, !news.is_over);
        self.home.github.change_labels(&self.issue, &labels).await?;
        Ok(Update {
            comment_url: posted.html_url,
            visible: wording::overview(order, &news.troubles, sticky::BODY_LIMIT),
            mermaid: mermaid::draw(&waves(&order.steps), false),
            progress: wording::tally(order),
            needs_human: order.count(Status::Failed) > 0
                || !news.troubles.is_empty()
                || news.was_edited,
            troubles,
        })
    }
}
