"""Workflow runs for the emulator, which starts none. It reads the default branch's workflows.

This is our own reading of GitHub's manual, and so shows nothing about GitHub. It knows just enough
for the trial's workflows, and all of a run happens before the request that caused it is answered.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from support.emulator import BOT
from support.git import git
from support.process import clean_environment, run
from support.rest import Json
from support.site import Site
from support.supplement import Supplement

FOLDER = ".github/workflows"


@dataclass
class Workflows:
    site: Site
    # It serves the runs and their logs to skflow.
    supplement: Supplement
    # By path.
    files: dict[str, Json] = field(default_factory=dict)
    disabled: set[str] = field(default_factory=set)

    def read(self) -> None:
        self.site.mirror()
        paths = git(self.site.origin, "ls-tree", "--name-only", "main", f"{FOLDER}/").split()
        for path in paths:
            self.files[path] = yaml.safe_load(git(self.site.origin, "show", f"main:{path}"))

    def listed(self) -> list[Json]:
        states = {False: "active", True: "disabled_manually"}
        return [
            {"id": number, "path": path, "state": states[path in self.disabled]}
            for number, path in enumerate(self.files)
        ]

    def pushed(self, pull: Json, paths: list[str], by: str) -> None:
        for path, trigger in self._subscribers("pull_request"):
            patterns = trigger.get("paths", ["*"])
            if any(fnmatch(changed, pattern) for changed in paths for pattern in patterns):
                made = self._add(path, by, {}, pull["head"]["ref"])
                if by == BOT:
                    made |= {"status": "completed", "conclusion": "action_required"}
                else:
                    self.carry_out(made)

    def happened(self, name: str, event: Json, by: str) -> None:
        for path, trigger in self._subscribers(name):
            if name == "workflow_run":
                ended = event["workflow_run"]["name"]
                if not any(_matches(pattern, ended) for pattern in trigger["workflows"]):
                    continue
            self.end(self._add(path, by, {"github": {"event": event}}), "success")

    def dispatch(self, file: str, inputs: Json, by: str) -> None:
        declared = self.files[f"{FOLDER}/{file}"][True]["workflow_dispatch"]["inputs"]
        assert inputs.keys() == declared.keys()
        is_busy = any(it["status"] == "in_progress" for it in self.supplement.runs)
        made = self._add(f"{FOLDER}/{file}", by, {"inputs": inputs})
        if inputs["role"] == "skip":
            self.end(made, "skipped")
        elif inputs["role"] == "hold":
            made["status"] = "in_progress"
        elif not is_busy:
            self.end(made, "success")

    def cancel(self, holder: Json) -> None:
        self.end(holder, "cancelled")
        for waiting in [it for it in self.supplement.runs if it["status"] == "pending"]:
            self.end(waiting, "success")

    def carry_out(self, made: Json) -> None:
        """Really runs the workflow's commands, on the run's commit."""
        self.site.mirror()
        (job,) = self.files[made["path"]]["jobs"].values()
        script = "\n".join(step["run"] for step in job["steps"] if "run" in step)
        with TemporaryDirectory() as name:
            clone = Path(name)
            git(clone, "clone", "--branch", made["head_branch"], str(self.site.origin), ".")
            ran = run(["bash", "-ec", script], cwd=clone, env=clean_environment(clone))
        self.supplement.keep_log(made["id"], ran.output)
        self.end(made, "failure" if ran.code else "success")

    def end(self, made: Json, conclusion: str) -> None:
        made |= {"status": "completed", "conclusion": conclusion}
        self.happened("workflow_run", {"workflow_run": made}, made["actor"]["login"])

    def _subscribers(self, event: str) -> list[tuple[str, Json]]:
        # YAML reads the key `on` as true.
        return [
            (path, workflow[True][event] or {})
            for path, workflow in self.files.items()
            if event in workflow[True] and path not in self.disabled
        ]

    def _add(self, path: str, by: str, contexts: Json, branch: str = "main") -> Json:
        api = self.site.github.repo().api
        repository = api.get("")
        workflow = self.files[path]
        number = len(self.supplement.runs) + 1
        made = {
            "id": number,
            "run_attempt": 1,
            "name": workflow["name"],
            "display_title": _filled(workflow.get("run-name", "A title"), contexts),
            "path": path,
            "workflow_id": list(self.files).index(path),
            "actor": {"login": by, "type": "Bot" if by == BOT else "User"},
            "status": "pending",
            "conclusion": None,
            "head_branch": branch,
            "head_sha": api.get(f"/git/ref/heads/{branch}")["object"]["sha"],
            "run_started_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "html_url": f"{repository['html_url']}/actions/runs/{number}",
            "repository": repository,
            "head_repository": repository,
        }
        self.supplement.runs.append(made)
        return made


def _filled(template: str, contexts: Json) -> str:
    def value(expression: re.Match[str]) -> str:
        found = contexts
        for key in expression[1].split("."):
            found = found.get(key, {})
        return str(found or "")

    return re.sub(r"\$\{\{ ([\w.]+) \}\}", value, template)


def _matches(pattern: str, name: str) -> bool:
    # But for the star, these patterns and their escapes read as regular expressions do.
    return re.fullmatch(pattern.replace("*", ".*"), name) is not None
