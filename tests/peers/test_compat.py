"""The Node kit's own files, and real recipes, exactly as their users have them."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from jsonschema import validate

from support import mermaid
from support.answer import StartAimock
from support.emulator import WRITER
from support.locations import CHECKOUT, COMPAT
from support.script import PLAN, answer, in_order
from support.site import Site
from support.skflow import Skflow

assert COMPAT, "these tests need SKFLOW_COMPAT"
KIT, RECIPES = COMPAT / "kit", COMPAT / "recipes"
CONFIG = ".github/ai/agent.config.json"
MODELS = {
    name: provider["model"]
    for name, provider in json.loads((KIT / "agent.config.json").read_text())["providers"].items()
}
CHECK = ("--check", "--config", CONFIG, "--out", "ai_check.json")


@pytest.fixture
def project(tmp_path: Path) -> Path:
    shutil.copytree(KIT, tmp_path / ".github/ai")
    return tmp_path


@pytest.mark.parametrize(("key", "code"), [("a-key", 0), ("", 1)])
def test_check_writes_the_kits_report(skflow: Skflow, project: Path, key: str, code: int) -> None:
    skflow(*CHECK, "--provider", "codex", env={"OPENAI_API_KEY": key}).expect(code)

    report = json.loads((project / "ai_check.json").read_text())
    assert datetime.fromisoformat(report.pop("checked_at")).tzinfo
    codex = {"provider": "codex", "model": MODELS["codex"], "kind": "openai"}
    assert report == {
        "ok": bool(key),
        "providers": [codex | {"secret": "OPENAI_API_KEY", "secret_present": bool(key)}],
        "missing_secrets": [] if key else ["OPENAI_API_KEY"],
    }


def test_check_covers_every_provider_of_the_kit(skflow: Skflow, project: Path) -> None:
    skflow(*CHECK, env={"ANTHROPIC_API_KEY": "a-key"}).expect(1)

    report = json.loads((project / "ai_check.json").read_text())
    assert {entry["provider"]: entry["model"] for entry in report["providers"]} == MODELS
    assert report["missing_secrets"] == ["OPENAI_API_KEY", "GEMINI_API_KEY"]


def test_check_exits_2_for_an_unknown_provider_or_a_missing_file(
    skflow: Skflow, project: Path
) -> None:
    assert "`codx`" in skflow(*CHECK, "--provider", "codx").expect(2).stderr
    (project / CONFIG).unlink()
    assert CONFIG in skflow(*CHECK, "--provider", "codex").expect(2).stderr


def test_one_turn_writes_the_kits_contract(
    skflow: Skflow, project: Path, aimock: StartAimock
) -> None:
    said = answer("Round once.", "READY_TO_CODE")
    mock = aimock(in_order(said))
    template = ".github/ai/prompts/PLANNING.md"
    schema = ".github/ai/schema/agent_contract.schema.json"

    skflow(
        *("--config", CONFIG, "--provider", "claude", "--state", "PLANNING"),
        *("--template", template, "--schema", schema),
        *("--context", CHECKOUT / "examples/context.json", "--out", "ai_result.json"),
        env=mock.env(),
    ).expect(0)

    result = json.loads((project / "ai_result.json").read_text())
    validate(result, json.loads((project / schema).read_text()))
    assert result == json.loads(said["content"])
    (request,) = mock.requests()
    assert request["body"]["model"] == MODELS["claude"]
    assert longest_plain_line(project / template) in request["body"]["messages"][-1]["content"]


def longest_plain_line(template: Path) -> str:
    return max((line for line in template.read_text().splitlines() if "{{" not in line), key=len)


def test_cody_enabled_runs_three_states_on_the_providers_of_by_step(
    site: Site, aimock: StartAimock
) -> None:
    steps = {
        "UNDERSTANDING": answer("It rounds twice.", "PLANNING"),
        "PLANNING": answer("Round once.", "READY_TO_CODE", plan=PLAN),
        "READY_TO_CODE": answer("The plan holds.", "READY_TO_CODE"),
    }
    mock = aimock(in_order(*steps.values()))
    repo = site.github.repo(by=WRITER)
    files = (path for path in KIT.rglob("*") if path.is_file())
    site.start({f".github/ai/{path.relative_to(KIT)}": path.read_text() for path in files})
    number = repo.open_issue("Totals are off", "By a cent.")

    site.job("issues", repo.label(number, "cody:enabled"), "agent", env=mock.env()).expect(0)

    by_step = json.loads((KIT / "cody.json").read_text())["providers"]["by_step"]
    thread = site.thread(number)["body"]
    for (state, said), request in zip(steps.items(), mock.requests(), strict=True):
        assert request["body"]["model"] == MODELS[by_step[state]]
        prompt = request["body"]["messages"][-1]["content"]
        assert longest_plain_line(KIT / f"prompts/{state}.md") in prompt
        assert json.loads(said["content"])["comment_markdown"] in thread
    assert repo.labels(number) == ["agent:READY_TO_CODE", "cody:enabled"]
    assert repo.api.get("/pulls") == []


def test_the_recipes_list_match_plan_and_draw(skflow: Skflow, tmp_path: Path) -> None:
    shutil.copytree(RECIPES, tmp_path / "recipes")
    recipes = [yaml.safe_load(path.read_text()) for path in sorted(RECIPES.glob("*.yaml"))]
    listed = skflow("list-recipes", "--format=json").expect(0).json()["recipes"]
    assert len(recipes) == 4

    diagrams, sizes = [], []
    for recipe in recipes:
        assert {key: recipe[key] for key in ("name", "description")} in listed
        tasks = [task for wave in recipe["waves"] for task in wave["tasks"]]
        for phrase in recipe["trigger_patterns"]:
            goal = f"Please {phrase.upper()} today"
            planned = skflow("plan", goal, "--format=yaml").expect(0).stdout
            found = [task for wave in yaml.safe_load(planned)["waves"] for task in wave["tasks"]]
            assert [task["id"] for task in found] == [task["id"] for task in tasks]
            drawn = skflow("plan", goal, "--format=mermaid").expect(0).stdout
            assert skflow("visualize", "-", stdin=planned).expect(0).stdout == drawn
        diagrams.append(drawn)
        sizes.append((len(tasks), sum(len(task.get("depends_on", [])) for task in tasks)))

    assert [(len(chart.nodes), len(chart.edges)) for chart in mermaid.parse(diagrams)] == sizes
