//! A review for a terminal, in the form of a compiler's messages, and as JSON.

use serde_json::{Value, json};

use super::anchor::{Finding, Fix};
use super::result::Review;
use crate::console::inert;
use crate::markdown::without_invisible_characters;
use crate::text::one_line;

/// Each finding starts with `PATH:LINE: SEVERITY:`, which editors can jump to. Nothing else starts
/// in the first column but skflow's own words, so no model's text can pose as a finding.
pub fn text(review: &Review) -> String {
    let mut paragraphs: Vec<String> = review.findings().into_iter().map(message).collect();
    paragraphs.push(format!("Summary:\n{}", indented(&review.summary, "  ")));
    for (heading, paths) in review.left_out.lists() {
        let names: Vec<String> = paths.iter().map(|path| one_line(path)).collect();
        paragraphs.push(format!("{heading}:\n{}", indented(&names.join("\n"), "  ")));
    }
    let mut ending = review.dropped.sentences();
    ending.push(format!("{}.", review.tally()));
    paragraphs.push(ending.join("\n"));
    // Also for a pipe, which usually ends in a pager.
    inert(&without_invisible_characters(&paragraphs.join("\n\n")))
}

fn message(finding: &Finding) -> String {
    let (first, rest) = finding.body.split_once('\n').unwrap_or((&finding.body, ""));
    let mut lines = vec![format!(
        "{}:{}: {}: {}",
        one_line(&finding.path),
        finding.line(),
        finding.severity.name(),
        one_line(first)
    )];
    let width = finding.line().to_string().len().max(5);
    let margin = " ".repeat(width);
    for (number, line) in finding.lines.clone().zip(&finding.source) {
        lines.push(format!("{number:width$} | {line}"));
    }
    let quote = finding.quote();
    let indentation = &quote[..quote.len() - quote.trim_start().len()];
    let length = ::console::measure_text_width(quote.trim());
    lines.push(format!("{margin} | {indentation}{}", "^".repeat(length)));
    if !rest.trim().is_empty() {
        lines.push(indented(rest.trim_matches('\n'), &format!("{margin}   ")));
    }
    if let Some(fix) = &finding.fix {
        lines.push(format!("{margin} = suggestion:"));
        lines.push(indented(fix.text(), &format!("{margin} + ")));
    }
    lines.join("\n")
}

fn indented(text: &str, margin: &str) -> String {
    let mut lines = Vec::new();
    for line in text.replace("\r\n", "\n").split(['\n', '\r']) {
        lines.push(format!("{margin}{line}").trim_end().to_owned());
    }
    lines.join("\n")
}

/// The model's answer with each place checked, and with only those suggestions that can be applied.
pub fn json(review: &Review) -> Value {
    let mut findings = Vec::new();
    for finding in review.findings() {
        let suggestion = match &finding.fix {
            Some(Fix::Exact(text)) => Some(text),
            Some(Fix::Sketch(_)) | None => None,
        };
        findings.push(json!({
            "path": finding.path,
            "start_line": finding.lines.start(),
            "line": finding.line(),
            "quote": finding.quote(),
            "severity": finding.severity,
            "body": finding.body,
            "suggestion": suggestion,
            "in_diff": review.on_lines.contains(finding),
        }));
    }
    json!({
        "commit": review.commit,
        "summary": review.summary,
        "findings": findings,
        "dropped": review.dropped,
        "left_out": review.left_out,
    })
}
