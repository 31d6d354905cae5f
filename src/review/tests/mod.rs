//! Single cases. `generated` has the properties, on diffs that git makes.

mod generated;

use proptest::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::anchor::{Finding, Fix, Source, Verdict};
use super::answer::{Claim, Severity};
use super::*;
use crate::repo::Sha;
use crate::testing::{hostile_markdown, seeded};

fn claim(line: usize, quote: &str) -> Claim {
    Claim {
        path: "a".to_owned(),
        line,
        start_line: None,
        quote: quote.to_owned(),
        severity: Severity::ShouldFix,
        body: format!("Wrong at {line}."),
        suggestion: None,
    }
}

fn suggesting(line: usize, quote: &str, suggestion: &str) -> Claim {
    Claim {
        suggestion: Some(suggestion.to_owned()),
        ..claim(line, quote)
    }
}

#[track_caller]
fn held(text: &str, claim: &Claim) -> Finding {
    match Source::new(text).hold(claim) {
        Verdict::Holds(finding) => finding,
        other => panic!("{other:?}"),
    }
}

fn draft(diff: Diff, findings: Vec<Finding>) -> Draft {
    Draft {
        diff,
        findings,
        ..Draft::without_findings(Sha::default())
    }
}

/// A diff that adds one file with this text.
fn adding(path: &str, text: &str) -> Diff {
    let mut diff = Diff::new(100_000);
    let patch = diffy::create_patch("", text).to_string();
    diff.add(path.to_owned(), Status::Added, Some(&patch));
    diff
}

