"""A repository on the emulator for the trial, behind what else the trial needs of GitHub.

Each answer that is made up here is as skflow assumes it to be. So the probes can be run, and
nothing is learnt about GitHub.
"""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.client import HTTPMessage
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import parse_qs, urlsplit

from support.emulator import BOT, WRITER, start_emulator
from support.process import clean_environment, run
from support.relay import Answerer, Relay, Reply, Request, git_server, start_relay
from support.rest import Json, Rest
from support.site import Site
from support.skflow import Skflow
from support.supplement import Supplement, json_reply, start_supplement
from support.workflows import FOLDER, Workflows

NAME = "skflow-throwaway"
MAINTAINER = WRITER
SIGNATURE = "jwt=planted-signature"
_OF_AN_ISSUE = (
    "id",
    "number",
    "title",
    "body",
    "state",
    "user",
    "labels",
    "html_url",
    "created_at",
    "updated_at",
)
DONE: Reply = (204, HTTPMessage(), b"")

# It gets a request, and what would answer that.
type Fault = Callable[[Request, Answerer], Reply]


def no_fault(request: Request, answer: Answerer) -> Reply:
    return answer(request)


def with_body(request: Request, body: Json) -> Request:
    content = json.dumps(body).encode()
    request.headers.replace_header("Content-Length", str(len(content)))
    return replace(request, body=content)


def changed(reply: Reply, change: Callable[[Any], Any]) -> Reply:
    status, headers, content = reply
    if status >= 400:
        return reply
    return status, headers, json.dumps(change(json.loads(content))).encode()


