#!/usr/bin/env python3
"""Measures how often `skflow locate` finds the files that the fix of a real issue changed.

ISSUES has a JSON object on each line, with `repo` (OWNER/NAME), `commit` (before the fix), `title`,
`body`, `files` (those that the fix changed) and, if it is known, `language`. CLONES has a clone of
each repository, bare or not, as OWNER/NAME, OWNER__NAME or NAME. It needs GNU time.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CUTOFFS = (1, 3, 5, 10)


@dataclass
class Result:
    # How long the ranking must be to hold all changed files. None if it lacks one.
    needed: int | None
    wall_ms: float
    cpu_ms: float
    peak_mb: float


def find_clone(clones: Path, repo: str) -> Path:
    for name in (repo, repo.replace("/", "__"), repo.split("/")[-1]):
        if (clones / name / ".git").exists() or (clones / name / "HEAD").exists():
            return clones / name
    sys.exit(f"{clones} has no clone of {repo}")


def measure(binary: str, clone: Path, issue: dict[str, Any]) -> Result:
    locate = [binary, "locate", "-", "--commit", issue["commit"], "--format", "json"]
    started = time.perf_counter()
    run = subprocess.run(
        ["time", "--format=%U %S %M", *locate, "--limit", str(max(CUTOFFS))],
        input=f"{issue['title']}\n{issue['body'] or ''}",
        cwd=clone,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    wall_ms = (time.perf_counter() - started) * 1000
    if run.returncode != 0:
        sys.exit(f"{issue['repo']} at {issue['commit']}: {run.stderr}")
    *warnings, usage = run.stderr.splitlines()
    for warning in warnings:
        print(f"{issue['repo']} at {issue['commit']}: {warning}", file=sys.stderr)
    user, system, peak_kib = map(float, usage.split())
    paths = [file["path"] for file in json.loads(run.stdout)["files"]]
    needed = None
    if set(issue["files"]) <= set(paths):
        needed = 1 + max(paths.index(path) for path in issue["files"])
    return Result(needed, wall_ms, (user + system) * 1000, peak_kib * 1024 / 1e6)


def row(name: str, results: list[Result]) -> str:
    cells = [name, str(len(results))]
    for cutoff in CUTOFFS:
        found = sum(result.needed is not None and result.needed <= cutoff for result in results)
        cells.append(f"{100 * found / len(results):.1f}")
    cells.append(f"{statistics.median(result.wall_ms for result in results):.0f}")
    cells.append(f"{statistics.median(result.cpu_ms for result in results):.0f}")
    cells.append(f"{max(result.peak_mb for result in results):.1f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path, metavar="ISSUES")
    parser.add_argument("clones", type=Path, metavar="CLONES")
    parser.add_argument("--binary", default="skflow", help="a path, or a name on PATH")
    parser.add_argument("--by", choices=("repo", "language"), default="repo")
    arguments = parser.parse_args()
    binary = arguments.binary
    if "/" in binary:
        binary = str(Path(binary).resolve())

    with arguments.issues.open(encoding="utf-8-sig") as lines:
        issues = [json.loads(line) for line in lines if line.strip()]
    if not issues:
        sys.exit(f"{arguments.issues} has no issues")
    clones = {issue["repo"]: find_clone(arguments.clones, issue["repo"]) for issue in issues}
    groups: dict[str, list[Result]] = defaultdict(list)
    for issue in issues:
        result = measure(binary, clones[issue["repo"]], issue)
        groups[issue.get(arguments.by, "Unknown")].append(result)

    firsts = " | ".join(f"First {cutoff}, %" for cutoff in CUTOFFS)
    print(f"| | Issues | {firsts} | Median, ms | CPU, ms | Peak, MB |")
    print("|---" + "|--:" * (len(CUTOFFS) + 4) + "|")
    print(row("All", [result for results in groups.values() for result in results]))
    for name, results in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
        print(row(name, results))


if __name__ == "__main__":
    main()
