"""From an issue to a reviewed, repaired pull request, with the real binary on this runner.

The comments, runs and reviews are real. GitHub would send their events to new jobs, so each is put
together here from what the API shows, and skflow is started on it in this job. What the trial
reads to judge a step, it reads as the maintainer, to leave the job's hourly allowance to skflow.
"""

import platform
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from trial import runs, script
from trial.client import Json
from trial.isolation import Lookout
from trial.launcher import Turn, launch
from trial.model import Model, start_model
from trial.repository import BOT, Repository, variable
from trial.table import Assumption, RefutedError, Row, UnsettledError, Verdict, expect, judge

THREADS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(last: 100) { nodes { isResolved } } } } }"""


@dataclass
class Story:
    repository: Repository
    binary: Path
    model: Model
    lookout: Lookout
    issue: int = 0
    pull: int = 0
    finding: int = 0
    # The first coding turn, and what its tools told the model.
    coding: Turn | None = None
    tool_output: str = ""
    # The pull request as that turn opened it.
    first_body: str = ""

    def plan(self) -> str:
        title = f"Totals are off by a cent on {variable('TRIAL_RUNNER')}"
        body = f"`total([0.104, 0.104])` in {script.CART} should be 0.21."
        issue = self.repository.open_issue(self.repository.maintainer, title, body)
        self.issue = issue["number"]
        self._expect_done(self._comment(self.issue, "/trial plan", script.planning()))
        labels = [
            it["name"] for it in self.repository.maintainer.get(f"/issues/{self.issue}/labels")
        ]
        comments = self.repository.maintainer.get(f"/issues/{self.issue}/comments")
        own = [it["body"] for it in comments if it["user"]["login"] == BOT]
        expect(any("Round the total once" in it for it in own), "No comment holds the plan.")
        return expect(
            sorted(labels) == ["agent:READY_TO_CODE", "cody:enabled"],
            f"{issue['html_url']} has a plan, and the labels {', '.join(labels)}.",
        )

    def code(self) -> str:
        # An approval counts only from the second after the plan.
        time.sleep(1)
        replies = script.coding(self.lookout, self.model)
        self.coding = self._comment(self.issue, "/trial code", replies)
        self.tool_output = self.model.was_told("tool")
        self._expect_done(self.coding)
        self.pull = int(self.coding.outputs["pr_url"].rpartition("/")[2])
        pull = self._expect_pull(script.FIRST, is_draft=True)
        self.first_body = pull["body"]
        return f"{pull['html_url']} is a draft with the change."

    def repair(self) -> str:
        run = self._check("failure")
        self._expect_done(self._run_ended(run, script.repairing()))
        expect("IndexError" in self.model.was_told("user"), "The model got no excerpt of the log.")
        self._expect_pull(script.REPAIRED, is_draft=True)
        return f"The model got the error from {run['html_url']}, and its repair is committed."

    def hand_over(self) -> str:
        self._expect_done(self._run_ended(self._check("success"), []))
        pull = self._expect_pull(script.REPAIRED, is_draft=False)
        asked = [user["login"] for user in pull["requested_reviewers"]]
        return expect(
            asked == [self.repository.maintainer_login],
            f"It is ready, and awaits the review of {', '.join(asked) or 'nobody'}.",
        )

    def review(self) -> str:
        lines = [line.strip() for line in self._cart().splitlines()]
        line = lines.index(script.REPAIRED) + 1
        self._expect_done(self._comment(self.pull, "/trial review", script.reviewing(line)))
        findings = self.repository.maintainer.get(f"/pulls/{self.pull}/comments")
        places = [(it["path"], it["line"]) for it in findings]
        expect(places == [(script.CART, line)], f"The comments on lines are at {places}.")
        self.finding = findings[0]["id"]
        expect("```suggestion" in findings[0]["body"], "The finding has no suggestion.")
        return f"The finding stands on line {line}, with its suggestion."

    def follow_up(self) -> str:
        words = "/trial code: do as the review says"
        self._expect_done(self._comment(self.pull, words, script.following_up(self.finding)))
        self._expect_pull(script.SUGGESTED, is_draft=True)
        comments = self.repository.maintainer.get(f"/pulls/{self.pull}/comments")
        is_answered = any(it.get("in_reply_to_id") == self.finding for it in comments)
        expect(is_answered, "The finding has no reply.")
        owner, name = self.repository.job.repository.split("/")
        data = self.repository.maintainer.graphql(THREADS, owner=owner, name=name, number=self.pull)
        threads = data["repository"]["pullRequest"]["reviewThreads"]["nodes"]
        expect([it["isResolved"] for it in threads] == [True], "The thread is not resolved.")
        return "It is a draft again with one more commit, and the thread is answered and resolved."

    def finish(self) -> str:
        self._expect_done(self._run_ended(self._check("success"), []))
        pull = self._expect_pull(script.SUGGESTED, is_draft=False)
        expect(f"Closes #{self.issue}" in pull["body"], "It does not close the issue.")
        return f"{pull['html_url']} is ready to merge."

    def sandbox_install(self) -> str:
        turn = self._coding_turn()
        if not self.lookout.has_run(self.tool_output):
            raise RefutedError(f"No command ran. The model was told: {self.tool_output[-500:]}")
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
        version = subprocess.check_output(["bwrap", "--version"], text=True).strip()
        observed = f"{version} ran on {system}, Linux {platform.release()}, {platform.machine()}."
        installing = turn.time_of("installing bubblewrap")
        # The sample's set-up is the first command after the probe.
        working = turn.time_of("setup: ")
        if installing is not None and working is not None:
            observed += f" Installing and probing it took {working - installing:.0f} s."
        else:
            observed += " It was there already."
        if turn.time_of("loading an AppArmor profile") is None:
            return f"{observed} No AppArmor profile was loaded."
        return f"{observed} It needed skflow's AppArmor profile."

    def sandbox_isolation(self) -> str:
        self._coding_turn()
        if not self.lookout.has_run(self.tool_output):
            raise UnsettledError("There was no sandbox. Mend that, and run the trial again.")
        inside = self.lookout.reached(self.tool_output)
        outside = self.lookout.reached_outside()
        return expect(
            bool(outside) and not inside,
            f"Outside, a command reached {', '.join(outside) or 'nothing'}. "
            f"Inside, it reached {', '.join(inside) or 'none of those'}.",
        )

    def sandbox_evidence(self) -> str:
        if not self.first_body:
            raise UnsettledError("There is no pull request. Mend that, and run the trial again.")
        for words in ("Passed", "fails before, passes after"):
            expect(words in self.first_body, f'The pull request does not say "{words}".')
        return "The pull request shows the passed check, and a test that fails before the fix."

    def _coding_turn(self) -> Turn:
        if self.coding is None:
            raise UnsettledError("Coding never started. Mend that, and run the trial again.")
        return self.coding

    def _comment(self, number: int, words: str, replies: Iterable[Json]) -> Turn:
        maintainer = self.repository.maintainer
        comment = maintainer.post(f"/issues/{number}/comments", {"body": words})
        event = {
            "action": "created",
            "issue": maintainer.get(f"/issues/{number}"),
            "comment": comment,
            "sender": comment["user"],
        }
        return self._handle("issue_comment", event, replies)

    def _run_ended(self, run: Json, replies: Iterable[Json]) -> Turn:
        event = {"action": "completed", "workflow_run": run, "sender": run["actor"]}
        return self._handle("workflow_run", event, replies)

    def _handle(self, name: str, event: Json, replies: Iterable[Json]) -> Turn:
        # A real job takes at least this long to start.
        self.repository.pause()
        self.model.replies = iter(replies)
        self.model.messages = []
        event["repository"] = self.repository.maintainer.get("")
        turn = launch(self.repository, self.binary, self.model.port, name, event)
        self.repository.pause()
        return turn

    def _expect_done(self, turn: Turn) -> None:
        status = turn.outputs.get("status")
        told = f"skflow exited with {turn.exit_code}, {status}: {turn.outputs.get('reason')}"
        expect(turn.exit_code == 0 and status == "done", told)
        is_heard = next(self.model.replies, None) is None
        expect(is_heard, f"The model was not heard to its end. {told}")

    def _check(self, conclusion: str) -> Json:
        """Lets the check of the branch's head run, as a maintainer has to."""
        run = runs.check_of(self.repository, self._head())
        if runs.is_held(run):
            if runs.approve(self.repository, run) is not None:
                # A re-run by a person frees it too.
                self.repository.maintainer.post(f"/actions/runs/{run['id']}/rerun")
            run = runs.ended(self.repository, run)
        expect(run["conclusion"] == conclusion, f"{run['html_url']} ended in {run['conclusion']}.")
        return run

    def _expect_pull(self, line: str, *, is_draft: bool) -> Json:
        expect(line in self._cart(), f"The branch lacks the line: {line}")
        pull: Json = self.repository.maintainer.get(f"/pulls/{self.pull}")
        state = "a draft" if pull["draft"] else "no draft"
        expect(pull["draft"] == is_draft, f"{pull['html_url']} is {state}.")
        return pull

    def _cart(self) -> str:
        return self.repository.read(script.CART, self._head())

    def _head(self) -> str:
        return self.repository.head(f"cody/issue-{self.issue}")