/// The content of each block that GitHub would offer to apply.
fn suggestions(markdown: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut open = None;
    for event in crate::markdown::parse(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if info.to_lowercase().starts_with("suggestion") =>
            {
                open = Some(String::new());
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}

#[test]
fn a_quote_that_stands_twice_goes_to_the_line_that_is_meant_or_back_to_the_model() {
    let text = format!("twin\n{}twin\nx\ntwin\nlast", "other\n".repeat(38));
    let source = Source::new(&text);
    let place = |line, quote| match source.hold(&claim(line, quote)) {
        Verdict::Holds(finding) => Ok((finding.line(), finding.twins_above)),
        Verdict::HoldsInPart(_, fault) | Verdict::Fails(fault) => Err(fault),
    };
    assert_eq!(place(42, "twin"), Ok((42, 2)));
    assert_eq!(place(4, "  twin "), Ok((1, 0)));
    assert_eq!(place(0, "last"), Ok((43, 0)));
    assert_eq!(place(usize::MAX, "last"), Ok((43, 0)));
    assert!(place(41, "twin").unwrap_err().contains("[40, 42, 1]"));
    assert!(place(20, "twin").unwrap_err().contains("several others"));
    assert!(place(1, "twi").unwrap_err().contains("no line"));
    assert!(place(1, " ").unwrap_err().contains("empty"));
    assert!(place(2, "twin\nother").unwrap_err().contains("one line"));
}

#[test]
fn a_suggestion_that_could_do_damage_cannot_be_applied() {
    let text = "if a:\n    b = 1\n    c = 2\nd = 'caf\u{fffd}'\ne = '\u{202e}'\n";
    let exact = held(text, &suggesting(2, "    b = 1", "    b = 3\r\n"));
    assert_eq!(exact.fix, Some(Fix::Exact("    b = 3".to_owned())));
    assert_eq!(held(text, &suggesting(1, "if a:", "if a:\n")).fix, None);

    let range = |start, line| Claim {
        start_line: Some(start),
        ..suggesting(line, "    c = 2", "    pass")
    };
    assert_eq!(held(text, &range(2, 3)).lines, 2..=3);
    for doubtful in [
        range(3, 4),
        range(4, 3),
        suggesting(2, "b = 1", "b = 3"),
        suggesting(1, "if a:", "```python\nif b:\n```"),
    ] {
        let Verdict::HoldsInPart(finding, _) = Source::new(text).hold(&doubtful) else {
            panic!("{doubtful:?}");
        };
        assert_eq!(finding.source.len(), 1);
        assert!(matches!(finding.fix, Some(Fix::Sketch(_))), "{doubtful:?}");
    }
    for unseen in [
        suggesting(4, "d = 'caf\u{fffd}'", "d = 'caf'"),
        suggesting(5, "e = ''", "e = '' # none"),
        suggesting(1, "if a:", "if a\u{202e}:"),
        suggesting(1, "if a:", "if a:\rb"),
        suggesting(1, "if a:", "if ***[… secret hidden]:"),
    ] {
        assert!(
            matches!(held(text, &unseen).fix, Some(Fix::Sketch(_))),
            "{unseen:?}"
        );
    }
}

#[test]
fn the_worst_findings_get_the_lines_and_the_rest_the_body() {
    let text = "a\nb\nc\n";
    let finding = |line, quote, severity| Finding {
        severity,
        ..held(text, &claim(line, quote))
    };
    let findings = vec![
        finding(1, "a", Severity::Nit),
        finding(2, "b", Severity::ShouldFix),
        finding(2, "b", Severity::ShouldFix),
        finding(3, "c", Severity::Blocker),
    ];
    let review = Review::of(&draft(adding("a", text), findings), &[], 2);
    let lines = |findings: &[Finding]| Vec::from_iter(findings.iter().map(Finding::line));
    assert_eq!(lines(&review.on_lines), [3, 2]);
    assert_eq!(lines(&review.in_body), [1]);
}

#[test]
fn a_finding_is_a_repeat_on_its_line_or_in_its_words_wherever_those_have_moved() {
    let old = "open()\nclose()\nclose()\n";
    let first = draft(adding("a", old), vec![held(old, &claim(2, "close()"))]);
    let earlier = [Review::of(&first, &[], 15).memory()];

    let new = "// new\nopen()\nclose()\nclose()\n";
    let is_repeat = |path: &str, line, quote, body: &str, severity| {
        let claim = Claim {
            path: path.to_owned(),
            body: body.to_owned(),
            severity,
            ..claim(line, quote)
        };
        let mut diff = adding("a", new);
        if path == "renamed" {
            diff = adding(path, new);
        }
        !Review::of(&draft(diff, vec![held(new, &claim)]), &earlier, 15).has_findings()
    };
    use Severity::{Blocker, Nit, ShouldFix};
    assert!(is_repeat("a", 3, "close()", "In other words.", ShouldFix));
    assert!(is_repeat("renamed", 3, "close()", "In other words.", Nit));
    assert!(is_repeat("a", 2, "open()", "Wrong at 2.", Blocker));
    assert!(!is_repeat("a", 3, "close()", "Something worse.", Blocker));
    assert!(!is_repeat("a", 4, "close()", "Its twin.", ShouldFix));
    assert!(!is_repeat("other", 3, "close()", "Wrong at 2.", ShouldFix));
}

#[test]
fn patches_are_kept_within_bounds_and_their_hunks_always() {
    let mut diff = Diff::new(1_000);
    let patch = format!("@@ -0,0 +1,50 @@{}", "\n+a line".repeat(50));
    for number in 0..3_000 {
        diff.add(number.to_string(), Status::Added, Some(&patch));
    }
    diff.add("cut".to_owned(), Status::Added, Some("@@ -0,0 +1,2 @@\n+a"));
    let mut kept = 0;
    for file in diff.files() {
        if let diff::Listing::Text(text) = &file.listing {
            kept += text.len();
        }
    }
    assert!((1_000..32_000).contains(&kept), "{kept}");
    assert!(diff.has("2999", &(1..=50)) && !diff.has("2999", &(1..=51)));
    assert!(!diff.has("cut", &(1..=1)));
}

#[test]
fn the_largest_review_fits_its_room() {
    let text = String::from_iter((0..60).map(|number| format!("{number} {}\n", "`".repeat(900))));
    let mut findings = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let mut claim = suggesting(index + 1, line, &"x".repeat(30_000));
        claim.body = format!("{index} {}", "<b> ".repeat(2_000));
        findings.push(held(&text, &claim));
    }
    let mut draft = draft(adding("a", &text), findings);
    draft.summary = "@a ".repeat(5_000);
    draft.left_out.over_limit = vec!["src/some/long/path.rs".to_owned(); 3_000];
    let review = Review::of(&draft, &[], 15);

    let body = markdown::body(&review.all_in_body(), 30_000);

    assert!(body.len() <= 30_000, "{}", body.len());
    assert_eq!(body.as_str().matches("**Should fix** at").count(), 50);
    assert!(body.as_str().contains("there are too many: 10."));
    assert_eq!(markdown::line_comments(&review).unwrap().len(), 15);
}

fn around_a_fence() -> impl Strategy<Value = String> {
    let fence = "(```|~~~|````) ?(suggestion|Suggestion|&#115;uggestion|suggestion:-1\\+0)\n";
    let margin = "(|\n|\n> |\n- |\n1. )";
    (hostile_markdown(), margin, fence, hostile_markdown())
        .prop_map(|(before, margin, fence, after)| [before, margin, fence, after].concat())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn only_the_suggestion_can_be_applied_and_nothing_in_it_ends_it(
        body in around_a_fence(),
        fix in "x(`{1,5}|~~~|\n|suggestion|<b>|@ada| |\t){0,10}y",
    ) {
        let claim = Claim { body, ..suggesting(1, "a", &fix) };
        let review = Review::of(&draft(adding("a", "a\n"), vec![held("a\n", &claim)]), &[], 1);
        let comments = markdown::line_comments(&review).unwrap();
        prop_assert_eq!(suggestions(comments[0].body.as_str()), [fix + "\n"]);
        prop_assert!(suggestions(markdown::body(&review.all_in_body(), 9_000).as_str()).is_empty());
    }
}
