//! Edits that must leave the rest alone: in a file, in a conflict, and in a pull request's body.

#![no_main]

use skflow::internals::{BodyEditor, Part, Safe, any_left, has_own, replace, unticked};
use skflow_fuzz::fields;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, old, new] = fields(input);
    a_replacement_ignores_line_ends(text, old, new);
    only_a_resolved_conflict_passes(text, old, new);
    a_part_changes_nothing_else(text, old, new);
    only_ticks_go(text);
});

fn a_replacement_ignores_line_ends(file: &str, old: &str, new: &str) {
    // Beside a lone CR, an edit can rightly make a line end that neither text had.
    let [lf_file, lf_old, lf_new] = [file, old, new].map(|text| text.replace("\r\n", "\n"));
    let has_lone_cr = [&lf_file, &lf_old, &lf_new]
        .iter()
        .any(|it| it.contains('\r'));
    match replace(file, old, new, true) {
        Ok(_) if has_lone_cr => {}
        Ok(replaced) => assert_eq!(
            replaced.text.replace("\r\n", "\n"),
            lf_file.replace(&lf_old, &lf_new)
        ),
        Err(_) => assert!(old.is_empty() || !lf_file.contains(&lf_old)),
    }
}

fn only_a_resolved_conflict_passes(around: &str, ours: &str, theirs: &str) {
    if [around, ours, theirs].into_iter().any(has_own) {
        return;
    }
    let marked = format!(
        "{around}\n<<<<<<< this-branch\n{ours}\n||||||| base\n=======\n{theirs}\n>>>>>>> base-branch\n"
    );
    assert!(any_left(&marked, &marked));
    assert!(any_left(
        &marked,
        &format!("{around}\n{ours}\n=======\n{theirs}\n")
    ));
    assert!(!any_left(&marked, &format!("{around}\n{ours}\n{theirs}\n")));
}

fn a_part_changes_nothing_else(summary: &str, old: &str, new: &str) {
    let [summary_shown, old, new] = [summary, old, new].map(|text| Safe::markdown(text, 5_000));
    let body = |tests: &Safe| {
        let summary = Part::Summary.marked(&summary_shown);
        format!("{summary}\n\nA person's\n\n{}", Part::Tests.marked(tests))
    };
    let mut editor = BodyEditor::new(&body(&old).replace('\n', "\r\n"));
    editor.set(Part::Tests, &new);
    if old.as_str().trim() != new.as_str().trim() {
        assert_eq!(editor.body, body(&new));
    }

    // In a body that anybody may have edited, a part that is found can be rewritten.
    let mut editor = BodyEditor::new(summary);
    if editor.get(Part::Tests).is_some() {
        editor.set(Part::Tests, &Safe::text("New"));
        assert_eq!(editor.get(Part::Tests), Some("New"));
    }
}

fn only_ticks_go(template: &str) {
    let shown = unticked(template);
    assert_eq!(shown.len(), template.len());
    for (before, after) in template.bytes().zip(shown.bytes()) {
        assert!(before == after || matches!((before, after), (b'x' | b'X', b' ')));
    }
}
