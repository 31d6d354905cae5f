//! The issues of this repository that an issue refers to.

use std::collections::HashSet;

use anyhow::Result;
use futures_util::future::join_all;

use super::Post;
use super::roles::Roles;
use crate::agent::prompt;
use crate::agent::seen::Horizon;
use crate::agent::snapshot::{Reader, Snapshot};
use crate::brief::data;
use crate::github::{Comment, Issue, RepoName, server_url};
use crate::markdown::{CLOSING_KEYWORDS, link_targets, prose};

const ISSUE_LIMIT: usize = 3;
/// More are asked for than shown, since `#333` may be a colour.
const LOOKUP_LIMIT: usize = 6;
const BODY_LIMIT: usize = 2_000;

/// A part of the prompt for each, and marks for what is left out.
pub async fn read(
    reader: Reader<'_>,
    horizon: Horizon,
    snapshot: &Snapshot,
    roles: &Roles<'_>,
    posts: &[Post],
) -> Vec<String> {
    if !reader.github.has_token() {
        return Vec::new();
    }
    let is_own_pull = |number| snapshot.pulls().iter().any(|it| it.pull.number == number);
    let server = server_url();
    let mut numbers = Vec::new();
    for post in posts {
        numbers.extend(references(&post.text, &server, &reader.issue.repo));
    }
    let mut met = HashSet::from([reader.issue.number]);
    numbers.retain(|number| met.insert(*number) && !is_own_pull(*number));
    let mut more = numbers.len().saturating_sub(LOOKUP_LIMIT);
    numbers.truncate(LOOKUP_LIMIT);

    let lookups = numbers
        .iter()
        .map(|number| look_up(reader, horizon, roles, *number));
    let mut parts = Vec::new();
    let mut shown = 0;
    for (number, found) in numbers.iter().zip(join_all(lookups).await) {
        match found {
            Ok(Found::NotHere) => {}
            Ok(Found::Seen(_)) if shown == ISSUE_LIMIT => more += 1,
            Ok(Found::Seen(issue)) => {
                parts.push(part(&issue, roles));
                shown += 1;
            }
            Ok(Found::Unseen) => parts.push(unseen_mark(*number)),
            Err(error) => parts.push(unread_mark(*number, &error)),
        }
    }
    if more > 0 {
        parts.push(format!("[… {more} more linked issues cut]"));
    }
    parts
}

#[derive(Default)]
pub struct Closed {
    /// Each with all its comments. Those are not filtered by the horizon, so read only skflow's.
    pub issues: Vec<(Issue, Result<Vec<Comment>>)>,
    /// A mark for the prompt for each issue that is not among them.
    pub left_out: Vec<String>,
}

/// The issues that a pull request with this description closes.
pub async fn closed_by(
    reader: Reader<'_>,
    horizon: Horizon,
    snapshot: &Snapshot,
    description: &str,
) -> Closed {
    let mut numbers = closing_references(description, &server_url(), &reader.issue.repo);
    numbers.retain(|number| *number != reader.issue.number);
    let mut closed = Closed::default();
    if numbers.len() > ISSUE_LIMIT {
        let more = numbers.len() - ISSUE_LIMIT;
        closed
            .left_out
            .push(format!("[… {more} more closed issues cut]"));
        numbers.truncate(ISSUE_LIMIT);
    }
    let roles = Roles::of(snapshot);
    let lookups = numbers.iter().map(async |number| {
        let name = reader.issue.repo.issue(*number);
        tokio::join!(
            look_up(reader, horizon, &roles, *number),
            reader.github.comments(&name)
        )
    });
    for (number, (found, comments)) in numbers.iter().zip(join_all(lookups).await) {
        match found {
            Ok(Found::NotHere) => {}
            Ok(Found::Seen(issue)) => closed.issues.push((*issue, comments)),
            Ok(Found::Unseen) => closed.left_out.push(unseen_mark(*number)),
            Err(error) => closed.left_out.push(unread_mark(*number, &error)),
        }
    }
    closed
}

fn unseen_mark(number: u64) -> String {
    format!("[… #{number} is left out: it was written or edited after a maintainer last acted]")
}

fn unread_mark(number: u64, error: &anyhow::Error) -> String {
    tracing::warn!("the model will not see #{number}: {error:#}");
    format!("[… #{number} is left out: it could not be read]")
}

enum Found {
    Seen(Box<Issue>),
    Unseen,
    NotHere,
}

