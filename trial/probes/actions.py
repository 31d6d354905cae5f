"""Which events start a workflow, and how its runs queue."""

from trial import runs
from trial.client import Client, Json
from trial.repository import Repository
from trial.table import Assumption, RefutedError, UnsettledError, expect


def check_of_a_pull(repository: Repository, by: Client, name: str) -> Json:
    pull = repository.propose(by, name, {"shop/notes.txt": f"{name} {repository.tag}\n"})
    return runs.check_of(repository, pull["head"]["sha"])


def dispatch(repository: Repository, name: str, role: str) -> Json:
    """Starts the queue's workflow, and gives that run."""
    inputs = {"group": repository.tag, "name": name, "role": role}
    body = {"ref": repository.default_branch, "inputs": inputs}
    repository.maintainer.post(f"/actions/workflows/{runs.QUEUE}/dispatches", body)
    run = runs.titled(repository, runs.QUEUE, group=repository.tag, name=name)
    if run is None:
        raise RefutedError(f"No run of {runs.QUEUE} started.")
    return run


def run_awaits_approval(repository: Repository) -> str:
    run = check_of_a_pull(repository, repository.job, "held")
    return expect(runs.is_held(run), f"The run is {run['status']}, {run['conclusion']}.")


def event_after_approval(repository: Repository) -> str:
    run = check_of_a_pull(repository, repository.job, "approved")
    if not runs.is_held(run):
        raise UnsettledError("The run needed no approval, so nothing rests on this here.")
    if refusal := runs.approve(repository, run):
        raise UnsettledError(
            f"The API does not approve it. Approve {run['html_url']} by hand: it holds if a run of "
            f'"Trial witness" follows with "run={run["id"]} conclusion=success". {refusal}'
        )
    conclusion = runs.ended(repository, run)["conclusion"]
    witness = runs.titled(repository, runs.WITNESS, run=run["id"], conclusion=conclusion)
    if witness is None:
        raise RefutedError(f"{run['html_url']} was approved and ended, and no event followed.")
    # It would be of no use if it had to be approved as well.
    heard = runs.ended(repository, witness)["conclusion"]
    return expect(heard == "success", f"The event started a run, which ended in {heard}.")


def names_are_patterns(repository: Repository) -> str:
    check = check_of_a_pull(repository, repository.maintainer, "names")
    queued = runs.ended(repository, dispatch(repository, "names", "pass"))
    for run, how in ((check, "a wildcard"), (queued, "escaped characters")):
        is_heard = runs.titled(repository, runs.NAMES, run=run["id"]) is not None
        expect(is_heard, f"The name with {how} did not match {run['name']}.")
    return f"A wildcard matched {check['name']}, and an escaped name {queued['name']}."


def review_in_conflict(repository: Repository) -> str:
    job = repository.job
    maintainer = repository.maintainer
    base = repository.branch(job, "ours", repository.commit(job, {"trial-conflict": "ours\n"}))
    head = repository.branch(job, "theirs", repository.commit(job, {"trial-conflict": "theirs\n"}))
    route = f"/pulls/{repository.open_pull(job, head, base)['number']}"
    is_mergeable = repository.wait_for(lambda: job.get(route)["mergeable"])
    expect(is_mergeable is False, f"With a conflict, mergeable is {is_mergeable}.")
    review = maintainer.post(f"{route}/reviews", {"event": "COMMENT", "body": "For the trial."})
    is_heard = runs.titled(repository, runs.WITNESS, review=review["id"]) is not None
    return expect(is_heard, f"The review started {'a' if is_heard else 'no'} run.")


def queue(repository: Repository) -> str:
    holder = runs.started(repository, dispatch(repository, "holder", "hold"))
    try:
        waiting = [dispatch(repository, name, "pass") for name in ("second", "third")]
        skipped = runs.ended(repository, dispatch(repository, "skipped", "skip"))["conclusion"]
        states = [runs.now(repository, run)["status"] for run in (holder, *waiting)]
    finally:
        if runs.now(repository, holder)["status"] != "completed":
            repository.maintainer.post(f"/actions/runs/{holder['id']}/cancel")
    ends = [runs.ended(repository, run)["conclusion"] for run in waiting]
    return expect(
        skipped == "skipped" and "completed" not in states and ends == ["success", "success"],
        f"A fourth run ended as {skipped} while the first three were {', '.join(states)}. "
        f"The two that had waited ended in {' and '.join(ends)}.",
    )


ASSUMPTIONS = [
    Assumption(
        "The bot's pull request gets a run, which waits for approval as `action_required`.",
        "Telling the maintainer to approve, and counting such a run as neither red nor green",
        run_awaits_approval,
    ),
    Assumption(
        "Once that run is approved and ends, it raises `workflow_run`.",
        "Every repair and every end of a draft, unless skflow has an App's token",
        event_after_approval,
    ),
    Assumption(
        "The names in `workflow_run.workflows` are globs, in which a backslash escapes.",
        "The trigger that `init` writes, and knowing which runs will still be heard of",
        names_are_patterns,
    ),
    Assumption(
        "A review starts a workflow even while its pull request has a conflict.",
        "A follow-up through a review on such a pull request. A comment does not depend on it",
        review_in_conflict,
    ),
    Assumption(
        "With `queue: max` no waiting job is cancelled, and a skipped job takes no place.",
        "Losing no command that comes during a turn",
        queue,
    ),
]