@dataclass
class Throwaway:
    site: Site
    supplement: Supplement
    workflows: Workflows
    api: Relay = field(init=False)
    # It serves git and images.
    server: Relay = field(init=False)
    fault: Fault = no_fault
    may_open_pulls: bool = False
    rulesets: dict[int, list[str]] = field(default_factory=dict)
    _edited: set[int] = field(default_factory=set)
    _one_at_a_time: Lock = field(default_factory=Lock)

    @property
    def rest(self) -> Rest:
        """Straight to the emulator."""
        return self.site.github.repo(by=MAINTAINER).api

    def env(self) -> dict[str, str]:
        return self.site.github.env() | {
            "GITHUB_API_URL": self.api.url,
            "GITHUB_GRAPHQL_URL": f"{self.api.url}/graphql",
            "GITHUB_SERVER_URL": self.server.url,
        }

    def answer_api(self, request: Request) -> Reply:
        with self._one_at_a_time:
            return self.fault(request, self._api)

    def answer_server(self, request: Request) -> Reply:
        with self._one_at_a_time:
            return self.fault(request, self._server)

    def _server(self, request: Request) -> Reply:
        if request.target.endswith(f".png?{SIGNATURE}"):
            return 200, HTTPMessage(), b"\x89PNG\r\n"
        if "/info/refs" in request.target:
            self.site.mirror()
        return git_server(self.site.folder)(request)

    def _api(self, request: Request) -> Reply:
        path = re.sub(r"^/repos/[^/]+/[^/]+", "", urlsplit(request.target).path)
        route = [request.method, *path.split("/")[1:]]
        by = self.supplement.login(request)
        for part in (self._settings, self._runs, self._issues, self._commits, self._pulls):
            if reply := part(route, request, by):
                return reply
        return self.supplement.answer(request)

    def _settings(self, route: list[str], request: Request, by: str) -> Reply | None:
        match route:
            case [_, "actions", "permissions", *_] | [_, "rulesets", *_] if by != MAINTAINER:
                return json_reply(403, {"message": "Resource not accessible by integration"})
            case ["GET", "actions", "permissions", "workflow"]:
                return json_reply(200, {"can_approve_pull_request_reviews": self.may_open_pulls})
            case ["PUT", "actions", "permissions", "workflow"]:
                self.may_open_pulls = request.json()["can_approve_pull_request_reviews"]
                return DONE
            case ["GET", "actions", "workflows"]:
                return json_reply(200, {"workflows": self.workflows.listed()})
            case ["PUT", "actions", "workflows", number, "disable"]:
                self.workflows.disabled.add(self.workflows.listed()[int(number)]["path"])
                return DONE
            case ["POST", "rulesets"]:
                number = len(self.rulesets) + 1
                self.rulesets[number] = request.json()["conditions"]["ref_name"]["include"]
                return json_reply(201, {"id": number})
            case ["DELETE", "rulesets", number]:
                del self.rulesets[int(number)]
                return DONE
            case ["GET", "branches", *name] if name:
                reference = "/".join(["refs/heads", *name])
                is_protected = any(reference in it for it in self.rulesets.values())
                return json_reply(200, {"protected": is_protected})
        return None

    def _runs(self, route: list[str], request: Request, by: str) -> Reply | None:
        runs = self.supplement.runs
        match route:
            case ["GET", "actions", "workflows", file, "runs"]:
                commits = parse_qs(urlsplit(request.target).query).get("head_sha")
                own = [it for it in reversed(runs) if it["path"] == f"{FOLDER}/{file}"]
                found = [it for it in own if commits is None or it["head_sha"] in commits]
                return json_reply(200, {"workflow_runs": found})
            case ["POST", "actions", "workflows", file, "dispatches"]:
                self.workflows.dispatch(file, request.json()["inputs"], by)
                return DONE
            case ["GET", "actions", "runs", number]:
                return json_reply(200, runs[int(number) - 1])
            case ["POST", "actions", "runs", number, "approve" | "rerun"] if by == MAINTAINER:
                self.workflows.carry_out(runs[int(number) - 1])
                return json_reply(201, {})
            case ["POST", "actions", "runs", number, "cancel"]:
                self.workflows.cancel(runs[int(number) - 1])
                return json_reply(202, {})
        return None

    def _issues(self, route: list[str], request: Request, by: str) -> Reply | None:
        match route:
            case ["POST", "issues", number, "labels"] if by != BOT:
                reply = self.supplement.answer(request)
                for name in request.json()["labels"]:
                    event = {"issue": self.rest.get(f"/issues/{number}"), "label": {"name": name}}
                    self.workflows.happened("issues", event, by)
                return reply
            case ["PATCH", "issues", number]:
                self._edited.add(int(number))
            case ["POST", "graphql"] if "lastEditedAt" in request.json()["query"]:
                number = request.json()["variables"]["number"]
                at = self.rest.get(f"/issues/{number}")["updated_at"]
                issue = {"lastEditedAt": at if number in self._edited else None}
                return json_reply(200, {"data": {"repository": {"issueOrPullRequest": issue}}})
            case ["GET", "issues", number] if "full+json" in request.headers["Accept"]:
                images = re.findall(r"assets/([\w-]+)", self.rest.get(f"/issues/{number}")["body"])
                tags = [f'<img src="{self.server.url}/1/2-{it}.png?{SIGNATURE}">' for it in images]
                return json_reply(200, {"body_html": "".join(tags)})
            case ["GET", "issues", number]:
                # The emulator does not show a pull request as an issue.
                for pull in self.rest.get_all("/pulls"):
                    if pull["number"] == int(number):
                        shared = {key: pull[key] for key in _OF_AN_ISSUE}
                        return json_reply(200, shared | {"pull_request": {"url": pull["url"]}})
        return None

    def _commits(self, route: list[str], request: Request, by: str) -> Reply | None:
        match route:
            case ["POST", "git", "trees"] if by == BOT:
                if any(entry["path"].startswith(FOLDER) for entry in request.json()["tree"]):
                    return json_reply(403, {"message": "Resource not accessible by integration"})
            case ["PATCH", "git", "refs", "heads", *name]:
                if request.json()["force"]:
                    self.site.mirror()
                reply = self.supplement.answer(request)
                if name == ["main"]:
                    self.workflows.read()
                for pull in self.rest.get_all("/pulls"):
                    if pull["head"]["ref"] == "/".join(name):
                        self._pushed(pull, by)
                return reply
        return None

    def _pulls(self, route: list[str], request: Request, by: str) -> Reply | None:
        answer = self.supplement.answer
        match route:
            case ["POST", "pulls"] if by == BOT and not self.may_open_pulls:
                words = "GitHub Actions is not permitted to create or approve pull requests."
                return json_reply(403, {"message": words})
            case ["POST", "pulls"]:
                reply = answer(request)
                self._pushed(json.loads(reply[2]), by)
                return reply
            case ["GET", "pulls"]:
                return changed(answer(request), lambda pulls: [self._at_head(it) for it in pulls])
            case ["GET", "pulls", _]:
                return changed(answer(request), self._in_full)
            case ["GET", "pulls", number, "files"]:
                return json_reply(200, self._files(self.rest.get(f"/pulls/{number}")))
            case ["GET", "pulls", number, "comments"]:
                head = self._at_head(self.rest.get(f"/pulls/{number}"))["head"]["sha"]
                return changed(
                    answer(request), lambda them: [self._placed(it, head) for it in them]
                )
            case ["POST", "pulls", number, "reviews"]:
                return self._review(self._at_head(self.rest.get(f"/pulls/{number}")), request, by)
        return None

    def _review(self, pull: Json, request: Request, by: str) -> Reply:
        review = request.json()
        is_refused = review["event"] != "COMMENT" and by == pull["user"]["login"]
        for comment in review.get("comments", []):
            is_refused |= comment["line"] > len(self._lines(comment["path"], pull["head"]["sha"]))
            # The emulator keeps only this.
            comment["position"] = comment["line"]
        if is_refused:
            return json_reply(422, {"message": "Unprocessable Entity"})
        reply = self.supplement.answer(with_body(request, review))
        if by != BOT:
            self.workflows.happened("pull_request_review", {"review": json.loads(reply[2])}, by)
        return reply

    def _placed(self, comment: Json, head: str) -> Json:
        line = comment["position"]
        if line is None:
            return comment
        then, now = (self._lines(comment["path"], it) for it in (comment["commit_id"], head))
        return comment | {"line": line if then[line - 1 : line] == now[line - 1 : line] else None}

    def _lines(self, path: str, commit: str) -> list[bytes]:
        return b64decode(self.rest.get(f"/contents/{path}?ref={commit}")["content"]).splitlines()

    def _pushed(self, pull: Json, by: str) -> None:
        self.workflows.pushed(pull, [file["filename"] for file in self._files(pull)], by)

    def _files(self, pull: Json) -> list[Json]:
        head = self._at_head(pull)["head"]["sha"]
        return list(self.rest.get(f"/compare/{pull['base']['sha']}...{head}")["files"])

    def _at_head(self, pull: Json) -> Json:
        """The emulator's pull requests stay at the commit that they were opened on."""
        reference = self.rest.get(f"/git/ref/heads/{pull['head']['ref']}")
        return pull | {"head": pull["head"] | {"sha": reference["object"]["sha"]}}

    def _in_full(self, pull: Json) -> Json:
        if pull["base"]["ref"] == "main":
            return self._at_head(pull)
        self.site.mirror()
        merge = ["git", "merge-tree", pull["base"]["ref"], pull["head"]["ref"]]
        merged = run(merge, cwd=self.site.origin, env=clean_environment(self.site.folder))
        return self._at_head(pull) | {"mergeable": merged.code == 0}


@contextmanager
def start_throwaway(folder: Path, skflow: Skflow, files: dict[str, str]) -> Iterator[Throwaway]:
    with start_emulator(folder, [NAME]) as github, start_supplement(github) as supplement:
        github.repo().add_collaborator(MAINTAINER, "admin")
        site = Site(github, skflow, folder)
        site.start(files)
        throwaway = Throwaway(site, supplement, Workflows(site, supplement))
        throwaway.workflows.read()
        with start_relay(throwaway.answer_api) as api, start_relay(throwaway.answer_server) as web:
            throwaway.api = api
            throwaway.server = web
            yield throwaway
