//! What skflow itself ran on a change, and how a pull request shows it.

use std::time::Duration;

use super::judge::{ProofResult, Verdict};
use crate::markdown::{Safe, safe};
use crate::repo::Sha;
use crate::text::cut;

const SECTION_LIMIT: usize = 12_000;
/// Of that. The rest is for the proof and for excerpts.
const TABLE_LIMIT: usize = 5_000;

#[derive(Clone, Debug)]
pub enum Evidence {
    NotTested(Untested),
    Tested {
        /// The commands of `format`. Their failure leaves nothing unfinished.
        formatting: Vec<Row>,
        checks: Vec<Row>,
        proof: Option<Proof>,
    },
}

/// Why nothing was run.
#[derive(Clone, Debug)]
pub struct Untested {
    pub reason: String,
    /// Of the `setup` command that failed, if one did.
    pub excerpt: String,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub name: String,
    pub command: String,
    pub verdict: Verdict,
    pub took: Duration,
    /// Of its failure, if it had one.
    pub excerpt: String,
}

#[derive(Clone, Debug)]
pub struct Proof {
    pub command: String,
    pub files: Vec<String>,
    pub result: ProofResult,
    /// A few lines of each run. Empty if there was no such run.
    pub before: String,
    pub after: String,
}

impl Evidence {
    /// The names of the checks that leave the work unfinished.
    pub fn failing(&self) -> Vec<&str> {
        let Self::Tested { checks, .. } = self else {
            return Vec::new();
        };
        let failed = checks.iter().filter(|row| row.verdict == Verdict::Failed);
        failed.map(|row| row.name.as_str()).collect()
    }

    /// A whole section, about the commit that holds the change.
    pub fn show(&self, commit: &Sha) -> Safe {
        let commit = Safe::code(commit.short());
        let mut parts = Vec::new();
        match self {
            Self::NotTested(untested) => {
                parts.push(safe!("### Not tested"));
                parts.push(safe!(
                    "Commit {} is not tested: {}",
                    commit,
                    text(&untested.reason, 600)
                ));
                parts.push(folded(&safe!("Output"), &untested.excerpt));
            }
            Self::Tested {
                formatting,
                checks,
                proof,
            } => {
                parts.push(safe!("### What skflow ran"));
                parts.push(safe!(
                    "On commit {}, in a sandbox without a network. The model can bend a test, so \
                     this is evidence, and your CI is the verdict.",
                    commit
                ));
                let rows: Vec<&Row> = formatting.iter().chain(checks).collect();
                parts.push(table(&rows));
                parts.extend(proof.iter().flat_map(Proof::show));
                for row in rows {
                    parts.push(folded(&text(&row.name, 60), &row.excerpt));
                }
            }
        }
        within_limit(parts)
    }
}

/// The parts that fit. Earlier ones come first.
fn within_limit(parts: Vec<Safe>) -> Safe {
    let mut section = Safe::default();
    for part in parts {
        let part = part.without_closing_keywords();
        if section.len() + 2 + part.len() <= SECTION_LIMIT {
            section = Safe::paragraphs([section, part]);
        }
    }
    section
}

fn table(rows: &[&Row]) -> Safe {
    if rows.is_empty() {
        return safe!("The settings name no checks.");
    }
    let mut table = safe!("| Check | Command | Result | Time |\n|---|---|---|--:|");
    // If not all fit, those that passed are the ones to leave out.
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| row.verdict == Verdict::Passed);
    for (index, row) in rows.iter().enumerate() {
        let result = match row.verdict {
            Verdict::Failed => safe!("**{}**", row.verdict.in_words()),
            _ => safe!("{}", row.verdict.in_words()),
        };
        let line = safe!(
            "| {} | <code>{}</code> | {} | {} s |",
            text(&row.name, 60),
            text(&row.command, 120),
            result,
            row.took.as_secs_f64().ceil() as u64
        );
        if table.len() + line.len() > TABLE_LIMIT {
            return safe!("{}\n| {} more | | | |", table, rows.len() - index);
        }
        table = Safe::join([table, line], "\n");
    }
    table
}

