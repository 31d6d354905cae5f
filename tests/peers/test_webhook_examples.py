"""Every payload that Octokit has recorded for the events that the agent's workflow listens to."""

import json
from pathlib import Path
from typing import Any

import pytest

from support.locations import NODE_MODULES
from support.rest import Json
from support.skflow import Skflow

EXAMPLES = NODE_MODULES / "@octokit/webhooks-examples/api.github.com/index.json"


def payloads_of(*names: str) -> list[Any]:
    return [
        pytest.param(event["name"], payload, id=f"{event['name']}-{payload['action']}-{index}")
        for event in json.loads(EXAMPLES.read_text())
        if event["name"] in names
        for index, payload in enumerate(event["examples"])
    ]


PAYLOADS = payloads_of("issues", "issue_comment", "pull_request")


def dry_run(skflow: Skflow, folder: Path, name: str, payload: Json) -> tuple[dict[str, str], str]:
    """The outputs, and what was printed."""
    event, outputs = folder / "event.json", folder / "outputs"
    event.write_text(json.dumps(payload))
    env = {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": event, "GITHUB_OUTPUT": outputs}
    finished = skflow("agent", "--event", event, "--provider=offline", "--dry-run", env=env)
    printed = finished.expect(0).stdout
    return dict(line.split("=", 1) for line in outputs.read_text().splitlines()), printed


def as_trigger(name: str, payload: Json) -> Json:
    """The same payload, had a maintainer called the agent on it."""
    key = "pull_request" if name == "pull_request" else "issue"
    switch = {"name": "agent:on"}
    labels = [*payload[key].get("labels", []), switch]
    payload = payload | {key: payload[key] | {"state": "open", "labels": labels}}
    if name == "issue_comment":
        return payload | {"action": "created", "comment": payload["comment"] | {"body": "/agent"}}
    return payload | {"action": "labeled", "label": switch}


@pytest.mark.parametrize(("name", "payload"), PAYLOADS)
def test_a_payload_is_skipped_with_its_reason(
    skflow: Skflow, tmp_path: Path, name: str, payload: Json
) -> None:
    outputs, printed = dry_run(skflow, tmp_path, name, payload)

    match payload["action"]:
        case "created":
            reason = "the comment has no trigger phrase"
        case "labeled":
            reason = f"the label `{payload['label']['name']}` is not a trigger"
        # These ask for a review, and without a token the pull request cannot be read.
        case "opened" | "ready_for_review" | "synchronize" if name == "pull_request":
            reason = "reading the pull request needs GITHUB_TOKEN"
        case action:
            reason = f"the event `{name}` ({action}) is not a trigger"
    assert (outputs["status"], outputs["reason"], printed) == ("skipped", reason, "")


@pytest.mark.parametrize(("name", "payload"), PAYLOADS)
def test_the_same_payload_as_a_trigger_is_answered(
    skflow: Skflow, tmp_path: Path, name: str, payload: Json
) -> None:
    outputs, printed = dry_run(skflow, tmp_path, name, as_trigger(name, payload))

    assert (outputs["status"], outputs["provider"]) == ("done", "offline"), outputs["reason"]
    assert "no model was used" in printed.lower()


@pytest.mark.parametrize(("name", "payload"), payloads_of("pull_request_review", "workflow_run"))
def test_a_review_or_a_run_that_asks_for_nothing_is_skipped_with_its_reason(
    skflow: Skflow, tmp_path: Path, name: str, payload: Json
) -> None:
    outputs, printed = dry_run(skflow, tmp_path, name, payload)

    match payload["action"]:
        # The command may be in one of the review's comments, which the event lacks.
        case "submitted":
            reason = "reading the pull request needs GITHUB_TOKEN"
        case "completed":
            reason = "the run was not on a branch of skflow's"
        case action:
            reason = f"the event `{name}` ({action}) is not a trigger"
    assert (outputs["status"], outputs["reason"], printed) == ("skipped", reason, "")
