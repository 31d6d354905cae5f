//! The two files that the checks job leaves beside its logs.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::repo::Sha;

pub(super) const RESULTS_FILE: &str = "results.txt";
pub(super) const DETAILS_FILE: &str = "run.json";

/// A line of `results.txt`: `name|success|log` or `name|failure|log`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub passed: bool,
    /// The log's path in the job that wrote it.
    pub log: &'a str,
}

/// A line that is not an [`Entry`], with its line number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadLine<'a> {
    Shape { number: usize, text: &'a str },
    Status { number: usize, status: &'a str },
}

/// Every line that is not blank, in order.
pub fn parse(text: &str) -> impl Iterator<Item = Result<Entry<'_>, BadLine<'_>>> {
    // A lone CR ends a line too, or a failure could hide in the path of the success before it.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..)
        .zip(lines.map(str::trim))
        .filter(|(_, line)| !line.is_empty())
        .map(|(number, line)| parse_line(line, number))
}

fn parse_line(text: &str, number: usize) -> Result<Entry<'_>, BadLine<'_>> {
    let fields: Vec<&str> = text.splitn(4, '|').map(str::trim).collect();
    let [name, status, log] = fields[..] else {
        return Err(BadLine::Shape { number, text });
    };
    if name.is_empty() || log.is_empty() {
        return Err(BadLine::Shape { number, text });
    }
    let passed = match status {
        "success" => true,
        "failure" => false,
        _ => return Err(BadLine::Status { number, status }),
    };
    Ok(Entry { name, passed, log })
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = if self.passed { "success" } else { "failure" };
        write!(formatter, "{}|{status}|{}", self.name, self.log)
    }
}

/// `run.json`: what `results.txt` has no field for.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RunDetails {
    #[serde(flatten)]
    pub provenance: Provenance,
    /// How long each check took, by its name.
    pub milliseconds: BTreeMap<String, u64>,
}

/// What the results say that they are for. The pull request's code can write this, so a mismatch
/// disqualifies them but a match proves nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub pull_request: Option<u64>,
    pub head: Option<Sha>,
    /// The attempt of the workflow run, which each re-run raises.
    pub attempt: Option<u64>,
}

/// One check, as a table shows it.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub name: String,
    pub passed: bool,
    pub took: Option<Duration>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn pieces() -> impl Strategy<Value = String> {
        const PIECES: &[&str] = &[
            "a|success|a.log",
            "b|failure|b.log",
            "|",
            "success",
            "é",
            " ",
            "\n",
            "\n",
            "\r",
            "\0",
        ];
        prop::collection::vec(prop::sample::select(PIECES), 0..10)
            .prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(seeded(2_000))]

        #[test]
        fn no_failure_hides_among_successes(text in pieces()) {
            let all_passed = parse(&text).all(|line| line.is_ok_and(|entry| entry.passed));
            prop_assert!(!(all_passed && text.contains("|failure|")));
        }

        #[test]
        fn an_entry_reads_back_as_it_is_written(text in pieces()) {
            for entry in parse(&text).flatten() {
                let written = entry.to_string();
                prop_assert_eq!(parse(&written).collect::<Vec<_>>(), [Ok(entry)]);
            }
        }
    }
}