impl Verdict {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::Flaky => "Flaky: it failed, and then passed",
            Self::Failed => "Failed",
            Self::FailsOnBaseToo => "Inconclusive: it fails on the merge base too",
            Self::OtherDependencies => {
                "Inconclusive: it fails, but the dependencies differ from those that were installed"
            }
            Self::NotRun => "Not run: it did not fit in the time left",
        }
    }
}

impl ProofResult {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::FailsBeforePassesAfter => "fails before, passes after",
            Self::NotSeparable => "passes, but is not separable from the fix",
            Self::PassesBeforeToo => "passes without the fix too",
            Self::StoppedBefore => "passes, and was stopped at a limit without the fix",
            Self::FailsAfter => "fails with the change",
            Self::NotRun => "could not be run both before and after",
        }
    }
}

impl Proof {
    fn show(&self) -> [Safe; 3] {
        let sentence = safe!(
            "The model's test **{}**: <code>{}</code>, with {}.",
            self.result.in_words(),
            text(&self.command, 300),
            text(&self.files.join(", "), 200)
        );
        let before = safe!("Before: the merge base plus those files");
        let after = safe!("After: the whole change");
        [
            sentence,
            folded(&before, &self.before),
            folded(&after, &self.after),
        ]
    }
}

fn text(text: &str, limit: usize) -> Safe {
    Safe::text(&cut(&crate::secrets::redact(text), limit))
}

/// Nothing, for no output.
fn folded(summary: &Safe, output: &str) -> Safe {
    if output.trim().is_empty() {
        return Safe::default();
    }
    // skflow finds its own part of a text by comments, also in a code block.
    let output = output.replace("<!--", "<! --");
    Safe::folded(summary, &Safe::block("text", &output))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{hostile_markdown, seeded};

    fn row(name: &str, verdict: Verdict, excerpt: &str) -> Row {
        Row {
            name: name.to_owned(),
            command: format!("make {name} | tee log"),
            verdict,
            took: Duration::from_millis(1_200),
            excerpt: excerpt.to_owned(),
        }
    }

    fn tested(checks: Vec<Row>, text: &str) -> Evidence {
        let proof = Proof {
            command: text.to_owned(),
            files: vec!["tests/test_cart.py".to_owned()],
            result: ProofResult::FailsBeforePassesAfter,
            before: text.to_owned(),
            after: String::new(),
        };
        Evidence::Tested {
            formatting: vec![row("Format", Verdict::Passed, "")],
            checks,
            proof: Some(proof),
        }
    }

    #[test]
    fn the_section_names_the_commit_each_result_and_the_proof() {
        let evidence = tested(vec![row("Lint", Verdict::Failed, "E501")], "pytest");
        assert_eq!(evidence.failing(), ["Lint"]);
        let shown = evidence.show(&Sha::new("0123456789"));
        for expected in [
            "On commit `0123456`",
            "\n| Lint | <code>make Lint \\| tee log</code> | **Failed** | 2 s |\n| Format |",
            "**fails before, passes after**: <code>pytest</code>, with tests/test_cart.py.",
            "<summary>Lint</summary>\n\n```text\nE501\n```",
        ] {
            assert!(shown.as_str().contains(expected), "{shown}");
        }
    }

    proptest! {
        #![proptest_config(seeded(60))]

        #[test]
        fn no_output_forges_a_mark_or_crowds_out_a_failure(
            hostile in hostile_markdown(),
            passing in 0..90usize,
        ) {
            let mut checks = vec![row(&hostile, Verdict::Passed, &hostile.repeat(20)); passing];
            checks.push(row("Last", Verdict::Failed, &hostile));
            let shown = tested(checks, &hostile).show(&Sha::new("0123456789"));
            prop_assert!(shown.len() <= SECTION_LIMIT && !shown.as_str().contains("<!--"));
            prop_assert!(shown.as_str().contains("| **Failed** |"));
            prop_assert!(shown.as_str().contains("**fails before, passes after**"));
        }
    }
}
