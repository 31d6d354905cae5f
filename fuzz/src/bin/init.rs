//! What `init` reads and edits: workflows, shell scripts, Makefiles and `tox.ini`.

#![no_main]

use serde_json::Value;
use skflow::internals::{Piece, WorkflowEditor, make_target, parse_shell, tox_environment};

libfuzzer_sys::fuzz_target!(|text: &str| {
    an_edit_changes_one_key(text);
    words_are_whole(&parse_shell(text));
    // A comment above a script changes nothing.
    assert_eq!(parse_shell(&format!("# a\n{text}")), parse_shell(text));
    words_are_whole(&parse_shell(&tox_environment(text, "lint")));
    if let Some(recipe) = make_target(text, "lint") {
        assert!(text.contains("lint"));
        assert!(recipe.lines.iter().all(|line| !line.contains('\n')));
    }
});

/// An edit may be refused, or give a file that cannot be read, but never another meaning.
fn an_edit_changes_one_key(workflow: &str) {
    // `init` refuses a lone CR before it edits.
    if workflow.replace("\r\n", "").contains('\r') {
        return;
    }
    let mut editor = WorkflowEditor::new("ci.yml", workflow);
    let Ok(mut expected) = editor.value() else {
        return;
    };
    let job = expected.pointer_mut("/jobs/a");
    let Some(job) = job.and_then(|job| job.as_object_mut()) else {
        return;
    };
    job.insert("if".to_owned(), "new".into());
    if editor.set(&["jobs", "a", "if"], "if: new").is_ok()
        && let Ok(edited) = editor.value()
    {
        assert_eq!(trimmed(edited), trimmed(expected), "in {:?}", editor.text());
    }
}

/// A new key goes before the blank lines that end a script, which then loses them.
fn trimmed(value: Value) -> Value {
    match value {
        Value::String(text) => text.trim_end().into(),
        Value::Array(items) => items.into_iter().map(trimmed).collect(),
        Value::Object(fields) => {
            let fields = fields.into_iter();
            fields.map(|(key, value)| (key, trimmed(value))).collect()
        }
        other => other,
    }
}

fn words_are_whole(pieces: &[Piece]) {
    for piece in pieces {
        match piece {
            Piece::Subshell(inner) => words_are_whole(inner),
            Piece::Command(words) => {
                assert!(!words.is_empty());
                for word in words {
                    let is_quoted = word.contains(['"', '\'', '\\']);
                    assert!(!word.is_empty() && (is_quoted || !word.contains([' ', '\n', ';'])));
                }
            }
        }
    }
}
