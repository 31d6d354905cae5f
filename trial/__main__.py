"""The command line: one command for each job of the workflow."""

import argparse
import sys
from pathlib import Path

from trial import prepare, story, table
from trial.client import RequestError
from trial.probes import actions, commits, issues, pulls, unused
from trial.repository import NotReadyError, Repository, variable

PROBES = [*issues.ASSUMPTIONS, *commits.ASSUMPTIONS, *pulls.ASSUMPTIONS, *actions.ASSUMPTIONS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m trial")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("prepare", help="put the sample and its workflows on the default branch")
    probes = commands.add_parser("probes", help="try each assumption about GitHub")
    names = [assumption.name for assumption in PROBES]
    probes.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    telling = commands.add_parser("story", help="go from an issue to a reviewed pull request")
    telling.add_argument("binary", type=Path)
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> int:
    repository = Repository.of_this_job()
    if arguments.command == "prepare":
        prepare.prepare(repository)
        return 0
    if arguments.command == "probes":
        rows = []
        for assumption in PROBES:
            if assumption.name in arguments.only:
                rows.append(table.judge(assumption, repository, is_github=repository.is_github))
                repository.pause()
        table.publish("What skflow assumes of GitHub", rows, unused.NOTE)
    else:
        rows = story.tell(repository, arguments.binary.resolve())
        table.publish(f"From an issue to a pull request, on {variable('TRIAL_RUNNER')}", rows)
    return int(any(row.verdict is table.Verdict.FAILED for row in rows))


try:
    sys.exit(run(parse_arguments()))
except (NotReadyError, RequestError) as error:
    print(f"::error title=trial::{table.one_line(str(error))}")
    sys.exit(2)
