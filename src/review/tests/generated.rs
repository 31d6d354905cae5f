//! Findings of every quality on diffs that git makes. They are judged without the code under test:
//! by the hunks' headers, by the head's bytes, and by applying what a Markdown parser finds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use super::*;

/// How often each case was reached.
type Tally = BTreeMap<&'static str, usize>;

const FILES: usize = 120;
#[rustfmt::skip]
const LINES: [&str; 14] = [
    "}", "", "    return None", "\tcall(a,  b)", "-- a comment", "++ b/x", "@@ -1 +1 @@", "```",
    "\\ No newline at end of file", "diff --git a/x b/x", "é 漢 😀", "a\rb", "\u{c}", " ",
];

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(folder);
    command.args(["-c", "user.name=Maintainer"]);
    command.args(["-c", "user.email=maintainer@example.com"]);
    let output = command.args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn any_line(random: &mut Rng) -> String {
    if random.u8(..3) == 0 {
        LINES[random.usize(..LINES.len())].to_owned()
    } else {
        format!("let value = {};", random.u32(..))
    }
}

/// Two commits, between which files are edited, renamed, added and removed.
fn two_commits(folder: &Path, random: &mut Rng) {
    let write = |path: &str, lines: &[String], number: usize, random: &mut Rng| {
        let end = if number.is_multiple_of(3) {
            "\r\n"
        } else {
            "\n"
        };
        let last = if random.u8(..3) == 0 { "" } else { end };
        std::fs::write(folder.join(path), lines.join(end) + last).unwrap();
    };
    let name = |number: usize| format!("{}{number}", ["f", "a b", "é", "b"][number % 4]);
    let commit = || {
        git(folder, &["add", "--all"]);
        git(folder, &["commit", "--message=Change"]);
    };
    git(folder, &["init", "--template="]);
    let mut files = Vec::new();
    for number in 0..FILES {
        let lines = Vec::from_iter((0..random.usize(..70)).map(|_| any_line(random)));
        if number % 10 != 1 {
            write(&name(number), &lines, number, random);
        }
        files.push(lines);
    }
    std::fs::write(folder.join("image"), b"\0a").unwrap();
    commit();
    for (number, mut lines) in files.into_iter().enumerate() {
        for _ in 0..random.usize(..4) {
            let start = random.usize(..=lines.len());
            let end = lines.len().min(start + random.usize(..3));
            let new = Vec::from_iter((0..random.usize(..4)).map(|_| any_line(random)));
            lines.splice(start..end, new);
        }
        let mut path = name(number);
        if matches!(number % 10, 2 | 3) {
            std::fs::remove_file(folder.join(&path)).unwrap();
            path += " moved";
        }
        if number % 10 != 2 {
            write(&path, &lines, number, random);
        }
    }
    std::fs::write(folder.join("image"), b"\0b").unwrap();
    commit();
}

/// A file's patch as GitHub lists it: without its header, and without its last line's end.
fn as_on_github(section: &str) -> Option<&str> {
    let patch = &section[section.find("\n@@ ")? + 1..];
    Some(patch.strip_suffix('\n').unwrap_or(patch))
}

fn hunks_by_their_headers(patch: &str) -> Vec<Range<usize>> {
    let mut hunks = Vec::new();
    for header in patch.split('\n').filter(|line| line.starts_with("@@ -")) {
        let new = &header.split(' ').nth(2).unwrap()[1..];
        let (start, count) = new.split_once(',').unwrap_or((new, "1"));
        let start: usize = start.parse().unwrap();
        hunks.push(start..start + count.parse::<usize>().unwrap());
    }
    hunks
}

/// What a model might say of one of these lines, and the range that it means.
fn any_claim(
    path: &str,
    lines: &[&str],
    hunks: &[Range<usize>],
    random: &mut Rng,
) -> (Claim, Range<usize>) {
    let mut line = random.usize(1..=lines.len());
    if let Some(hunk) = random.choice(hunks)
        && random.bool()
    {
        line = random.usize(hunk.start..=hunk.end).clamp(1, lines.len());
    }
    let start = line - random.usize(..line.min(9)) * random.usize(..2);
    let miscount = [0, 0, 0, 1, -1, 3, -7, 40][random.usize(..8)];
    let mut claim = Claim {
        path: path.to_owned(),
        start_line: Some(start.saturating_add_signed(miscount).max(1)),
        body: format!("Finding {}.", random.u64(..)),
        ..claim(line.saturating_add_signed(miscount), lines[line - 1])
    };
    match random.u8(..10) {
        0 => claim.quote += " but not so",
        1 => claim.quote = claim.quote.trim().to_owned(),
        _ => {}
    }
    if random.bool() {
        claim.suggestion = Some(format!(" first\n{}\n````\nlast", any_line(random)));
    }
    (claim, start..line + 1)
}

