//! Bundles, orders and reports that are refused before anything starts.

use super::*;
use crate::support::assert_has;

#[test]
fn an_order_that_cannot_run_is_refused_before_anything_starts() {
    let cases: [(&[&str], &str); 6] = [
        (
            &["{project: a, depends_on: b}", "{project: b, depends_on: a}"],
            "dependency cycle: a -> b -> a",
        ),
        (
            &["{project: api}", "{project: web, depends_on: apo}"],
            "unknown dependency `apo` (did you mean `api`?)",
        ),
        (
            &["{project: api}", "{project: api}"],
            "step `api`: duplicate id",
        ),
        (
            &["{project: api}", "{project: ../elsewhere}"],
            "`../elsewhere` is outside the workspace",
        ),
        (&["{project: api, id: -rf}"], "does not start with a dash"),
        (&["{project: api, verfy: make}"], "did you mean `verify`"),
    ];
    for (entries, cause) in cases {
        let workspace = Workspace::new(entries);
        workspace.dispatch().run().invalid(cause);
        assert!(workspace.events().is_empty() && !workspace.has(ORDER));
    }
}

#[test]
fn a_missing_project_a_link_that_leads_out_and_a_missing_coder_are_refused() {
    let workspace = Workspace::new(&["{project: api}", "{project: web}"]);
    let web = workspace.workspace.join("web");
    fs::remove_dir(&web).unwrap();
    workspace
        .dispatch()
        .run()
        .invalid("step `web`: the project `web` is not a folder");
    std::os::unix::fs::symlink(workspace.scratch.path(), &web).unwrap();
    workspace.dispatch().run().invalid("outside the workspace");
    fs::remove_file(&web).unwrap();
    fs::create_dir(&web).unwrap();
    workspace.write(
        "config/workflow.yaml",
        "dispatch: {command: [no-such-coder]}",
    );
    workspace
        .dispatch()
        .run()
        .invalid("`no-such-coder` is not installed");
    assert!(workspace.events().is_empty() && !workspace.has(ORDER));
}

#[test]
fn a_hand_edited_order_is_checked_and_then_obeyed() {
    let workspace = Workspace::new(&["{project: api}", "{project: web, depends_on: api}"]);
    workspace.dispatch().run().done();
    let order = workspace.read(ORDER);
    let faults = [
        ("status: done", "status: dome", "did you mean `done`"),
        ("schema_version: 1", "schema_version: 2", "upgrade skflow"),
        (
            "depends_on: []",
            "depends_on: [web]",
            "dependency cycle: api -> web -> api",
        ),
    ];
    for (old, new, cause) in faults {
        let edited = order.replacen(old, new, 1);
        workspace.write(ORDER, &edited);
        workspace.dispatch().run().invalid(cause);
        workspace
            .skflow(&["chain", ORDER, "api"])
            .run()
            .invalid(cause);
        assert_eq!(workspace.read(ORDER), edited);
    }
    let again = format!(
        "\u{feff}{}",
        order
            .replacen("status: done", "status: pending", 1)
            .replace('\n', "\r\n")
    );
    workspace.write(
        ORDER,
        again
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    workspace.dispatch().run().done();
    assert_eq!(
        (workspace.times("start api"), workspace.times("start web")),
        (2, 2)
    );
}

#[test]
fn chain_refuses_an_unknown_step_and_somebody_elses() {
    let workspace = Workspace::new(&["{project: api}", "{project: web, depends_on: api}"]);
    workspace.work("api", r#""$SKFLOW" chain "$SKFLOW_ORDER" web"#);
    workspace
        .dispatch()
        .env("SKFLOW", env!("CARGO_BIN_EXE_skflow"))
        .run()
        .failed("api failed");
    assert_has(
        &workspace.read("B-001/dispatch-order.run/logs/api.log"),
        &["cannot report for `web`"],
    );
    workspace
        .skflow(&["chain", ORDER, "wed"])
        .run()
        .invalid("there is no step `wed` (did you mean `web`?)");
    assert_eq!(workspace.statuses(), "api:failed web:pending");
}
