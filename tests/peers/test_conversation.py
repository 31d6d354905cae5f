"""The agent's workflow as `skflow init` writes it, run by `act`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from support.act import Act, copy_action
from support.aimock import Aimock
from support.answer import StartAimock
from support.emulator import BOT as JOB_BOT
from support.emulator import WRITER, Emulator
from support.git import git, write_files
from support.rest import Json
from support.script import answer, calls, in_order
from support.site import Site
from support.skflow import Skflow
from support.supplement import Supplement, start_supplement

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


def push(head: str, by: Json = PERSON, is_draft: bool = False) -> tuple[str, Json]:
    pull = {"number": 8, "draft": is_draft, "head": {"repo": {"full_name": head}}}
    return "pull_request", {"action": "synchronize", "pull_request": pull, "sender": by}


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
    "a command to review": (comment("/agent review", on_pull=True), AGENT),
    "a review with a focus": (comment("/agent review: locks", on_pull=True), AGENT),
    "a push to a pull request": (push(REPOSITORY), AGENT),
    "a push to a draft": (push(REPOSITORY, is_draft=True), NOTHING),
    "a push to a fork": (push(FORK), NOTHING),
    "the App's push": (push(REPOSITORY, by=BOT), NOTHING),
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
    "a manual run": (("workflow_dispatch", {"inputs": {"target_number": "7"}}), AGENT),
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


BRANCH = "cody/issue-1"
CART = "src/cart.py"
PROJECT = {
    CART: "total = round(price)\n",
    ".github/workflows/ci.yml": """
        name: CI
        on: pull_request
        jobs: {test: {runs-on: ubuntu-latest, steps: [{uses: actions/checkout@v7}]}}
    """,
}


def edit(old: str, new: str) -> Json:
    return calls(("edit_file", {"path": CART, "old": old, "new": new}))


FIRST_COMMIT = (edit("round(price)", "prize"), answer("No longer rounded.", "READY_TO_CODE"))


@dataclass
class Project:
    """A repository on the emulator with what `init` wrote, whose events `act` runs."""

    site: Site
    extra: Supplement
    act: Act
    action: Path

    def handle(self, name: str, event: Json, model: Aimock, commit: str = "main") -> None:
        self.site.mirror()
        runner = {
            "GITHUB_TOKEN": self.site.github.tokens[JOB_BOT],
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/ai-agent.yml@refs/heads/main",
            # This is how act is told GITHUB_SHA.
            "SHA_REF": git(self.site.origin, "rev-parse", commit),
            "ANTHROPIC_BASE_URL": model.env()["ANTHROPIC_BASE_URL"],
        }
        job = self.act.run(
            name,
            event,
            workflow="ai-agent.yml",
            env=self.site.env() | self.extra.env() | runner,
            secrets={"ANTHROPIC_API_KEY": "planted-key"},
            actions={"org/skflow-action": self.action},
        )
        print(job.expect(0).output)

    def open_pull_request(self, model: Aimock) -> int:
        """One comment on an issue without a label."""
        repo = self.site.github.repo(by=WRITER)
        number = repo.open_issue("Totals are off", "By a cent.")
        self.handle("issue_comment", repo.comment(number, "/agent code: do not round"), model)
        (pull,) = repo.api.get("/pulls")
        assert self.cart() == "total = prize"
        return int(pull["number"])

    def cart(self) -> str:
        self.site.mirror()
        return git(self.site.origin, "show", f"{BRANCH}:{CART}")


@pytest.fixture
def project(site: Site, github: Emulator, act: Act, tmp_path: Path) -> Iterator[Project]:
    act.commit(PROJECT, with_action=False)
    site.skflow("init", cwd=act.repository).expect(0)
    act.commit({}, with_action=False)
    paths = git(act.repository, "ls-files").splitlines()
    site.start({path: (act.repository / path).read_text() for path in paths})

    # The workflow stays as it was written, so the action itself names the binary under test.
    action = copy_action(tmp_path / "action")
    manifest = yaml.safe_load((action / "action.yml").read_text())
    manifest["inputs"]["binary"]["default"] = str(site.skflow.binary)
    (action / "action.yml").write_text(yaml.safe_dump(manifest))
    with start_supplement(github) as extra:
        yield Project(site, extra, act, action)


def test_a_review_gets_a_commit_and_a_reply_under_the_default_branchs_settings(
    project: Project, aimock: StartAimock
) -> None:
    number = project.open_pull_request(aimock(in_order(*FIRST_COMMIT)))
    api = project.site.github.repo(by=WRITER).api
    # A review's job runs on the pull request's own commit, so these would be at hand.
    planted = {
        ".github/ai/agent.config.json": '{"trigger_phrases": ["/planted"]}',
        ".github/ai/prompts/CODE.md": "A PLANTED PROMPT",
        CART: "total = prize\n",
    }
    parent = git(project.site.origin, "rev-parse", BRANCH)
    commit = {"message": "Plant", "tree": project.site.tree(planted), "parents": [parent]}
    head = api.post("/git/commits", commit)["sha"]
    api.request("PATCH", f"/git/refs/heads/{BRANCH}", {"sha": head})
    event = project.extra.review(number, "", {CART: "/agent a typo"}, verdict="COMMENT")
    (remark,) = api.get(f"/pulls/{number}/comments")
    reply = {"comment_id": remark["id"], "text": "It is price now.", "resolved": True}
    model = aimock(
        in_order(edit("prize", "price"), answer("Fixed.", "READY_TO_CODE", replies=[reply]))
    )

    project.handle("pull_request_review", event, model, commit=BRANCH)

    assert project.cart() == "total = price"
    thread = {it["in_reply_to_id"]: it["body"] for it in api.get(f"/pulls/{number}/comments")}
    assert "It is price now." in thread[remark["id"]]
    assert project.extra.resolved == {remark["id"]}
    prompt = str(model.requests()[0]["body"]["messages"])
    assert "a typo" in prompt
    assert "A PLANTED PROMPT" not in prompt


def test_a_red_run_is_repaired_and_a_green_one_ends_the_draft(
    project: Project, aimock: StartAimock
) -> None:
    repair = (edit("prize", "price"), answer("Fixed the spelling.", "READY_TO_CODE"))
    model = aimock(in_order(*FIRST_COMMIT, *repair))
    number = project.open_pull_request(model)
    api = project.site.github.repo().api
    log = "NameError: name 'prize' is not defined"

    project.handle("workflow_run", project.extra.run("CI", BRANCH, "failure", log), model)

    assert project.cart() == "total = price"
    assert "NameError: name" in str(model.requests()[-1]["body"]["messages"])
    assert api.get(f"/pulls/{number}")["draft"]

    project.handle("workflow_run", project.extra.run("CI", BRANCH, "success"), model)

    pull = api.get(f"/pulls/{number}")
    assert not pull["draft"]
    assert [user["login"] for user in pull["requested_reviewers"]] == [WRITER]
    assert len(model.requests()) == 4
