//! Bundles, orders and the scheduler, without a driver.

use proptest::prelude::*;

use super::bundle::{Bundle, Driver};
use super::order::{Order, Step};
use super::schedule::Schedule;
use crate::config::{Document, FILE_LIMIT, Version1};
use crate::graph::Status;
use crate::testing::{assert_schema_file, hostile_markdown, seeded};

const STATUSES: [Status; 4] = [
    Status::Pending,
    Status::Running,
    Status::Done,
    Status::Failed,
];

fn steps(yaml: &'static str) -> anyhow::Result<Vec<Step>> {
    let document = Document::built_in("bundle.yaml", yaml);
    Bundle::parse(&document)?.steps(&document, Driver::Local)
}

#[test]
fn schemas_are_current() {
    assert_schema_file::<Order>("dispatch-order.yaml");
    assert_schema_file::<Bundle>("bundle.yaml");
}

#[test]
fn values_that_look_like_numbers_or_booleans_stay_as_typed() {
    let yaml = "downstream_bundles:\n- {id: 2, project: no, bundle: 007, depends_on: [1.10], verify: true}\n\
                - {id: 1.10, project: 2024, goal: yes}";
    let steps = steps(yaml).unwrap();
    let texts: Vec<[&str; 3]> = steps
        .iter()
        .map(|step| [&*step.id, &*step.project, &*step.prompt])
        .collect();
    assert_eq!(
        texts,
        [
            ["1.10", "2024", "yes"],
            ["2", "no", "Carry out the bundle 007"]
        ]
    );
    assert_eq!(steps[1].verify.as_deref(), Some("true"));
}

#[test]
fn a_slip_in_a_key_is_named() {
    let error = |yaml| steps(yaml).unwrap_err().to_string();
    assert!(error("downstream_bundle: []").contains("did you mean `downstream_bundles`"));
    assert!(
        error("downstream_bundles: [{project: a, depends: b}]")
            .contains("did you mean `depends_on`")
    );
    assert!(
        error("downstream_bundles: [{repo: a/b, goal: g}]")
            .contains("entry 1: expected `project: FOLDER`")
    );
    assert!(error("owner: someone").contains("nothing to dispatch"));
}

#[test]
fn an_order_that_could_not_be_read_back_is_not_written() {
    let yaml = "workspace_root: .\nsteps: [{id: a, project: a, prompt: a}]";
    let mut order = Order::parse(&Document::built_in("order", yaml)).unwrap();
    order.steps[0].prompt = "a".repeat(FILE_LIMIT);
    let error = order.to_yaml(&order.steps).unwrap_err();
    assert!(error.to_string().contains("larger than the limit of 5 MB"));
}

fn any_graph() -> impl Strategy<Value = Vec<Step>> {
    let step = (
        prop::collection::vec(any::<usize>(), 0..4),
        prop::sample::select(&STATUSES[..]),
    );
    prop::collection::vec(step, 1..12).prop_map(|steps| {
        let step = |(index, (earlier, status)): (usize, (Vec<usize>, Status))| Step {
            id: index.to_string(),
            depends_on: earlier
                .iter()
                .filter_map(|pick| pick.checked_rem(index))
                .map(|at| at.to_string())
                .collect(),
            status,
            ..Step::default()
        };
        steps.into_iter().enumerate().map(step).collect()
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_step_is_ready_exactly_while_it_is_pending_and_its_dependencies_are_done(
        steps in any_graph(),
        changes in prop::collection::vec((any::<usize>(), prop::sample::select(&STATUSES[..])), 0..30),
    ) {
        let mut schedule = Schedule::new(steps);
        for (pick, status) in changes {
            schedule.set(pick % schedule.steps().len(), status);
            let steps = schedule.steps();
            let is_done = |id: &str| steps[id.parse::<usize>().unwrap()].status == Status::Done;
            let is_ready = |&at: &usize| steps[at].status == Status::Pending && steps[at].depends_on.iter().all(is_done);
            prop_assert_eq!(schedule.ready().collect::<Vec<_>>(), (0..steps.len()).filter(is_ready).collect::<Vec<_>>());
        }
    }

    #[test]
    fn work_is_taken_back_exactly_where_something_before_it_is_not_done(steps in any_graph()) {
        // A step depends only on those before it, so one pass gives the right statuses.
        let mut expected = steps.clone();
        for index in 0..expected.len() {
            let is_done = |id: &str| expected[id.parse::<usize>().unwrap()].status == Status::Done;
            if expected[index].status != Status::Failed && !expected[index].depends_on.iter().all(is_done) {
                expected[index].status = Status::Pending;
            }
        }
        let mut schedule = Schedule::new(steps.into_iter().rev().collect());
        schedule.reset_premature_work();
        expected.reverse();
        prop_assert_eq!(schedule.steps(), expected);
    }

    #[test]
    fn an_order_reads_back_as_it_was_written(text in hostile_markdown(), other in "[ -~\n\t\u{85}\u{2028}]{0,200}") {
        let prompt = format!("{text}x{other}");
        let step = Step { id: "null".into(), project: "1e3".into(), prompt, verify: Some(other), ..Step::default() };
        let order =
            Order { schema: None, schema_version: Version1, upstream_bundle: text, made_from: None, workspace_root: "~".into(), steps: vec![step] };
        let document = Document::decode("order".into(), order.to_yaml(&order.steps).unwrap().as_bytes(), FILE_LIMIT).unwrap();
        prop_assert_eq!(Order::parse(&document).unwrap(), order);
    }
}
