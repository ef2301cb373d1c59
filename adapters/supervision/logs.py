"""What a run's logs say about it: by the study's `retry_if`, `crash_if` and `crash_unless`, and in hints."""

import json
import math
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from shoalmap.adapters.failures import Failure
from shoalmap.adapters.placing import is_stale
from shoalmap.adapters.simulator import text_before
from shoalmap.adapters.supervision.disk import DISK_FULL
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.hints import hints_in
from shoalmap.adapters.supervision.log_search import LogSearch, words_of
from shoalmap.adapters.supervision.verdict import message_of
from shoalmap.study.errors import StudyError
from shoalmap.study.files import write_json
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.reading import LOG
from shoalmap.study.spec.simulator import LogPattern, SimulatorKeys

# After a match, the solver has this long to finish its message, or to end by itself.
_GRACE_SECONDS = 1.0
_SEARCH_SECONDS = 0.5
_HINT_BYTES = 1 << 14
_MOST_HINTS = 5
_READING_KINDS = (Kind.MISSING_FILE, Kind.MISSING_OUTPUT, Kind.BAD_OUTPUT)

Verdict = tuple[Outcome, BaseException | None]


@dataclass(frozen=True)
class Ending:
    """How a run ended. It is kept in its folder, so that other rules can be applied to it later."""

    outcome: Outcome
    """Before any rule was applied."""
    message: str = ""
    """Of the exception, if there was one."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the logs at that moment. What came later does not count."""
    cut_short: bool = False
    """The adapter never finished, so it has nothing to read again."""
    matched: dict[str, str] = field(default_factory=dict)
    """The words that ended it early, by rule. The solver may overwrite them as it dies."""


