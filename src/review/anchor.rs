//! Checks a finding against the file that it is about, and moves it to the line that it quotes.

use std::ops::RangeInclusive;

use super::answer::{Claim, Severity};
use super::diff::shown;
use crate::text::one_line;
use crate::tools::refuse_marks;

/// How far off a line number may be and still choose among lines that read the same.
const NEARBY: usize = 10;
/// Of a longer line, this many characters must be quoted.
const QUOTE_LENGTH: usize = 200;

/// A finding that stands on the line that it quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub path: String,
    pub lines: RangeInclusive<usize>,
    /// The text of those lines, fit to be shown.
    pub source: Vec<String>,
    /// How many lines above the last one read the same. Unlike its number, that outlasts most edits.
    pub twins_above: usize,
    pub severity: Severity,
    pub body: String,
    pub fix: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fix {
    /// It replaces exactly the finding's lines.
    Exact(String),
    /// It is only shown, since applying it could do damage.
    Sketch(String),
}

/// Each text is a fault for the model to repair.
#[derive(Debug)]
pub enum Verdict {
    Holds(Finding),
    /// Its line holds, but its range or its suggestion does not.
    HoldsInPart(Finding, String),
    Fails(String),
}

/// The lines of one file at the head.
pub struct Source<'a> {
    lines: Vec<&'a str>,
    /// Each line's [`wording`].
    wordings: Vec<String>,
}

impl Finding {
    pub fn line(&self) -> usize {
        *self.lines.end()
    }

    pub fn quote(&self) -> &str {
        match self.source.last() {
            Some(line) => line,
            None => "",
        }
    }

    /// The same on its last line alone.
    pub fn narrowed(mut self) -> Self {
        if self.source.len() > 1 {
            self.lines = self.line()..=self.line();
            self.source.drain(..self.source.len() - 1);
            self.fix = self.fix.map(Fix::into_sketch);
        }
        self
    }
}

impl Fix {
    pub fn text(&self) -> &str {
        match self {
            Self::Exact(text) | Self::Sketch(text) => text,
        }
    }

    fn into_sketch(self) -> Self {
        Self::Sketch(self.text().to_owned())
    }
}

/// What a quote and its line must agree in: all but white space and what the model cannot see.
pub fn wording(line: &str) -> String {
    one_line(&shown(line)).chars().take(QUOTE_LENGTH).collect()
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        let wordings = lines.iter().map(|line| wording(line)).collect();
        Self { lines, wordings }
    }

    /// Checks the quote, then the range, then the suggestion.
    pub fn hold(&self, claim: &Claim) -> Verdict {
        if claim.body.trim().is_empty() {
            return Verdict::Fails("`body` is empty".to_owned());
        }
        let line = match self.find(claim) {
            Ok(line) => line,
            Err(fault) => return Verdict::Fails(fault),
        };
        let above = self.wordings[..line - 1].iter();
        let mut finding = Finding {
            path: claim.path.clone(),
            lines: line..=line,
            source: vec![shown(self.lines[line - 1])],
            twins_above: above.filter(|it| **it == self.wordings[line - 1]).count(),
            severity: claim.severity,
            body: claim.body.trim().to_owned(),
            fix: claim.suggestion.as_deref().map(sketch),
        };

        let mut start = line;
        if let Some(claimed) = claim.start_line
            && claimed != claim.line
        {
            // Only the last line is quoted. If that was miscounted, so may the first be.
            if line != claim.line || claimed > line {
                let fault = format!(
                    "`quote` is line {line}, but it must be the last of `start_line` to `line`"
                );
                return Verdict::HoldsInPart(finding, fault);
            }
            start = claimed;
        }
        let replaced = &self.lines[start - 1..line];
        finding.lines = start..=line;
        finding.source = replaced.iter().map(|line| shown(line)).collect();

        let Some(Fix::Sketch(text)) = finding.fix.clone() else {
            return Verdict::Holds(finding);
        };
        if text == replaced.join("\n") {
            finding.fix = None;
        } else if let Some(fault) = self.fault_in_fix(&text, claim, &finding.lines) {
            return Verdict::HoldsInPart(finding, fault.to_owned());
        } else if is_safe_to_apply(&text, replaced) {
            finding.fix = Some(Fix::Exact(text));
        }
        Verdict::Holds(finding)
    }

    /// The number of the line that is quoted.
    fn find(&self, claim: &Claim) -> Result<usize, String> {
        let quote = wording(&claim.quote);
        if quote.is_empty() || claim.quote.trim().contains('\n') {
            return Err("`quote` must be one line, and not an empty one".to_owned());
        }
        let mut anywhere = Vec::new();
        for (index, wording) in self.wordings.iter().enumerate() {
            if *wording == quote {
                anywhere.push(index + 1);
            }
        }
        let mut nearby = anywhere.clone();
        nearby.retain(|line| line.abs_diff(claim.line) <= NEARBY);
        if anywhere.contains(&claim.line) {
            return Ok(claim.line);
        }
        if anywhere.is_empty() {
            return Err("no line of the file reads as `quote` does".to_owned());
        }
        if let [only] = anywhere[..] {
            return Ok(only);
        }
        if let [only] = nearby[..] {
            return Ok(only);
        }
        anywhere.sort_by_key(|line| line.abs_diff(claim.line));
        anywhere.truncate(5);
        Err(format!(
            "that line does not read as `quote` does, but several others do: {anywhere:?}"
        ))
    }

    /// The two ways in which models get a replacement wrong.
    fn fault_in_fix(
        &self,
        fix: &str,
        claim: &Claim,
        lines: &RangeInclusive<usize>,
    ) -> Option<&'static str> {
        let is_indented = |line: &str| line.starts_with([' ', '\t']);
        if is_indented(self.lines[lines.start() - 1])
            && !is_indented(&claim.quote)
            && !is_indented(fix)
        {
            return Some("`quote` and `suggestion` lack the indentation of their lines");
        }
        if fix.starts_with("```") && !self.lines[lines.start() - 1].starts_with("```") {
            return Some("`suggestion` must be the bare lines, without a fence");
        }
        None
    }
}

/// A suggestion is only shown until it has passed every check. It gets a comment's line ends.
fn sketch(suggestion: &str) -> Fix {
    let text = suggestion.replace("\r\n", "\n");
    Fix::Sketch(text.trim_end_matches(['\n', '\r']).to_owned())
}

/// A fix is unsafe if something in its lines was hidden from the model, such as a secret, or if
/// something in the fix would be hidden from a reader.
fn is_safe_to_apply(fix: &str, replaced: &[&str]) -> bool {
    let mut lines = fix.split('\n').chain(replaced.iter().copied());
    lines.all(|line| shown(line) == line && !line.contains(char::REPLACEMENT_CHARACTER))
        && refuse_marks(&replaced.join("\n"), fix).is_ok()
}
