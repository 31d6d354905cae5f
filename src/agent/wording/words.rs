//! Pieces that many messages have.

use crate::agent::situation::Situation;
use crate::agent::turn::Lapse;
use crate::github::Login;
use crate::markdown::{Safe, safe};
use crate::text;

/// They share a comment with the answer.
const NOTES_LIMIT: usize = 2_500;

/// A comment that gives this command, in the repository's own trigger phrase.
pub fn command(word: &str, situation: Situation<'_>) -> Safe {
    let phrases = &situation.settings.agent.trigger_phrases;
    let phrase = phrases.first().map_or("/agent", String::as_str);
    Safe::code(&format!("{} {word}", text::cut(phrase, 50)))
}

pub fn mention(login: Option<&Login>) -> Safe {
    match login {
        Some(login) if *login != Login::ghost() => Safe::mention(login.as_str()),
        _ => safe!("a maintainer"),
    }
}

pub fn maintainer(situation: Situation<'_>) -> Safe {
    mention(situation.maintainer())
}

pub fn how_to_resume(situation: Situation<'_>) -> Safe {
    if !situation.is_cody() {
        return safe!("comment {}", command("", situation));
    }
    let retry = command("retry", situation);
    match situation.settings.cody.retry_labels().first() {
        Some(label) => safe!("comment {} or add the label {}", retry, Safe::code(label)),
        None => safe!("comment {}", retry),
    }
}

pub fn approve_again(lapse: &Lapse, situation: Situation<'_>) -> Safe {
    let code = command("code", situation);
    match lapse {
        Lapse::PlanIsNewer | Lapse::PlanChanged => {
            safe!("Read it as it stands now, and comment {} again.", code)
        }
        Lapse::Withdrawn | Lapse::NoAccess(_) => safe!("To approve anew, comment {}.", code),
    }
}

pub fn notes(notes: Vec<Safe>) -> Safe {
    let items = notes.iter().map(|note| safe!("- {}", note));
    Safe::markdown(Safe::join(items, "\n").as_str(), NOTES_LIMIT)
}