class Logs:
    def __init__(self, keys: SimulatorKeys, study_dir: Path, folder: Path) -> None:
        self._keys, self._study_dir, self._folder = keys, study_dir, RunFolder(folder)
        self._files = sorted({LOG, *keys.logs, *(step.stdout for step in keys.command or () if step.stdout)})
        self._watched = {
            _name(rule): LogSearch(rule.pattern, folder / rule.file) for rule in (*keys.retry_if, *keys.crash_if)
        }
        self._matched_at = math.inf

    def should_end_the_run(self) -> bool:
        """Whether `retry_if` or `crash_if` has matched, a moment ago, in what the run has written so far."""
        for search in self._watched.values():
            deadline = time.monotonic() + _SEARCH_SECONDS / len(self._watched)
            with suppress(OSError):  # The solver may be replacing the file.
                while search.advance() and time.monotonic() < deadline:
                    pass
        has_match = any(search.found for search in self._watched.values())
        self._matched_at = min(self._matched_at, time.monotonic()) if has_match else math.inf
        return time.monotonic() > self._matched_at + _GRACE_SECONDS

    def sizes(self) -> dict[str, int]:
        sizes = dict.fromkeys(self._files, 0)
        for name in sizes:
            with suppress(OSError):
                sizes[name] = (self._folder.path / name).stat().st_size
        return sizes

    def conclude(
        self, outcome: Outcome, error: BaseException | None = None, *, cut_at: dict[str, int] | None = None
    ) -> Outcome:
        """The outcome of a run that has just ended with `outcome`, or was cut short with logs of the sizes `cut_at`."""
        matched = {name: search.found for name, search in self._watched.items() if search.found}
        ending = Ending(outcome, _message(error), cut_at or self.sizes(), cut_at is not None, matched)
        judged = self._judge(ending)
        if (outcome.status, judged.status) != (Status.OK, Status.OK):
            with suppress(OSError):  # The disk may be full.
                write_json(self._folder.ending, asdict(ending), durable=False)
        return judged

    def reconsider(self, read: Callable[[], Verdict] | None) -> Outcome:
        """The outcome of a finished run under the present rules. `read` has its adapter read it again."""
        stored = self._folder.outcome() or Outcome(Status.LOST, "its folder is gone", kind=Kind.MISSING_FILE)
        if self._we_saw_it_lost(stored):
            return stored
        ending = Ending(stored, stored.cause if stored.kind in (Kind.EXIT, Kind.DECLARED) else "")
        if self._folder.ending.exists():
            kept = json.loads(self._folder.ending.read_text())
            ending = Ending(**kept | {"outcome": outcome_from(kept["outcome"])})
        if read and not ending.cut_short and stored.kind is not Kind.TIMEOUT:
            outcome, error = read()
            ending = replace(ending, outcome=outcome, message=_message(error))
        return self._judge(ending)

    def _we_saw_it_lost(self, stored: Outcome) -> bool:
        """Whether the supervisor saw a signal or a full disk. Reading the folder again would not show those."""
        if stored.status is not Status.LOST or stored.kind is Kind.DECLARED:
            return False
        verdict = self._folder.verdict
        return (
            stored.cause == DISK_FULL
            or not verdict.exists()
            or json.loads(verdict.read_text())["cause"] != stored.cause
        )

    def _judge(self, ending: Ending) -> Outcome:
        outcome = self._ruled(ending)
        if outcome.kind is Kind.DECLARED or outcome.status not in (Status.OK, Status.CRASHED):
            return replace(outcome, hints={})
        hints = list(hints_in(f"{self._ends_of_logs(ending.sizes)}\n{ending.message}").items())
        # A failure's last hints matter most. A success keeps its first too, which shows them to be harmless.
        first = hints[:_MOST_HINTS] if outcome.status is Status.OK else []
        return replace(outcome, hints=dict(first + hints[-_MOST_HINTS:]))

    def _ruled(self, ending: Ending) -> Outcome:
        outcome = ending.outcome
        if said := self._first_match(self._keys.retry_if, ending):
            return Outcome(Status.LOST, said, kind=Kind.DECLARED)
        never_ran = outcome.status is Status.ERROR and outcome.kind not in _READING_KINDS
        if outcome.kind is Kind.DECLARED or never_ran:
            return outcome
        if said := self._first_match(self._keys.crash_if, ending):
            return Outcome(Status.CRASHED, said, kind=Kind.DECLARED)
        if outcome.status is Status.OK or (outcome.kind in _READING_KINDS and outcome.status is not Status.LOST):
            for rule in self._keys.crash_unless:
                if not self._search(rule, ending):
                    # Its kind is not DECLARED, since a lost licence cuts a run short too.
                    gone = not (self._folder.path / rule.file).exists()
                    cause = f"cut-off output: {rule.file} lacks '{rule.pattern}'"
                    return Outcome(Status.CRASHED, cause, kind=Kind.MISSING_FILE if gone else Kind.BAD_OUTPUT)
        return outcome

    def _first_match(self, rules: Iterable[LogPattern], ending: Ending) -> str | None:
        for rule in rules:
            if words := ending.matched.get(_name(rule)) or self._search(rule, ending):
                return f"its log says: {words}"
            raised = self._keys.command is None and rule.file == LOG and ending.message
            if match := raised and re.search(rule.pattern, ending.message, re.MULTILINE):
                return f"its exception says: {words_of(match)}"
        return None

    def _search(self, rule: LogPattern, ending: Ending) -> str | None:
        if self._is_stale(rule.file):
            return None
        search = self._watched.get(_name(rule)) or LogSearch(rule.pattern, self._folder.path / rule.file)
        return search.finish(ending.sizes.get(rule.file))

    def _is_stale(self, name: str) -> bool:
        return is_stale(self._keys, self._study_dir, self._folder.path, self._folder.path / name)

    def _ends_of_logs(self, sizes: dict[str, int]) -> str:
        parts = []
        for name, size in (self.sizes() | sizes).items():
            if size and not self._is_stale(name):
                log = self._folder.path / name
                if size > 2 * _HINT_BYTES:
                    # A line that is cut in two would not be known again.
                    parts.append(text_before(log, _HINT_BYTES, _HINT_BYTES).rpartition("\n")[0])
                    parts.append(text_before(log, size, _HINT_BYTES).partition("\n")[2])
                else:
                    parts.append(text_before(log, size, size))
        return "\n".join(parts)


def _name(rule: LogPattern) -> str:
    return f"{rule.file}: {rule.pattern}"


def _message(error: BaseException | None) -> str:
    """Our own messages about reading are left out: they quote the study's names and labels."""
    ours = isinstance(error, StudyError) or (isinstance(error, Failure) and error.kind in _READING_KINDS)
    return "" if error is None or ours else message_of(error)
