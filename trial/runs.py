"""Finding, approving and awaiting the runs of the workflows in stage/.

The maintainer's token does the asking, since the job's has a fifth of its allowance.
"""

from trial.client import Json, RequestError
from trial.repository import Repository
from trial.table import RefutedError

CHECK = "trial-check.yml"
NAMES = "trial-names.yml"
QUEUE = "trial-queue.yml"
WITNESS = "trial-witness.yml"

# A run may have to wait for a runner.
RUN_MINUTES = 15


def told_by(run: Json) -> dict[str, str]:
    """A run's title is made of `key=value` words. So an event's fields are read without a log."""
    words = (word.partition("=") for word in run["display_title"].split())
    return {key: value for key, _, value in words}


def titled(repository: Repository, workflow: str, **wanted: str | int) -> Json | None:
    """The run whose title has these words, once it is listed."""

    def look() -> Json | None:
        for run in _listed(repository, workflow, "per_page=100"):
            if all(told_by(run).get(key) == str(value) for key, value in wanted.items()):
                return run
        return None

    return repository.wait_for(look)


def check_of(repository: Repository, commit: str) -> Json:
    """The check's run on this commit, once it has been held back or has ended."""

    def look() -> Json | None:
        return next(iter(_listed(repository, CHECK, f"head_sha={commit}")), None)

    run = repository.wait_for(look)
    if run is None:
        raise RefutedError(f"No run of {CHECK} started on {commit[:7]}.")
    return _once(repository, run, "completed", may_be_held=True)


def is_held(run: Json) -> bool:
    return "action_required" in (run["status"], run["conclusion"])


def approve(repository: Repository, run: Json) -> RequestError | None:
    """Gives GitHub's refusal, if any. Reports differ on whether the API can approve such a run."""
    try:
        repository.maintainer.post(f"/actions/runs/{run['id']}/approve")
    except RequestError as refusal:
        if refusal.status not in (403, 404, 409, 422):
            raise
        return refusal
    return None


def started(repository: Repository, run: Json) -> Json:
    return _once(repository, run, "in_progress")


def ended(repository: Repository, run: Json) -> Json:
    return _once(repository, run, "completed")


def now(repository: Repository, run: Json) -> Json:
    return dict(repository.maintainer.get(f"/actions/runs/{run['id']}"))


def _listed(repository: Repository, workflow: str, query: str) -> list[Json]:
    # A workflow that was only just committed may not be known yet.
    listing = repository.maintainer.find(f"/actions/workflows/{workflow}/runs?{query}")
    return [] if listing is None else list(listing["workflow_runs"])


def _once(repository: Repository, run: Json, status: str, *, may_be_held: bool = False) -> Json:
    def look() -> Json | None:
        current = now(repository, run)
        has_arrived = may_be_held if is_held(current) else current["status"] == status
        return current if has_arrived else None

    found = repository.wait_for(look, RUN_MINUTES)
    if found is None:
        raise RefutedError(f"The run {run['html_url']} never came to be {status}.")
    return found
