"""Assumptions, the verdicts on them, and the table for the log and the job summary."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from trial.client import RequestError
from trial.repository import variable

ONLY_GITHUB = "It passed against a stand-in, but only GitHub can settle it: run the trial there."


class Verdict(StrEnum):
    HELD = "held"
    FAILED = "FAILED"
    OPEN = "not settled"


class RefutedError(Exception):
    """The assumption is false. The text is what was observed."""


class UnsettledError(Exception):
    """The probe cannot tell. The text says why, and how a person can."""


@dataclass(frozen=True)
class Assumption[T]:
    claim: str
    # What in skflow rests on it.
    stake: str
    # Gives what it observed if the claim holds.
    probe: Callable[[T], str]

    @property
    def name(self) -> str:
        return self.probe.__name__.replace("_", "-")


@dataclass(frozen=True)
class Row:
    name: str
    claim: str
    verdict: Verdict
    observed: str
    stake: str


def expect(holds: bool, observed: str) -> str:
    if not holds:
        raise RefutedError(observed)
    return observed


def judge[T](assumption: Assumption[T], subject: T, *, is_github: bool) -> Row:
    print(f"Trying {assumption.name}", flush=True)
    try:
        observed = assumption.probe(subject)
        verdict = Verdict.HELD
    except UnsettledError as doubt:
        observed = str(doubt)
        verdict = Verdict.OPEN
    except (RefutedError, RequestError) as failure:
        observed = str(failure)
        verdict = Verdict.FAILED
    # An answer of a shape that nobody expected must not cost the other rows.
    except Exception as surprise:
        observed = f"The probe broke off: {surprise!r}"
        verdict = Verdict.FAILED
    if verdict is Verdict.HELD and not is_github:
        observed = f"{observed} {ONLY_GITHUB}"
        verdict = Verdict.OPEN
    return Row(assumption.name, assumption.claim, verdict, one_line(observed), assumption.stake)


def publish(title: str, rows: Sequence[Row], note: str = "") -> None:
    verdicts = [row.verdict for row in rows]
    total = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in Verdict)
    print(f"\n{title}: {total}\n\n{_for_the_log(rows)}\n{note}")
    with Path(variable("GITHUB_STEP_SUMMARY")).open("a", encoding="utf-8") as summary:
        summary.write(f"## {title}\n\n{total}\n\n{_as_markdown(rows)}\n\n{note}\n")


def one_line(text: str) -> str:
    """The runner takes `##[` for a command wherever it stands."""
    return " ".join(text.split()).replace("##[", "## [")


def _for_the_log(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        margin = f"{row.verdict:11} | {row.name:24} | "
        blank = f"{'':11} | {'':24} | "
        for text in (row.claim, f"Observed: {row.observed}", f"At stake: {row.stake}"):
            for line in textwrap.wrap(text, 100, break_long_words=False, break_on_hyphens=False):
                lines.append(margin + line)
                margin = blank
        lines.append("")
    return "\n".join(lines)


def _as_markdown(rows: Sequence[Row]) -> str:
    lines = ["| Name | Assumption | Verdict | Observed | What rests on it |", "|---" * 5 + "|"]
    for row in rows:
        # It may quote a server.
        observed = re.sub(r"[\\`*\[\]<>|&~$]", r"\\\g<0>", row.observed)
        cells = (row.name, row.claim, f"**{row.verdict}**", observed, row.stake)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