fn judge(folder: &Path, base: &str, head: &str, random: &mut Rng, tally: &mut Tally) {
    let output = git(folder, &["diff-tree", "-p", "-M", base, head]);
    let whole = Diff::of_git(&output, usize::MAX).unwrap();
    let sections: Vec<&str> = output.split("\ndiff --git ").collect();
    assert_eq!(
        whole.files().len(),
        output
            .lines()
            .filter(|it| it.starts_with("diff --git "))
            .count()
    );
    for (file, section) in whole.files().iter().zip(sections) {
        let Some(patch) = as_on_github(section) else {
            *tally.entry("a file without a patch").or_default() += 1;
            assert!(file.hunks.is_empty());
            continue;
        };
        let mut diff = Diff::new(usize::MAX);
        diff.add(file.path.clone(), file.status.clone(), Some(patch));
        assert_eq!(diff.files()[0].hunks, file.hunks);
        assert_eq!(diff.files()[0].listing, file.listing);
        if file.status == Status::Removed || patch.contains("+Subproject commit") {
            continue;
        }
        let text = git(
            folder,
            &["cat-file", "blob", &format!("{head}:{}", file.path)],
        );
        if !text.is_empty() {
            judge_file(diff, &hunks_by_their_headers(patch), &text, random, tally);
        }
    }
}

fn judge_file(diff: Diff, hunks: &[Range<usize>], text: &str, random: &mut Rng, tally: &mut Tally) {
    let mut reached = |what| *tally.entry(what).or_default() += 1;
    let lines: Vec<&str> = text.lines().collect();
    let file = diff.files()[0].clone();
    // What a reader would take for the same line.
    let letters =
        |line: &str| String::from_iter(line.chars().filter(char::is_ascii_graphic).take(150));
    if let diff::Listing::Text(listing) = &file.listing {
        for (number, line) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if let Ok(number) = number.parse::<usize>() {
                assert_eq!(letters(&line[1..]), letters(lines[number - 1]));
            }
        }
    }

    let source = Source::new(text);
    for _ in 0..12 {
        let (claim, meant) = any_claim(&file.path, &lines, hunks, random);
        let is_right = claim.line == meant.end - 1 && claim.quote == lines[claim.line - 1];
        let finding = match source.hold(&claim) {
            Verdict::Holds(finding) | Verdict::HoldsInPart(finding, _) => finding,
            Verdict::Fails(fault) => {
                assert!(!is_right || letters(&claim.quote).is_empty(), "{fault}");
                reached("sent back");
                continue;
            }
        };
        let line = finding.line();
        assert_eq!(letters(lines[line - 1]), letters(&claim.quote));
        assert!(!is_right || line == claim.line);
        if line != claim.line {
            reached("moved");
        }

        let review = Review::of(&draft(diff.clone(), vec![finding]), &[], 15);
        let Some(comment) = markdown::line_comments(&review).unwrap().pop() else {
            assert!(!hunks.iter().any(|hunk| hunk.contains(&line)));
            assert!(
                markdown::body(&review, 9_000)
                    .as_str()
                    .contains(&claim.body)
            );
            reached("in the body");
            continue;
        };
        let start = *comment.lines.start();
        assert_eq!(*comment.lines.end(), line);
        assert!(
            hunks
                .iter()
                .any(|it| it.contains(&start) && it.contains(&line))
        );
        reached("on a line");

        if let [applied] = &suggestions(comment.body.as_str())[..] {
            let replace = |range: Range<usize>, by: &str| {
                let mut result = lines.clone();
                result.splice(range.start - 1..range.end - 1, by.lines());
                result.join("\n")
            };
            // Where twins stand, a miscounted line can be a true quote of the other. Nothing can tell.
            let length = claim.line - claim.start_line.unwrap().min(claim.line);
            let claimed = line - length..line + 1;
            assert!(!is_right || claimed == meant);
            assert_eq!(
                replace(start..line + 1, applied),
                replace(claimed, claim.suggestion.as_ref().unwrap())
            );
            reached(if start < line {
                "a suggestion for a range"
            } else {
                "a suggestion"
            });
        }
    }
}

#[test]
fn no_anchor_is_outside_the_diff_or_on_other_text_and_a_suggestion_changes_exactly_its_lines() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = Rng::with_seed(7);
    two_commits(folder.path(), &mut random);
    let mut tally = Tally::new();
    judge(folder.path(), "HEAD~", "HEAD", &mut random, &mut tally);
    assert_eq!(tally.len(), 7, "{tally:#?}");
}
