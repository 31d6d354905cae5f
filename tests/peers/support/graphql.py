"""GitHub's published GraphQL schema as the judge of operations and their answers."""

import json
from collections.abc import Sequence

from support.locations import SUPPORT
from support.process import clean_environment, run
from support.rest import Json


def faults(operations: Sequence[Json]) -> list[list[str]]:
    """What is wrong with each. An operation has a `query`, and may have `variables` and `data`."""
    command = ["node", str(SUPPORT / "graphql_judge.mjs")]
    env = clean_environment(SUPPORT)
    return list(run(command, cwd=SUPPORT, env=env, stdin=json.dumps(operations)).expect(0).json())
