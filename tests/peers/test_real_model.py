"""A real model in llama.cpp. It is tiny and talks nonsense, so only shapes are asserted."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml
from jsonschema import validate

from support import mermaid
from support.act import Act
from support.emulator import WRITER
from support.git import write_files
from support.llama import Llama
from support.locations import CHECKOUT
from support.relay import Relay, Reply, Request, forward_to, start_relay
from support.rest import Json
from support.site import STATES, Site
from support.skflow import Skflow

CONFIG = ".github/ai/agent.config.json"
CONTRACT = "schema/agent_contract.schema.json"
LOCAL_ACTION = """actions/checkout@v7
      - uses: ./
        with:
          binary: {binary}
"""
ISSUE = ("Totals are off by a cent", "Three items at 0.335 cost 1.02 instead of 1.01.")


@pytest.fixture
def dependencies() -> int:
    """How many a task may have. Whichever one the model names is made up."""
    return 0


@pytest.fixture
def model(llama: Llama, dependencies: int) -> Iterator[Relay]:
    """llama.cpp, seeded, and bounded because it would list tasks until it is cut off."""

    def bounded(node: Json) -> Json:
        if "depends_on" in node:
            node["depends_on"]["maxItems"] = dependencies
        limits = {"array": {"maxItems": 1}, "string": {"maxLength": 30}}
        return limits.get(str(node.get("type")), {}) | node

    def seeded(request: Request) -> Reply:
        sent = json.loads(request.body, object_hook=bounded) | {"seed": 1}
        # While tools are on offer the server enforces no schema, so only a cap stops the model.
        if "response_format" not in sent:
            sent["max_tokens"] = 20
        body = json.dumps(sent).encode()
        request.headers.replace_header("Content-Length", str(len(body)))
        return forward_to(llama.url)(Request(request.method, request.target, request.headers, body))

    with start_relay(seeded) as relay:
        yield relay


def short_contract(**properties: Json) -> str:
    """The server enforces these bounds, so the model can neither ramble nor draw a broken plan."""
    contract = json.loads((CHECKOUT / CONTRACT).read_text())
    contract["properties"]["comment_markdown"] |= {"minLength": 10, "maxLength": 30}
    for name in ("labels_add", "labels_remove"):
        contract["properties"][name] |= {"maxItems": 0}
    for name, bounds in properties.items():
        contract["properties"][name] |= bounds
    # skflow puts its own `plan` in `properties` while planning, and leaves `allOf` alone.
    no_waves = {"type": "array", "items": {"type": "object"}, "maxItems": 0}
    contract["properties"]["plan"] = no_plan = {"type": "object", "properties": {"waves": no_waves}}
    contract["allOf"] = [{"properties": {"plan": no_plan}}]
    return json.dumps(contract)


def install(act: Act, site: Site, *, tool_calls: int, contract: str) -> None:
    workflow = (CHECKOUT / "examples/workflows/ai-agent.yml").read_text()
    local = LOCAL_ACTION.format(binary=site.skflow.binary)
    workflow, count = re.subn(r"org/skflow-action@.*\n +with:\n", local, workflow)
    assert count == 1
    config = {"budget": {"max_tool_calls": tool_calls}, "max_output_tokens_ceiling": 1000}
    act.commit(
        {
            ".github/workflows/ai-agent.yml": workflow,
            CONFIG: json.dumps(config),
            ".github/ai/cody.json": json.dumps({"providers": {"default": "local"}}),
            f".github/ai/{CONTRACT}": contract,
            "src/cart.py": "total = sum(round(price, 2) for price in prices)\n",
        }
    )


def state_labels(site: Site, number: int) -> list[str]:
    labels = site.github.repo().labels(number)
    assert "agent:working" not in labels
    return [state for state in STATES if f"agent:{state}" in labels]


def test_two_comments_get_their_answers_in_one_thread_comment(
    act: Act, site: Site, llama: Llama, model: Relay
) -> None:
    staying = short_contract(next_state={"enum": ["UNDERSTANDING"]})
    install(act, site, tool_calls=2, contract=staying)
    env = site.env() | Llama(model.url).env()
    repo = site.github.repo(by=WRITER)
    number = repo.open_issue(*ISSUE, ["agent:on"])

    act.run("issue_comment", repo.comment(number, "/agent have a look"), env=env).expect(0)
    first = site.thread(number)
    assert llama.model in first["body"]
    assert state_labels(site, number) == ["UNDERSTANDING"]
    assert model.requests[0].json()["tool_choice"] == "auto"

    act.run("issue_comment", repo.comment(number, "/agent it is the euro"), env=env).expect(0)
    second = site.thread(number)
    assert second["id"] == first["id"]
    assert second["body"] != first["body"]
    assert "it is the euro" in model.requests[-1].body.decode()
    assert state_labels(site, number) == ["UNDERSTANDING"]


def test_cody_enabled_goes_on_from_state_to_state_by_itself(
    act: Act, site: Site, llama: Llama, model: Relay
) -> None:
    onward = short_contract(next_state={"enum": ["READY_TO_CODE"]}, needs_human={"enum": [False]})
    install(act, site, tool_calls=0, contract=onward)
    repo = site.github.repo(by=WRITER)
    number = repo.open_issue(*ISSUE)

    env = site.env() | Llama(model.url).env()
    act.run("issues", repo.label(number, "cody:enabled"), env=env).expect(0)

    assert llama.model in site.thread(number)["body"]
    assert state_labels(site, number) == ["READY_TO_CODE"]
    assert len(model.requests) == len(STATES)


def test_a_real_answer_streams_with_its_usage(skflow: Skflow, llama: Llama, tmp_path: Path) -> None:
    write_files(tmp_path, {f".github/ai/{CONTRACT}": short_contract()})
    summary = tmp_path / "summary"
    context = CHECKOUT / "examples/context.json"
    content_types = []

    def noting(request: Request) -> Reply:
        reply = forward_to(llama.url)(request)
        content_types.append(reply[1]["Content-Type"])
        return reply

    with start_relay(noting) as relay:
        env = Llama(relay.url).env() | {"GITHUB_STEP_SUMMARY": str(summary)}
        skflow("--provider=local", "--context", context, env=env, timeout=600).expect(0)

    assert set(content_types) == {"text/event-stream"}
    validate(json.loads((tmp_path / "ai_result.json").read_text()), json.loads(short_contract()))
    assert re.search(r"[1-9][\d,]* tokens in", summary.read_text())
    assert "estimated" not in summary.read_text()


@pytest.mark.parametrize("dependencies", [0, 1])
def test_a_plan_is_a_valid_dag_or_a_clear_failure(
    skflow: Skflow, model: Relay, tmp_path: Path
) -> None:
    write_files(tmp_path, {CONFIG: json.dumps({"max_output_tokens_ceiling": 400})})
    arguments = ("Add a README", "--no-recipe", "--provider=local", "--format=json")

    finished = skflow("plan", *arguments, env=Llama(model.url).env(), timeout=600)

    print(finished.output)
    assert model.requests
    if finished.code != 0:
        assert finished.expect(1).stdout == ""
        assert re.search("was cut off at|still invalid after 2 repairs: .+", finished.stderr)
        return
    dag = yaml.safe_load(finished.json()["dag"])
    validate(dag, yaml.safe_load((CHECKOUT / "schema/workflow-dag.yaml").read_text()))
    earlier: list[str] = []
    for task in (task for wave in dag["waves"] for task in wave["tasks"]):
        assert task["id"] not in earlier
        assert set(task["depends_on"]) <= set(earlier)
        earlier.append(task["id"])
    (chart,) = mermaid.parse([finished.json()["mermaid"]])
    assert len(chart.nodes) == len(earlier) > 0
