//! Real tools' logs, and artifacts that are broken or hostile.

use pulldown_cmark::{Event, Parser, Tag};

use crate::story::{HELD, PASSED, Story};
use crate::support::github::TOKEN;
use crate::support::{OPENAI_KEY, assert_has, assert_lacks};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/fixtures/logs/{name}.log",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// The comment on a report that must have been a failure.
#[track_caller]
fn failure(story: &Story, job_result: &str) -> String {
    story.report(job_result).run().done();
    assert_eq!(story.labels(), [HELD]);
    assert_has(&story.comment(), &["Dev checks failed"]);
    story.comment()
}

#[test]
fn the_excerpt_shows_the_cause_in_real_logs_even_far_from_their_end() {
    let causes: [(&str, &[&str]); 6] = [
        (
            "maven-test",
            &["expected:<30> but was:<13>", "CartTest.java:6"],
        ),
        (
            "maven-compile",
            &["Cart.java:[3,66] cannot find symbol", "variable cuont"],
        ),
        ("pnpm-lint", &["src/label.js", "'curency' is not defined"]),
        (
            "pnpm-test",
            &[
                "AssertionError: expected 13 to be 30",
                "src/cart.test.js:4:62",
            ],
        ),
        (
            "cargo-test",
            &["panicked at src/lib.rs:3:42", "left: 13", "right: 30"],
        ),
        ("pytest", &["E       assert 13 == 30", "test_cart.py:16"]),
    ];
    let story = Story::new();
    for (tool, cause) in causes {
        for afterwards in [String::new(), "cleaning up\n".repeat(10_000)] {
            let comment = failure(
                story
                    .red()
                    .artifact("Tests.log", [fixture(tool), afterwards.into()].concat()),
                "failure",
            );
            assert_has(&comment, cause);
            assert_lacks(&comment, &["\x1b", "[0m", "[39m"]);
            assert!(comment.lines().count() < 110, "{comment}");
        }
    }
}

#[test]
fn the_kits_results_are_reported_with_their_logs() {
    let story = Story::new();
    let results = "Maven test suite|success|artifacts/agent-dev/Maven_test_suite.log\n\
                   Frontend lint|failure|artifacts/agent-dev/Frontend_lint.log\n";
    story
        .artifact("results.txt", results)
        .artifact("Frontend_lint.log", fixture("pnpm-lint"));
    // The kit's job stays green when a check fails.
    let comment = failure(&story, "success");
    assert_has(
        &comment,
        &[
            "| Maven test suite | ✅ passed |",
            "| Frontend lint | ❌ failed |",
            "'curency' is not defined",
        ],
    );
}

#[test]
fn results_that_windows_wrote_read_the_same() {
    let story = Story::new();
    let text = "\u{feff}Tests | failure | D:\\a\\shop\\out\\unit\\Tests.log\r\n\r\n";
    for bytes in [
        text.into(),
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    ] {
        story
            .artifact("results.txt", bytes)
            .artifact("unit/Tests.log", "error: no such price\r\n");
        assert_has(
            &failure(&story, "failure"),
            &[
                "| Tests | ❌ failed |",
                "```text\nerror: no such price\n```",
            ],
        );
    }
}

#[test]
fn broken_results_are_a_failure_with_the_cause() {
    let story = Story::new();
    assert_has(&failure(&story, "success"), &["There is no `results.txt`"]);
    let too_large = "Tests|success|Tests.log\n".repeat(300_000);
    let cases: [(&[u8], &str); 6] = [
        (b" \n", "`results.txt` is empty"),
        (
            b"A|success|a.log\nB|succ",
            "Line 2 of `results.txt` is not `name|status|log`: `B|succ`",
        ),
        (
            b"A|success|a.logB|failure|b.log",
            "Line 1 of `results.txt` is not",
        ),
        (
            b"A|success|a.log\n\nB|skipped|b.log",
            "Line 3 of `results.txt` has the status `skipped`",
        ),
        (b"A|success|a.log\n\xff\x00", "line 2 is not valid UTF-8"),
        (too_large.as_bytes(), "larger than the limit of 5 MB"),
    ];
    for (results, cause) in cases {
        assert_has(
            &failure(story.artifact("results.txt", results), "success"),
            &[cause],
        );
    }
}

#[test]
fn green_results_do_not_save_a_job_that_did_not_succeed() {
    let story = Story::new();
    for (result, cause) in [
        ("failure", "failed outside the checks"),
        ("cancelled", "cancelled"),
        ("skipped", "`skipped`"),
    ] {
        assert_has(&failure(story.green(), result), &[cause]);
    }
    let mut report = story.report_on(&story.completion("failure"));
    report.arguments.push("--job-result=success".into());
    report.run().done();
    assert_eq!(story.labels(), [HELD]);
}

