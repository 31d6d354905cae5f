"""Mermaid's own parser as the judge of flowcharts. Labels are the text that a reader sees."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from support.locations import SUPPORT
from support.process import clean_environment, run
from support.rest import Json


@dataclass(frozen=True)
class Node:
    id: str
    label: str
    classes: list[str]


@dataclass(frozen=True)
class Edge:
    start: str
    end: str
    label: str = ""


@dataclass(frozen=True)
class Subgraph:
    id: str
    label: str
    members: list[str]


@dataclass(frozen=True)
class Flowchart:
    nodes: list[Node]
    edges: list[Edge]
    subgraphs: list[Subgraph]


@dataclass(frozen=True)
class Rejected:
    error: str


def judge(diagrams: Sequence[str]) -> list[Flowchart | Rejected]:
    """Loading Mermaid takes seconds, so pass all of a test's diagrams at once."""
    finished = run(
        ["node", "mermaid_judge.mjs"],
        cwd=SUPPORT,
        env=clean_environment(SUPPORT),
        stdin=json.dumps(diagrams),
        timeout=600,
    )
    return [_verdict(answer) for answer in finished.expect(0).json()]


def parse(diagrams: Sequence[str]) -> list[Flowchart]:
    """Like `judge`, but fails the test on the first diagram that Mermaid rejects."""
    flowcharts = []
    for diagram, verdict in zip(diagrams, judge(diagrams), strict=True):
        assert isinstance(verdict, Flowchart), f"{verdict.error}\n\n{diagram}"
        flowcharts.append(verdict)
    return flowcharts


def _verdict(answer: Json) -> Flowchart | Rejected:
    if "error" in answer:
        return Rejected(answer["error"])
    return Flowchart(
        [Node(**node) for node in answer["nodes"]],
        [Edge(**edge) for edge in answer["edges"]],
        [Subgraph(**subgraph) for subgraph in answer["subgraphs"]],
    )