async fn look_up(
    reader: Reader<'_>,
    horizon: Horizon,
    roles: &Roles<'_>,
    number: u64,
) -> Result<Found> {
    let github = reader.github;
    let name = reader.issue.repo.issue(number);
    let Some(issue) = github.find::<Issue>(&name.route()).await? else {
        return Ok(Found::NotHere);
    };
    // For an issue that was transferred, the API answers from the other repository, which may be
    // more private than this one.
    let url = issue.html_url.to_lowercase();
    let is_at = |kind| url.ends_with(&format!("/{}/{kind}/{number}", name.repo).to_lowercase());
    if !is_at("issues") && !is_at("pull") {
        return Ok(Found::NotHere);
    }
    // Nobody has asked for a repair, so it takes nothing newer from a writer either.
    let is_trusted = roles.is_writer(&issue.user.login) && !reader.trigger.is_checks();
    if is_trusted || horizon.covers(issue.created_at, issue.updated_at) {
        return Ok(Found::Seen(Box::new(issue)));
    }
    if !horizon.covers(issue.created_at, None) {
        return Ok(Found::Unseen);
    }
    // A comment or a label moves `updated_at` too.
    let (title_edited_at, body_edited_at) =
        tokio::try_join!(github.title_edited_at(&name), github.body_edited_at(&name))?;
    if horizon.covers(None, title_edited_at.max(body_edited_at)) {
        Ok(Found::Seen(Box::new(issue)))
    } else {
        Ok(Found::Unseen)
    }
}

fn part(issue: &Issue, roles: &Roles<'_>) -> String {
    let noun = if issue.is_pull_request() {
        "pull request"
    } else {
        "issue"
    };
    let state = if issue.is_open() { "open" } else { "closed" };
    let byline = roles.byline(&issue.user, &issue.author_association);
    data(
        &format!("Linked {noun} #{}, {state}, by {byline}", issue.number),
        &prompt::title_and_body(&issue.title, &issue.body, BODY_LIMIT),
    )
}

/// The numbers that a text refers to in `repo`, in each form that GitHub makes a link of.
pub fn references(markdown: &str, server: &str, repo: &RepoName) -> Vec<u64> {
    let text = format!("{}\n{}", prose(markdown), link_targets(markdown).join("\n"));
    let prefixes = [
        "#".to_owned(),
        "gh-".to_owned(),
        format!("{repo}#").to_lowercase(),
        format!("{server}/{repo}/issues/").to_lowercase(),
        format!("{server}/{repo}/pull/").to_lowercase(),
    ];
    let ends_word = |c: char| !c.is_ascii_graphic() || "()[]<>,;\"'".contains(c);
    let mut numbers = Vec::new();
    for word in text.to_lowercase().split(ends_word) {
        if let Some(rest) = prefixes
            .iter()
            .find_map(|it| word.strip_prefix(it.as_str()))
            && let Some(digits) = rest.split(|c: char| !c.is_ascii_alphanumeric()).next()
            && let Ok(number @ 1..) = digits.parse::<u32>()
        {
            numbers.push(number.into());
        }
    }
    numbers
}

/// Those that follow a closing keyword, once each.
fn closing_references(markdown: &str, server: &str, repo: &RepoName) -> Vec<u64> {
    let text = prose(markdown).to_lowercase();
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut numbers = Vec::new();
    for pair in words.windows(2) {
        let word = pair[0].trim_start_matches('(').trim_end_matches(':');
        if CLOSING_KEYWORDS.contains(&word)
            && let Some(number) = references(pair[1], server, repo).first()
            && !numbers.contains(number)
        {
            numbers.push(*number);
        }
    }
    numbers
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::markdown::fence;
    use crate::testing::{hostile_markdown, seeded};

    fn numbers(markdown: &str) -> Vec<u64> {
        let repo = "acme/shop".parse().unwrap();
        references(markdown, "https://git.example", &repo)
    }

    #[test]
    fn each_form_of_a_reference_is_found_but_only_for_this_repository() {
        let text = "#1, (GH-2) Acme/Shop#3. 见#4的 https://git.example/acme/shop/pull/5/files \
                    [why](https://git.example/acme/shop/issues/6#issuecomment-99)";
        assert_eq!(numbers(text), [1, 2, 3, 4, 5, 6]);
        let others = "acme/other#1 x/acme/shop#2 https://other.example/acme/shop/issues/3 `#4` \
                      #5a5a5a page#6 #0 #99999999999 https://git.example/acme/shop-2/issues/7";
        assert_eq!(numbers(others), [0_u64; 0]);
    }

    #[test]
    fn only_a_keyword_in_prose_closes_an_issue() {
        let text = "Fixes #1, see #2. **Closes:** acme/shop#3 (resolves \
                    https://git.example/acme/shop/issues/4) fix #1 prefixes #5 `fixes #6` \
                    fixes acme/other#7 <!-- fixes #8 -->";
        let repo = "acme/shop".parse().unwrap();
        assert_eq!(
            closing_references(text, "https://git.example", &repo),
            [1, 3, 4]
        );
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_reference_counts_in_prose_and_never_in_code(text in hostile_markdown()) {
            let text = text.replace('\r', "\n");
            prop_assert_eq!(numbers(&format!("#12\n\n{text}"))[0], 12);
            let code = fence("", &format!("{text}\n#12"));
            prop_assert!(numbers(&code).is_empty());
        }
    }
}