#[test]
fn damaged_durations_change_no_verdict() {
    let story = Story::new();
    story
        .green()
        .artifact("run.json", "[[[")
        .report("success")
        .run()
        .done();
    assert_eq!(story.labels(), [PASSED]);
}

#[cfg(unix)]
#[test]
fn paths_and_links_that_lead_out_show_nothing() {
    use std::os::unix::fs::symlink;
    let story = Story::new();
    let outside = story
        .world
        .write("private/notes.txt", "Private|success|words\n");
    let results = format!(
        "A|failure|../private/notes.txt\nB|failure|{}\nC|failure|link.log\nD|failure|folder/notes.txt\nE|failure|pipe\nF|failure|..",
        outside.display()
    );
    story.artifact("results.txt", results);
    let logs = story.world.workspace.join("logs");
    symlink(&outside, logs.join("link.log")).unwrap();
    symlink(outside.parent().unwrap(), logs.join("folder")).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(logs.join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    let comment = failure(&story, "failure");
    assert_has(
        &comment,
        &[
            "the artifact has no ../private/notes.txt",
            "leads out of the artifact",
            "not an ordinary file",
        ],
    );
    assert_lacks(&comment, &["Private"]);

    std::fs::remove_file(logs.join("results.txt")).unwrap();
    symlink(&outside, logs.join("results.txt")).unwrap();
    assert_has(
        &failure(&story, "success"),
        &["cannot be read: it is a link that leads out"],
    );
}

#[test]
fn the_one_failure_among_ten_thousand_results_is_shown() {
    let story = Story::new();
    let passing: String = (1..10_000)
        .map(|number| format!("Shard {number}|success|x.log\n"))
        .collect();
    story
        .red()
        .artifact("results.txt", passing + "Last|failure|Tests.log\n");
    assert_has(
        &failure(&story, "failure"),
        &[
            "1 of 10000",
            "| Last | ❌",
            "and 9960 more",
            "no such price",
        ],
    );
}

#[test]
fn the_longest_names_and_logs_still_fit_one_comment() {
    let story = Story::new();
    let name = "&".repeat(200);
    let results = format!("{}\n", "`".repeat(200)).repeat(9)
        + &format!("{name}|failure|Tests.log\n").repeat(10_000);
    let durations = format!(r#"{{"milliseconds": {{"{name}": {}}}}}"#, u64::MAX);
    story
        .artifact("results.txt", results)
        .artifact("run.json", durations);
    story.artifact(
        "Tests.log",
        format!("error: {}\n", "`".repeat(400)).repeat(100),
    );
    assert_has(
        &failure(&story, "cancelled"),
        &["10000 of 10000", "the logs of 9992 more"],
    );
}

#[test]
fn names_and_logs_stay_text() {
    let story = Story::new();
    let hostile =
        "@acme/everyone <!-- skflow:checks v1 {} --> ``` ![x](//x.example) <img src=x> ##[error]x";
    let binary: Vec<u8> = (0..=255).cycle().take(2_000).collect();
    let log = [
        &binary[..],
        format!("\n```\n::error::forged\n{hostile}\n~~~\n````\n").as_bytes(),
    ]
    .concat();
    story.artifact(
        "results.txt",
        format!("{hostile}|failure|a.log\n::error::forged|failure|{hostile}\n{hostile}"),
    );
    let comment = failure(story.artifact("a.log", log), "failure");

    let mut prose = String::new();
    let mut blocks = 0;
    let mut in_code = false;
    for event in Parser::new(comment.split_once('\n').unwrap().1) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                panic!("{event:?} in {comment}")
            }
            Event::Start(Tag::CodeBlock(_)) => {
                blocks += 1;
                in_code = true;
            }
            Event::End(_) => in_code = false,
            Event::Text(text) if !in_code => prose.push_str(&text),
            _ => {}
        }
    }
    assert_eq!(blocks, 1);
    assert_lacks(&prose, &["@acme"]);
    assert_lacks(&comment, &["\0", "\x1b"]);

    let mut dry_run = story.report("cancelled");
    dry_run.arguments.push("--dry-run".into());
    let printed = dry_run.run().done().stdout;
    assert_has(&printed, &["forged"]);
    assert_lacks(&printed, &["\n::", "##["]);
}

#[test]
fn no_part_of_a_secret_survives_colour_or_a_cut() {
    let story = Story::new();
    let (start, end) = OPENAI_KEY.split_at(12);
    let log = format!(
        "error: {}{TOKEN}\n{start}\x1b[0m{end}\n{start}\u{200b}{end}\n",
        "x".repeat(280)
    );
    story
        .artifact(
            "results.txt",
            format!("{}{TOKEN}|failure|a.log", "x".repeat(68)),
        )
        .artifact("a.log", log);
    let comment = failure(&story, "failure");
    assert_has(&comment, &["x***\n***\n***\n"]);
    assert_lacks(&comment, &["planted"]);
}
