"""Why did runs crash? The runs behind each cause, with their logs and folders."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from shoalmap.study.ledger.labels import kind_of
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record

_MOST_CAUSES = 15
_MOST_LOGS = 25
_LOG_LINES, _LOG_CHARACTERS = 30, 4000


@dataclass(frozen=True)
class Cause:
    text: str
    status: Status
    runs: list[Record]

    @property
    def detailed(self) -> list[Record]:
        return self.runs[:_MOST_LOGS]

    @property
    def others(self) -> list[Record]:
        return self.runs[_MOST_LOGS:]


def causes(runs: list[Record], status: Status) -> list[Cause]:
    """The commonest first."""
    by_kind = defaultdict(list)
    for run in runs:
        if run.outcome.status is status:
            by_kind[kind_of(run.outcome.cause)].append(run)
    ranked = sorted(by_kind.items(), key=lambda item: -len(item[1]))
    listed = []
    for kind, group in ranked[:_MOST_CAUSES]:
        texts = {run.outcome.cause for run in group}
        listed.append(Cause((texts.pop() or kind) if len(texts) == 1 else kind, status, group))
    rest = [run for _, group in ranked[_MOST_CAUSES:] for run in group]
    return [*listed, Cause("other causes", status, rest)] if rest else listed


def log_tail(run: Record) -> str:
    without_colours = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", run.outcome.log_tail[-_LOG_CHARACTERS:])
    return "\n".join(without_colours.strip("\n").splitlines()[-_LOG_LINES:])


def folder(run: Record, results: Path) -> str | None:
    """Its path from the report, so that a link outlives a move of the results. None if there is no such folder."""
    path = run.folder(results)
    return path.relative_to(results).as_posix() if path and path.is_dir() else None
