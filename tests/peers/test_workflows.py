"""The action, the repository's workflows and all that `skflow init` writes, judged by linters."""

import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from support.emulator import Emulator
from support.git import Files, commit_files
from support.locations import CHECKOUT
from support.process import clean_environment, run
from support.skflow import Skflow

SCRIPTS = '"scripts": {"lint": "x", "test": "y"}'
REPOSITORIES: dict[str, Files] = {
    "empty": {},
    "a guide to git": {"git's: guide.md": "<<<<<<< HEAD\n"},
    "every tool": {
        "Cargo.toml": "",
        "src/lib.rs": "",
        "rust-toolchain": "1.85",
        "api/pom.xml": "",
        "app/build.gradle": "",
        "app/src/test/AppTest.java": "",
        "bun/bun.lock": "",
        "bun/package.json": f"{{{SCRIPTS}}}",
        "it's: go/go.mod": "",
        "it's: go/main.go": "",
        "ml/requirements.txt": "",
        "ml/test_fit.py": "def test_fit(): ...",
        "pnpm/package.json": f"{{{SCRIPTS}}}",
        "pnpm/pnpm-lock.yaml": "",
        "yarn/package.json": f'{{"packageManager": "yarn@4.0.0", {SCRIPTS}}}',
    },
    "CI of its own": {
        ".github/workflows/ci.yml": "name: 'C++: [a] #1'\non: pull_request\njobs: {a: {uses: b}}"
    },
    "own triggers": {
        ".github/ai/agent.config.json": """
            {"trigger_phrases": ["o'bot #1"], "labels": {"agent_on": "AI: \\"on\\""}}"""
    },
}


def lint(workflows: list[Path], home: Path) -> None:
    assert workflows
    linters: list[list[str | Path]] = [
        ["actionlint", "-ignore", 'unexpected key "queue"'],
        ["check-jsonschema", "--builtin-schema", "vendor.github-workflows"],
        ["zizmor", "--offline", "--strict-collection"],
    ]
    for linter in linters:
        run([*linter, *workflows], cwd=home, env=clean_environment(home)).expect(0)

    inputs = yaml.safe_load((CHECKOUT / "action.yml").read_text())["inputs"]
    jobs = [job for file in workflows for job in yaml.safe_load(file.read_text())["jobs"].values()]
    for step in (step for job in jobs for step in job.get("steps", []) if "uses" in step):
        if step["uses"] in ("org/skflow-action@v1", "./"):
            assert step.get("with", {}).keys() <= inputs.keys()
            commands = [
                line.split(": ", 1)[1]
                for line in step.get("with", {}).get("checks", "").splitlines()
            ]
            for command in commands:
                shellcheck = ["shellcheck", "--shell=bash", "-"]
                run(shellcheck, cwd=home, env=clean_environment(home), stdin=command).expect(0)
        else:
            assert re.fullmatch(r"[\w./-]+@[0-9a-f]{40}", step["uses"])


def test_the_action_and_dependabot(tmp_path: Path) -> None:
    env = clean_environment(tmp_path)
    for schema, file in (
        ("github-actions", "action.yml"),
        ("dependabot", ".github/dependabot.yml"),
    ):
        check = ["check-jsonschema", "--builtin-schema", f"vendor.{schema}", file]
        run(check, cwd=CHECKOUT, env=env).expect(0)
        run(["zizmor", "--offline", "--strict-collection", file], cwd=CHECKOUT, env=env).expect(0)


@pytest.mark.parametrize("folder", [".github/workflows", "examples/workflows"])
def test_the_workflows_in_this_repository(folder: str, tmp_path: Path) -> None:
    lint(sorted((CHECKOUT / folder).glob("*.yml")), tmp_path)


def test_this_repository_runs_the_example_on_its_own_issues() -> None:
    own, example = (CHECKOUT / f"{top}/workflows/ai-agent.yml" for top in (".github", "examples"))
    assert own.read_text() == example.read_text()


@pytest.mark.parametrize("kind", REPOSITORIES)
@pytest.mark.parametrize("flag", ["--dispatch", "--app"])
def test_what_init_writes(kind: str, flag: str, skflow: Skflow, tmp_path: Path) -> None:
    commit_files(tmp_path, REPOSITORIES[kind])

    skflow("init", flag).expect(0)

    lint(sorted(tmp_path.glob(".github/workflows/ai-*")), tmp_path)


@pytest.mark.parametrize("via", ["federation", "bedrock", "vertex", "azure"])
@pytest.mark.parametrize("flags", [[], ["--app", "--provider=codex"]])
def test_what_init_writes_for_a_login(
    via: str, flags: list[str], skflow: Skflow, tmp_path: Path
) -> None:
    commit_files(tmp_path, REPOSITORIES["every tool"])

    skflow("init", "--via", via, *flags).expect(0)

    lint([tmp_path / ".github/workflows/ai-agent.yml"], tmp_path)


@pytest.mark.parametrize("flags", [[], ["--app"], ["--via=azure"]])
def test_what_an_update_makes_of_the_first_releases_workflows(
    flags: list[str], skflow: Skflow, tmp_path: Path
) -> None:
    shutil.copytree(CHECKOUT / "tests/setup/1.0.0", tmp_path / ".github/workflows")
    commit_files(tmp_path, REPOSITORIES["every tool"])

    patch = skflow("init", "--update", *flags).expect(0).stdout

    run(["git", "apply"], cwd=tmp_path, env=clean_environment(tmp_path), stdin=patch).expect(0)
    lint(sorted(tmp_path.glob(".github/workflows/*")), tmp_path)


def test_the_emulator_accepts_the_labels(skflow: Skflow, github: Emulator, tmp_path: Path) -> None:
    commit_files(tmp_path, {})

    for _run in range(2):
        skflow("init", "--labels", env=github.env()).expect(0)

    labels = {label["name"]: label for label in github.repo().api.get_all("/labels")}
    assert labels["agent:needs_human"]["description"] == "Waiting for a person"
    assert {"agent:on", "cody:code", "gemini"} < labels.keys()


@pytest.mark.skipif(not os.environ.get("SKFLOW_COMPAT"), reason="SKFLOW_COMPAT names no folder")
def test_the_kits_files_pass_the_preflight_after_migrating(skflow: Skflow, tmp_path: Path) -> None:
    shutil.copytree(Path(os.environ["SKFLOW_COMPAT"]) / "kit", tmp_path / ".github/ai")
    commit_files(tmp_path, {})
    keys = {f"{vendor}_API_KEY": "planted-key" for vendor in ("OPENAI", "ANTHROPIC", "GEMINI")}

    def models() -> set[str]:
        skflow("--check", "--out", "report.json", env=keys).expect(0)
        report = yaml.safe_load((tmp_path / "report.json").read_text())
        assert report["ok"]
        return {provider["model"] for provider in report["providers"]}

    retired = set(
        re.findall(r'"model": "(.*)"', (tmp_path / ".github/ai/agent.config.json").read_text())
    )
    skflow("init", "--migrate").expect(0)

    assert len(retired) == len(models() - retired) == 3
    lint(sorted(tmp_path.glob(".github/workflows/*")), tmp_path)
