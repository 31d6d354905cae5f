"""The agent's workflow as `skflow init` writes it, run by `act`."""

from pathlib import Path

import pytest

from support.act import Act
from support.git import write_files
from support.rest import Json
from support.skflow import Skflow

REPOSITORY = "owner/app"
FORK = "fork/app"
PERSON = {"login": "ada", "type": "User"}
BOT = {"login": "shop-agent[bot]", "type": "Bot"}

NOTHING: list[str] = []
AGENT = ["agent"]
BOTH = ["toolchain", "agent"]


def comment(body: str, *labels: str, by: Json = PERSON, on_pull: bool = False) -> tuple[str, Json]:
    issue: Json = {"number": 7, "labels": [{"name": name} for name in labels]}
    if on_pull:
        issue["pull_request"] = {"url": "pulls/7"}
    event = {"action": "created", "issue": issue, "comment": {"body": body}, "sender": by}
    return "issue_comment", event


def label(name: str) -> tuple[str, Json]:
    return "issues", {"action": "labeled", "issue": {"number": 7}, "label": {"name": name}}


def review(head: str, by: Json = PERSON) -> tuple[str, Json]:
    pull = {"number": 8, "head": {"repo": {"full_name": head}}}
    event = {"action": "submitted", "pull_request": pull, "review": {"body": None}, "sender": by}
    return "pull_request_review", event


def ended_run(head: str, branch: str) -> tuple[str, Json]:
    run = {
        "head_repository": {"full_name": head},
        "head_branch": branch,
        "conclusion": "success",
        "pull_requests": [{"number": 8}],
    }
    return "workflow_run", {"action": "completed", "workflow_run": run, "sender": BOT}


OWN_COMMENT = "<!-- skflow:reply v2 {} -->\nComment `/agent code`."
EVENTS = {
    "a command to code": (comment("/agent code: round once"), BOTH),
    "words, which may be a follow-up": (comment("@agent asking for a test too"), BOTH),
    "a question": (comment("/agent ask why?"), AGENT),
    "a command to plan": (comment("/agent plan"), AGENT),
    "a remark": (comment("Me too"), NOTHING),
    "an answer": (comment("In euros", "bug", "agent:needs_human"), AGENT),
    "a bot's remark": (comment("Stale", "agent:needs_human", by=BOT), NOTHING),
    "a remark on a pull request": (comment("Hm", "agent:needs_human", on_pull=True), NOTHING),
    "a bot's command": (comment("/agent", by=BOT), BOTH),
    "the App's own comment": (comment(OWN_COMMENT, "agent:needs_human", by=BOT), NOTHING),
    "a switch": (label("cody:enabled"), AGENT),
    "the button to code": (label("cody:code"), BOTH),
    "another label": (label("bug"), NOTHING),
    "a review without text": (review(REPOSITORY), BOTH),
    "a review of a fork": (review(FORK), NOTHING),
    "the App's reply in a thread": (review(REPOSITORY, by=BOT), NOTHING),
    "a run on the agent's branch": (ended_run(REPOSITORY, "cody/issue-7"), BOTH),
    "a run on another branch": (ended_run(REPOSITORY, "main"), NOTHING),
    "a run on a fork's branch of that name": (ended_run(FORK, "cody/issue-7"), NOTHING),
    "a manual run": (("workflow_dispatch", {"inputs": {"target_number": "7"}}), BOTH),
}


def noting_action(folder: Path, log: Path) -> Path:
    """An action that only writes its folder's name to the log."""
    step = f"{{shell: bash, run: echo {folder.name} >> {log}}}"
    write_files(folder, {"action.yml": f"runs: {{using: composite, steps: [{step}]}}"})
    return folder


@pytest.mark.parametrize("case", EVENTS)
def test_an_event_pays_only_for_the_steps_that_it_can_use(
    case: str, act: Act, skflow: Skflow, tmp_path: Path
) -> None:
    (name, event), expected = EVENTS[case]
    act.commit({"go.mod": "go 1.24\n", "a.go": "package a\n"}, with_action=False)
    skflow("init", cwd=act.repository).expect(0)
    log = tmp_path / "steps"
    log.touch()
    actions = {
        "actions/setup-go": noting_action(tmp_path / "toolchain", log),
        "org/skflow-action": noting_action(tmp_path / "agent", log),
    }

    env = {"GITHUB_REPOSITORY": REPOSITORY}
    act.run(name, event, workflow="ai-agent.yml", env=env, actions=actions).expect(0)

    assert log.read_text().split() == expected
