//! A review's diff, and a model's finding against the file that it is about.

#![no_main]

use skflow::internals::{Claim, Diff, Fix, Severity, Source, Status, Verdict, wording};
use skflow_fuzz::fields;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [patch, file, lines, quote, suggestion] = fields(input);
    only_lines_of_the_patch_take_comments(patch);

    let (start, end) = lines.split_once('-').unwrap_or(("", lines));
    let claim = Claim {
        path: "a".to_owned(),
        line: end.parse().unwrap_or(0),
        // The reader of the answer takes a 0 for none.
        start_line: start.parse().ok().filter(|line| *line > 0),
        quote: quote.to_owned(),
        severity: Severity::Nit,
        body: "Wrong".to_owned(),
        suggestion: Some(suggestion.to_owned()),
    };
    a_finding_stands_on_its_quote(file, &claim);
});

/// git's diff and GitHub's patch of one file agree, and neither invents a line.
fn only_lines_of_the_patch_take_comments(patch: &str) {
    let commentable = |diff: &Diff| (0..300).filter(|it| diff.has("a", &(*it..=*it))).count();
    let mut from_github = Diff::new(10_000);
    from_github.add("a".to_owned(), Status::Changed, Some(patch));
    let new_lines = patch.lines().filter(|line| !line.starts_with(['-', '@']));
    let most = new_lines.count();
    assert!(commentable(&from_github) <= most);

    if let Ok(diff) = Diff::of_git(patch, 10_000) {
        assert!(commentable(&diff) <= most);
    }
    if patch.starts_with("@@ ")
        && commentable(&from_github) > 0
        && let Ok(diff) = Diff::of_git(&format!("{GIT_HEADER}{patch}"), 10_000)
    {
        assert_eq!(commentable(&diff), commentable(&from_github));
    }
}

const GIT_HEADER: &str = "diff --git a/a b/a\n--- a/a\n+++ b/a\n";

fn a_finding_stands_on_its_quote(file: &str, claim: &Claim) {
    let lines: Vec<&str> = file.lines().collect();
    let quote = wording(&claim.quote);
    let finding = match Source::new(file).hold(claim) {
        Verdict::Holds(finding) | Verdict::HoldsInPart(finding, _) => finding,
        Verdict::Fails(_) => {
            let claimed = lines.get(claim.line.wrapping_sub(1));
            let is_right = claimed == Some(&claim.quote.as_str()) && !quote.is_empty();
            assert!(!is_right, "a right quote was refused");
            return;
        }
    };
    let replaced = &lines[finding.lines.start() - 1..*finding.lines.end()];
    assert_eq!(wording(replaced[replaced.len() - 1]), quote);
    assert_eq!(finding.source.len(), replaced.len());
    if let Some(Fix::Exact(fix)) = &finding.fix {
        assert_eq!(finding.source, replaced, "the model saw other lines");
        assert!(!fix.contains(['\u{200b}', '\u{202e}', '\r', '\0']));
        assert_ne!(*fix, replaced.join("\n"));
    }
}
