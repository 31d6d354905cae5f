//! The issues of this repository that an issue refers to.

use anyhow::Result;
use futures_util::future::join_all;

use super::Post;
use super::roles::Roles;
use crate::agent::prompt;
use crate::agent::seen::Horizon;
use crate::agent::snapshot::{Reader, Snapshot};
use crate::brief::data;
use crate::github::{Issue, RepoName, server_url};
use crate::markdown::{link_targets, prose, visible};
use crate::text::cut;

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
    let mut met = std::collections::HashSet::from([reader.issue.number]);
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
            Ok(Found::Unseen) => parts.push(format!(
                "[… #{number} is left out: it was written or edited after a maintainer last acted]"
            )),
            Err(error) => {
                tracing::warn!("the model will not see #{number}: {error:#}");
                parts.push(format!("[… #{number} is left out: it could not be read]"));
            }
        }
    }
    if more > 0 {
        parts.push(format!("[… {more} more linked issues cut]"));
    }
    parts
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
        &format!(
            "Title: {}\n\n{}",
            prompt::shown_title(&issue.title),
            cut(visible(&issue.body).trim(), BODY_LIMIT)
        ),
    )
}

/// The numbers that a text refers to in `repo`, in each form that GitHub makes a link of.
fn references(markdown: &str, server: &str, repo: &RepoName) -> Vec<u64> {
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
