//! What the model is told about the sandbox.

use super::examiner::Examined;
use super::intake::Intake;
use super::judge::Verdict;
use super::output;
use crate::brief::data;
use crate::checks::Check;
use crate::config::SandboxConfig;
use crate::markdown::fence;
use crate::sandbox::Ran;
use crate::text::cut;

/// For one command's output, in bytes.
const OUTPUT_ROOM: usize = 12_000;
/// For all the failures of one answer.
const FAILURES_ROOM: usize = 16_000;
const LIST_LIMIT: usize = 3_000;

pub const WITHOUT_SANDBOX: &str =
    "No command can be run in this turn, so check your work by reading.";

pub fn briefing(config: &SandboxConfig, checks: &[Check]) -> String {
    let mut parts = vec![
        "# Running commands".to_owned(),
        "The tool `run` works on the files as you have edited them. There is no network, so you \
         cannot install anything."
            .to_owned(),
    ];
    let checks: Vec<String> = checks
        .iter()
        .map(|check| format!("{}: {}", check.name, check.command))
        .collect();
    for (sentence, commands) in [
        ("This has been run to set the project up:", &config.setup),
        (
            "After your answer, this formats the files that you changed, so do not run it:",
            &config.format,
        ),
        (
            "Then these checks run, and a failure comes back to you. Run only the part that you \
             need meanwhile:",
            &checks,
        ),
    ] {
        if !commands.is_empty() {
            parts.push(format!("{sentence}\n{}", fence("", &commands.join("\n"))));
        }
    }
    parts.push(
        "If you add or change a test that fails without your fix, name it in the answer's \
         `proof`. It is run without the fix and with it, and the pull request shows both."
            .to_owned(),
    );
    parts.join("\n\n")
}

pub fn after_command(ran: &Ran, intake: &Intake, litter: &[String]) -> String {
    let mut lines = vec![output::with_ending(ran, OUTPUT_ROOM)];
    let taken: Vec<String> = intake
        .taken
        .iter()
        .map(|(path, what)| format!("{path} ({what})"))
        .collect();
    for (heading, items) in [
        (
            "These are now among your edits; delete any that should not be committed",
            &taken[..],
        ),
        ("These changes were undone", &intake.refused),
        (
            "These look like a tool's leavings, and will not be committed unless you write them \
             with write_file",
            litter,
        ),
    ] {
        if !items.is_empty() {
            let list = items.join("\n- ");
            lines.push(format!("{heading}:\n- {}", cut(&list, LIST_LIMIT)));
        }
    }
    lines.join("\n\n")
}

/// `reformatted` are the paths that `format` has just changed.
pub fn failures(failed: &[&Examined], reformatted: &[&str], repairs_left: usize) -> String {
    let room = (FAILURES_ROOM / failed.len() / 2).max(500);
    let mut parts = vec!["The checks were run on your change, and not all passed.".to_owned()];
    for Examined {
        row,
        first,
        on_base,
    } in failed
    {
        let heading = format!("{}: {}", row.name, row.command);
        parts.push(data(&heading, &output::with_ending(first, room)));
        match (row.verdict, on_base) {
            (Verdict::FailsOnBaseToo, Some(on_base)) => {
                let heading = format!("{}, without your change", row.name);
                parts.push(data(&heading, &output::with_ending(on_base, room)));
                parts.push(
                    "It failed before, too. Mend only what your change added or was meant to fix."
                        .to_owned(),
                );
            }
            (Verdict::OtherDependencies, _) => parts.push(
                "Manifests or lock files differ from those that were installed, and nothing can \
                 be installed now. If that is the only cause, leave it and say so."
                    .to_owned(),
            ),
            _ => {}
        }
    }
    if !reformatted.is_empty() {
        parts.push(format!(
            "The formatter changed these, so read them again before you edit: {}",
            cut(&reformatted.join(", "), LIST_LIMIT)
        ));
    }
    let chance = match repairs_left {
        0 => "This is your last chance; a check that still fails leaves the work unfinished.",
        _ => "If you cannot, say why and set `needs_human`.",
    };
    parts.push(format!(
        "Mend the cause, never the check, and then give your whole answer again. {chance}"
    ));
    crate::secrets::redact(&parts.join("\n\n")).into_owned()
}
