//! DAGs, recipes and their drawings.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::config::Document;
use crate::testing::{assert_schema_file, hostile_markdown, seeded};

fn dag(yaml: &'static str) -> anyhow::Result<Dag> {
    Dag::parse(&Document::built_in("plan.yaml", yaml))
}

fn task(id: &str, depends_on: &[&str]) -> Task {
    Task {
        id: id.into(),
        depends_on: depends_on.iter().collect(),
        ..Task::default()
    }
}

fn recipes(patterns: &[(&str, &str)]) -> Recipes {
    let waves = "[{tasks: [{id: a, name: 'Do {goal}'}]}]";
    let mut files = Vec::new();
    for (name, patterns) in patterns {
        files.push(Document {
            name: format!("{name}.yaml"),
            text: format!("name: {name}\ntrigger_patterns: [{patterns}]\nwaves: {waves}").into(),
        });
    }
    Recipes::with(files).unwrap()
}

#[test]
fn schemas_are_current() {
    assert_schema_file::<Dag>("workflow-dag.yaml");
    assert_schema_file::<Recipe>("recipe.yaml");
}

#[test]
fn every_fault_is_reported_at_once_by_task_and_line() {
    let yaml = "waves:
- parallel: true
  tasks:
  - {id: a, depends_on: [c]}
  - {id: build, depends_on: [a]}
  - {id: a}
- tasks:
  - {id: c, depends_on: [a, biuld]}
- tasks: []";
    insta::assert_snapshot!(dag(yaml).unwrap_err(), @r"
    plan.yaml: wave 3 has no tasks
    plan.yaml: line 4: task `a`: dependency cycle: a -> c -> a
    plan.yaml: line 4: task `a`: forward dependency: `c` comes later
    plan.yaml: line 5: task `build`: it depends on `a` in the same parallel wave; move one of them, or set `parallel: false`
    plan.yaml: line 6: task `a`: duplicate id: an earlier entry has it too
    plan.yaml: line 8: task `c`: unknown dependency `biuld` (did you mean `build`?)
    ");
}

#[test]
fn yaml_reads_as_people_meant_it() {
    let yaml = "schema_version: 1 # a comment
created_at: 2027-01-02
waves:
- parallel: yes
  tasks:
  - &first {id: 1, name: no, description: , skills: }
  - {<<: *first, id: 1.10}
- tasks:
  - {id: 007, name: 1e3, depends_on: [1, 1.10]}
  - {id: true, depends_on: 1}";
    let dag = dag(yaml).unwrap();
    let tasks: Vec<_> = dag
        .waves
        .iter()
        .flat_map(|wave| &wave.tasks)
        .map(|task| {
            (
                &*task.id,
                &*task.name,
                task.depends_on.iter().collect::<Vec<_>>().join(" "),
            )
        })
        .collect();
    assert_eq!(
        tasks,
        [
            ("1", "no", "".into()),
            ("1.10", "no", "".into()),
            ("007", "1e3", "1 1.10".into()),
            ("true", "", "1".into())
        ]
    );
    assert!(dag.waves[0].parallel);
    assert_eq!(dag.created_at, "2027-01-02");
}

#[test]
fn a_recipe_is_named_after_its_file() {
    let file = Document::built_in(
        "recipes/a.yaml",
        "\nname: b\nwaves: [{tasks: [{id: x, depends_on: [x]}]}]",
    );
    insta::assert_snapshot!(Recipes::with(vec![file]).err().unwrap(), @r"
    recipes/a.yaml: line 2: the name `b` differs from the file's, `a`
    recipes/a.yaml: line 3: task `x`: dependency cycle: x -> x
    ");
}

#[test]
fn the_longest_phrase_wins_then_the_most_patterns_then_the_name() {
    let recipes = recipes(&[
        ("long", "tune the oven"),
        ("many", "tune, oven"),
        ("a", "tune"),
        ("b", "tune"),
        ("ja", "調整, c++"),
    ]);
    let chosen = |goal| {
        recipes
            .matching(goal)
            .map(|found| found.recipe.name.as_str())
    };
    assert_eq!(chosen("TUNE  the\noven"), Some("long"));
    assert_eq!(chosen("oven: tune it"), Some("many"));
    assert_eq!(chosen("tune it"), Some("a"));
    assert_eq!(chosen("attune the ovens"), None);
    assert_eq!(chosen("窯を調整する"), Some("ja"));
    assert_eq!(chosen("このovenを"), Some("many"));
    assert_eq!(
        recipes.named("a").unwrap().waves_for("{goal} $1")[0].tasks[0].name,
        "Do {goal} $1"
    );
}

#[test]
fn a_wave_title_has_its_prefix_once() {
    for (name, title) in [
        ("Wave 7: Build", "Wave 2: Build"),
        ("wave 2 - Build", "Wave 2: Build"),
        ("", "Wave 2"),
        ("Waveform", "Wave 2: Waveform"),
    ] {
        assert_eq!(
            Wave {
                name: name.into(),
                parallel: true,
                tasks: vec![]
            }
            .title(2),
            title
        );
    }
}

#[test]
fn a_diagram_keeps_ids_where_it_can() {
    let named = Task {
        name: "Say \"hi\" <b>".into(),
        agent_type: "quick".into(),
        status: Status::Done,
        ..task("task1", &[])
    };
    let waves = [Wave {
        name: "Go".into(),
        parallel: false,
        tasks: vec![named, task("end", &["task1"]), task("run-tests", &["end"])],
    }];
    insta::assert_snapshot!(mermaid::draw(&waves, Anchors::Shown));
}

#[test]
fn what_mermaids_renderer_would_act_on_is_parted() {
    assert_eq!(
        mermaid::escape(r"C:\new $$x fa:fa-x ¶ß"),
        "C#58;#92;<wbr>new #36;<wbr>#36;x fa#58;<wbr>fa-x #182;<wbr>ß"
    );
    let waves = [Wave {
        name: String::new(),
        parallel: true,
        tasks: vec![task("propertyIsEnumerable", &[])],
    }];
    assert!(mermaid::draw(&waves, Anchors::Hidden).contains("task1(["));
}

#[test]
fn a_graph_past_githubs_limits_is_reduced_and_says_so() {
    let chain = |edges: usize| -> Vec<Wave> {
        let later = (0..edges)
            .map(|number| task(&format!("t{number}"), &["first"]))
            .collect();
        [vec![task("first", &[])], later]
            .map(|tasks| Wave {
                name: String::new(),
                parallel: true,
                tasks,
            })
            .into()
    };
    let shown = |waves: &[Wave]| {
        let drawn = mermaid::draw(waves, Anchors::Hidden);
        diagram(waves, &drawn, usize::MAX).to_string()
    };
    assert!(!shown(&chain(500)).contains("Reduced"));
    let reduced = shown(&chain(501));
    assert!(
        reduced.contains("w1 --> w2") && reduced.contains("Reduced diagram: 502 tasks"),
        "{reduced}"
    );
}

#[test]
fn a_models_plan_must_be_narrow_and_verified() {
    let tasks: Vec<_> = (0..7)
        .map(|number| json!({ "id": format!("t{number}"), "verification": if number == 0 { " " } else { "x" } }))
        .collect();
    let faults =
        check_proposal(&json!({ "waves": [{ "parallel": true, "tasks": tasks }] })).unwrap_err();
    assert_eq!(
        faults,
        [
            "task `t0`: it has no verification",
            "wave 1 has more than 6 parallel tasks"
        ]
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn levels_respect_every_edge_or_name_a_real_cycle(edges in prop::collection::vec((0..8_usize, 0..8_usize), 0..10)) {
        let ids: Vec<String> = (0..8).map(|id| id.to_string()).collect();
        let of = |id: usize| edges.iter().filter(|(from, _)| *from == id).map(|(_, to)| to.to_string()).collect();
        let dependencies: Vec<Ids> = (0..8).map(of).collect();
        let nodes: Vec<Node<'_>> = ids.iter().zip(&dependencies).map(|(id, depends_on)| Node { id, depends_on }).collect();
        match levels(&nodes) {
            Ok(levels) => {
                let level = |id| levels.iter().position(|level| level.contains(id)).unwrap();
                prop_assert!(edges.iter().all(|(from, to)| level(from) > level(to)));
            }
            Err(faults) => for fault in faults {
                let path: Vec<usize> = fault.message["dependency cycle: ".len()..].split(" -> ").map(|id| id.parse().unwrap()).collect();
                prop_assert_eq!(path.first(), path.last());
                prop_assert!(path.len() > 1 && path.windows(2).all(|step| edges.contains(&(step[0], step[1]))));
            }
        }
    }

    #[test]
    fn a_dag_survives_its_own_yaml(text in prop_oneof![hostile_markdown(), "[-~0-9.:eno ]{0,5}", "null|true|0x1F|1_000"]) {
        let only = Task { name: text.clone(), description: text.clone(), skills: vec![text.clone()], ..task("a", &[]) };
        let waves = vec![Wave { name: text.clone(), parallel: true, tasks: vec![only] }];
        let written = Dag { goal: text, waves, ..dag("waves: [{tasks: [{id: a}]}]").unwrap() };
        let yaml = serde_saphyr::to_string(&written).unwrap();
        prop_assert_eq!(Dag::parse(&Document::decode("a".into(), yaml.as_bytes(), 9999).unwrap()).unwrap(), written);
    }
}
