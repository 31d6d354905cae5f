//! Taking a turn to one provider after another, until one answers.

use serde_json::Value;

use super::dialogue::until_answered;
use super::session::{Images, Progress};
use super::{Answer, Candidate, Failure, FailureKind, Turn};
use crate::console;

/// Whatever the outcome, the tools keep their changes and the meter its count.
pub async fn take_turn(turn: &Turn<'_>, candidates: &[Candidate<'_>]) -> Result<Answer, Failure> {
    let mut sent_back = None;
    let mut answered = ask_each(turn, candidates, &mut sent_back).await;
    if let Err(failure) = &mut answered {
        failure.sent_back = sent_back.map(Box::new);
    }
    answered
}

async fn ask_each(
    turn: &Turn<'_>,
    candidates: &[Candidate<'_>],
    sent_back: &mut Option<Answer>,
) -> Result<Answer, Failure> {
    let mut progress = Progress::default();
    let mut passed_over = Vec::new();
    for candidate in candidates {
        let provider = candidate.provider;
        let as_answer = |value| Answer {
            value,
            provider: provider.name.clone(),
            model: provider.model.clone(),
            passed_over: passed_over.clone(),
        };
        let failure = match ask(turn, candidate, &mut progress).await {
            Ok(value) => return Ok(as_answer(value)),
            Err(failure) => failure,
        };
        if let Some(value) = progress.sent_back.take() {
            *sent_back = Some(as_answer(value));
        }
        passed_over.push(format!("{}: {failure}", provider.name));
        match failure.kind {
            FailureKind::BudgetSpent | FailureKind::OutOfTime => return Err(failure),
            FailureKind::Unanswered => {
                return Err(Failure::unanswered(passed_over.join("; then ")));
            }
            FailureKind::Unavailable if passed_over.len() < candidates.len() => {
                tracing::warn!("{}: {failure}; failing over", provider.name);
            }
            FailureKind::Unavailable => {}
        }
    }
    Err(Failure::unavailable(passed_over.join("; then ")))
}

async fn ask(
    turn: &Turn<'_>,
    candidate: &Candidate<'_>,
    progress: &mut Progress,
) -> Result<Value, Failure> {
    let provider = candidate.provider;
    provider.check_ready()?;
    tracing::info!(
        "{}: asking {} ({})",
        turn.name,
        provider.name,
        provider.model
    );
    let _spinner = console::spinner(format!("{} is working on {}", provider.name, turn.name));
    progress.images = Images::Untried;
    match until_answered(turn, candidate, progress).await {
        // Servers refuse images in more ways than could be listed, so any failure may mean that.
        Err(failure) if progress.images == Images::Sent && !is_spent(&failure) => {
            tracing::warn!("{failure}; asking again without images");
            progress.images = Images::Refused;
            until_answered(turn, candidate, progress).await
        }
        outcome => outcome,
    }
}

fn is_spent(failure: &Failure) -> bool {
    matches!(
        failure.kind,
        FailureKind::BudgetSpent | FailureKind::OutOfTime
    )
}