STEPS = [
    Assumption(
        "A maintainer's comment gets a plan and the state's labels.",
        "The launcher, the static binary's TLS and DNS, and reading code without a checkout",
        Story.plan,
    ),
    Assumption(
        "An approval gets a commit and a draft pull request.",
        "Coding, with the permissions of the workflow that `init` writes",
        Story.code,
    ),
    Assumption(
        "A failed run's log can be fetched from its redirect, and leads to a repair.",
        "Repairs",
        Story.repair,
    ),
    Assumption(
        "The job's token can end a draft and ask for a review.",
        "Handing a pull request over",
        Story.hand_over,
    ),
    Assumption(
        "The bot can review its own pull request, on a line and with a suggestion.",
        "Reviews",
        Story.review,
    ),
    Assumption(
        "The job's token can bring back the draft, reply in a thread and resolve it.",
        "Follow-ups",
        Story.follow_up,
    ),
    Assumption(
        "A pull request can be handed over a second time.",
        "The end of a follow-up",
        Story.finish,
    ),
]
SANDBOX = [
    Assumption(
        "bubblewrap can be had within 90 s, and passes the probe with all its flags.",
        'Every command. Without it, pull requests say "not tested"',
        Story.sandbox_install,
    ),
    Assumption(
        "A command in the sandbox reaches none of the job's files, tokens or ports.",
        "Letting a model run commands beside the job's secrets",
        Story.sandbox_isolation,
    ),
    Assumption(
        "The image's own Python runs in the sandbox.",
        "The evidence in a pull request",
        Story.sandbox_evidence,
    ),
]


def tell(repository: Repository, binary: Path) -> list[Row]:
    rows: list[Row] = []
    with start_model() as model:
        lookout = Lookout.for_this_job(model.port)
        story = Story(repository, binary, model, lookout)
        for step in STEPS:
            if any(row.verdict is Verdict.FAILED for row in rows):
                why = "An earlier step failed. Mend that, and run the trial again."
                rows.append(Row(step.name, step.claim, Verdict.OPEN, why, step.stake))
            else:
                rows.append(judge(step, story, is_github=repository.is_github))
        rows += [judge(it, story, is_github=repository.is_github) for it in SANDBOX]
    return rows
