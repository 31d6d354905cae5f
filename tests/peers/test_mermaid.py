"""Mermaid's parser reads back what `visualize` was given, however awkward."""

import json
import re
from itertools import pairwise
from pathlib import Path
from random import Random

from support import mermaid
from support.mermaid import Flowchart
from support.rest import Json
from support.skflow import Skflow

DAGS = 500
STATUSES = ("pending", "running", "done", "failed")
KEYWORDS = """
    end graph flowchart flowchart-elk swimlane-beta subgraph style default linkStyle interpolate
    classDef class href click call direction accTitle accDescr _self _blank _parent _top
    TB TD BT RL LR BR o x v 0 7 007 1e3 wave1 wave2 task1 task2 w1 flow_start flow_end Start End
    root __proto__ constructor toString hasOwnProperty prototype pending running done failed
""".split()  # noqa: SIM905
MARKUP = [
    *"\"'`()[]{}<>|\\/#&;:@*_~^%$!?=+-.,",
    *("direction LR", "direction\tTB", "%%{init: {}}%%", "%%{", "%% note", "style a:#f;"),
    *("classDef a fill:#f00;", "fa:fa-x", "fab:fa-github", "$$x^2$$", "$$", "a@{ shape: hex }"),
    *("**bold**", "_it_", "`code`", "# title", "1. one", "- item", "[a](b)", "![a](b)", "---"),
    *("&amp;", "&#35;", "#35;", "#quot;", "<br/>", "<b>b</b>", "<script>", "Vec<T>", "\\n"),
    *("-->", "--o", "x--x", "==>", "-.->", "~~~", ":::done", '"])', "ﬂ°°35¶ß", "a\nb"),
    *(
        "设计",
        "日本語のテスト",
        "한국어",
        "مرحبا",
        "é",
        "🚀",
        "👩‍💻",
        "a b",
        "a-b",
        "a_b",
        "a.b",
        "a/b",
    ),
]


def awkward(random: Random, words: list[str]) -> str:
    cases = (str, str, str, str.upper, str.lower, str.title)
    parts = (random.choice(cases)(word) for word in random.choices(words, k=random.randint(1, 3)))
    return random.choice(("", "", "-", "-", "_", " ", ".")).join(parts)


def random_dag(seed: int) -> Json:
    random = Random(seed)
    waves, ids = [], list[str]()
    for _ in range(random.randint(1, 4)):
        earlier, tasks = ids.copy(), []
        for _ in range(random.randint(1, 4)):
            while (name := awkward(random, random.choice((KEYWORDS, KEYWORDS, MARKUP)))) in ids:
                pass
            ids.append(name)
            task = {
                "id": name,
                "name": awkward(random, KEYWORDS + MARKUP),
                "agent_type": awkward(random, KEYWORDS + MARKUP),
                "depends_on": random.sample(earlier, min(len(earlier), random.randint(0, 3))),
                "status": random.choice(STATUSES),
            }
            tasks.append(task)
        waves.append({"name": awkward(random, MARKUP), "parallel": True, "tasks": tasks})
    return {"waves": waves}


def on_one_line(text: str) -> str:
    return " ".join(text.split())


def assert_shows(chart: Flowchart, dag: Json, *, anchors: bool) -> None:
    tasks = [task for wave in dag["waves"] for task in wave["tasks"]]
    # Mermaid keeps nodes in the order in which they were declared.
    expected = [
        (f"{on_one_line(task['agent_type'])}\n{on_one_line(task['name'])}", [task["status"]])
        for task in tasks
    ] + ([("Start", []), ("End", [])] if anchors else [])
    assert [(node.label, node.classes) for node in chart.nodes] == expected

    drawn = {task["id"]: node.id for task, node in zip(tasks, chart.nodes, strict=False)}
    edges = [(drawn[need], drawn[task["id"]]) for task in tasks for need in task["depends_on"]]
    if anchors:
        start, end = (node.id for node in chart.nodes[-2:])
        first = [(start, id) for id in drawn.values() if all(id != to for _, to in edges)]
        last = [(id, end) for id in drawn.values() if all(id != source for source, _ in edges)]
        edges += first + last
    assert sorted((edge.start, edge.end) for edge in chart.edges) == sorted(edges)

    assert [(group.label, set(group.members)) for group in chart.subgraphs] == [
        (f"Wave {number}: {on_one_line(wave['name'])}", {drawn[t["id"]] for t in wave["tasks"]})
        for number, wave in enumerate(dag["waves"], 1)
    ]
    assert not {group.id for group in chart.subgraphs} & set(drawn.values())


def test_every_node_text_and_edge_of_random_dags_is_found(skflow: Skflow) -> None:
    cases = [(random_dag(seed), anchors) for seed in range(DAGS) for anchors in (False, True)]
    diagrams = [
        skflow(
            "visualize", "-", *["--anchors"] * anchors, stdin=json.dumps(dag, ensure_ascii=False)
        )
        .expect(0)
        .stdout
        for dag, anchors in cases
    ]

    for (dag, anchors), chart in zip(cases, mermaid.parse(diagrams), strict=True):
        assert_shows(chart, dag, anchors=anchors)


def test_a_summary_draws_a_graph_past_githubs_limits_by_wave(
    skflow: Skflow, tmp_path: Path
) -> None:
    random, width = Random(0), 20
    names = [awkward(random, MARKUP) for _ in range(30)]

    def task(wave: int, place: int) -> Json:
        needs = [f"{wave - 1}-{other}" for other in range(2) if wave > 0]
        return {"id": f"{wave}-{place}", "depends_on": needs, "status": STATUSES[wave % 4]}

    waves = [
        {"name": name, "tasks": [task(wave, place) for place in range(width)]}
        for wave, name in enumerate(names)
    ]
    summary = tmp_path / "summary.md"
    dag = json.dumps({"waves": waves}, ensure_ascii=False)
    skflow("visualize", "-", stdin=dag, env={"GITHUB_STEP_SUMMARY": summary}).expect(0)

    assert "Reduced diagram" in summary.read_text()
    (chart,) = mermaid.parse(re.findall(r"```mermaid\n(.*?)```", summary.read_text(), re.DOTALL))
    for wave, (name, node) in enumerate(zip(names, chart.nodes, strict=True)):
        status = STATUSES[wave % 4]
        progress = f"{width if status == 'done' else 0} of {width} done"
        assert node.label == f"Wave {wave + 1}: {on_one_line(name)}\n{progress}"
        assert node.classes == [status]
    ids = [node.id for node in chart.nodes]
    assert [(edge.start, edge.end) for edge in chart.edges] == list(pairwise(ids))
