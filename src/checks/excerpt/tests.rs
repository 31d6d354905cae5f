//! Excerpts of made-up logs, and of real tools' logs.

use proptest::prelude::*;

use super::search::WINDOW;
use super::*;
use crate::testing::seeded;

fn of(log: impl AsRef<[u8]>, room: usize) -> String {
    excerpt(&mut io::Cursor::new(log), room).unwrap()
}

#[test]
fn an_error_is_found_where_it_straddles_two_reads_and_after_a_giant_line() {
    let after = "more\n".repeat(20_000);
    for length in (WINDOW as usize - 12..WINDOW as usize).chain([3 * WINDOW as usize]) {
        let shown = of(
            format!("{}\nerror: the cause\n{after}", "x".repeat(length)),
            4_000,
        );
        assert!(
            shown.starts_with("[…]\nerror: the cause\nmore\n"),
            "after {length} bytes: {shown}"
        );
    }
}

#[test]
fn errors_that_passing_tests_log_do_not_hide_the_closing_list() {
    let noise = format!("ERROR expected by this test\n{}", "line\n".repeat(20)).repeat(9);
    let shown = of(
        format!(
            "{noise}[ERROR] the cause\n{}",
            "module skipped\n".repeat(60)
        ),
        4_000,
    );
    assert!(shown.contains("[ERROR] the cause\n"), "{shown}");
}

#[test]
fn a_diagnosis_is_shown_above_any_number_of_lines_that_are_fine() {
    let cause = "p12/a.go:2:23: undefined: taxRate\n";
    let fine = "ok  \texample.com/shop/p13\t0.002s\n".repeat(40);
    assert!(of(format!("{fine}{cause}{fine}"), 4_000).contains(cause));
}

#[test]
fn a_short_log_is_shown_whole_as_a_terminal_would() {
    assert_eq!(
        of(
            "\u{feff}10%\r100%\r\n\x1b[31mno\x1b[0m\u{202e}\r\nend",
            4_000
        ),
        "100%\nno\nend\n"
    );
}

#[test]
fn a_log_of_one_giant_line_shows_its_start() {
    assert!(of("no price".repeat(100_000), 4_000).starts_with("no price"));
}

/// One of the three logs in a file of `tests/fixtures/logs/tools`, whose README has the format.
fn real_log(file: &str, column: usize) -> (String, Vec<&str>) {
    let mut log = String::new();
    let mut cause = Vec::new();
    for line in file.lines() {
        match line.as_bytes()[column] {
            b'+' => log.extend([&line[4..], "\n"]),
            b'?' => cause.push(&line[4..]),
            _ => {}
        }
    }
    (log, cause)
}

/// Each log also stands among the output of other commands, with the room that is left to it when
/// eight checks have failed.
#[test]
fn the_cause_and_its_place_are_in_the_excerpt_of_every_real_log() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/logs/tools");
    let others = "another command is at work\n".repeat(100);
    let mut missing = Vec::new();
    let mut logs = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().unwrap() != "logs" {
            continue;
        }
        let file = std::fs::read_to_string(&path).unwrap();
        for (column, place) in ["first", "middle", "last"].into_iter().enumerate() {
            let (log, cause) = real_log(&file, column);
            assert!(!cause.is_empty(), "{path:?}");
            logs += 1;
            let mut excerpts = vec![("alone", of(&log, 10_000))];
            // Where the tool names no line, only the end of its output can tell the cause.
            if !file.contains("... names no line") {
                excerpts.push(("among others", of(format!("{others}{log}{others}"), 3_750)));
            }
            for (setting, excerpt) in excerpts {
                for part in cause.iter().filter(|part| !excerpt.contains(*part)) {
                    let tool = path.file_stem().unwrap();
                    missing.push(format!("{tool:?}, {place}, {setting}: {part}"));
                }
            }
        }
    }
    assert!(logs >= 117 && missing.is_empty(), "{logs}: {missing:#?}");
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_log_gives_plain_text_within_its_room(
        pieces in prop::collection::vec(prop_oneof![
            prop::collection::vec(any::<u8>(), 0..400),
            (0..30usize).prop_map(|lines| [b"\nerror: x\n".to_vec(), b"y\n".repeat(lines)].concat()),
        ], 0..16),
        room in 100..4_000usize,
    ) {
        let shown = of(pieces.concat(), room);
        prop_assert!(shown.len() <= room);
        prop_assert!(!shown.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    }
}
