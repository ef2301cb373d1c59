"""Notice when going on would only burn the budget."""

from difflib import get_close_matches

from shoalmap.flows.loop.finished import FinishedRuns
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import crashes_by_cause, kind_of
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile

# Some simulators give an output only in part of the space, so its absence from a few runs proves nothing.
_RUNS_TO_MISS_AN_OUTPUT = 8
# One run that is always lost may just be too long for the queue. Several mean that the machine is down.
_RUNS_TO_GIVE_UP = 2
# Until a run succeeds, words about the machine may be harmless ones, so more points are tried.
_DOUBTED_RUNS_TO_GIVE_UP = 8


class HealthChecks:
    def __init__(self, file: StudyFile, finished: FinishedRuns, version: int) -> None:
        self._file, self._finished, self._version = file, finished, version
        self._given_up_at: list[int] = []

    def check_outputs(self, *, round_is_over: bool) -> None:
        """Refuse a limit on an output that no run gives: at once if it looks misspelt."""
        produced, needed = self._finished.labeller.named[self._version], self._file.study.needed_outputs.keys()
        if not produced:
            return
        try:
            self._file.study.check_outputs(sorted(produced), "the simulator")
        except StudyError as error:
            folded = [name.casefold() for name in produced - needed]
            misspelt = any(get_close_matches(name.casefold(), folded, cutoff=0.8) for name in needed - produced)
            ran = sum(record.simulator == self._version for record in self._finished.successes.values())
            if round_is_over or misspelt or ran >= _RUNS_TO_MISS_AN_OUTPUT:
                raise self._file.fault(f"{error} The runs made so far are kept.") from None

    def check_success(self, *, at_the_end: bool = False) -> None:
        crashes = list(self._finished.crashes.values())
        if self._finished.successes or not crashes or (len(crashes) < self._file.study.patience and not at_the_end):
            return
        cause, count = next(iter(crashes_by_cause(record.outcome for record in crashes).items()))
        example = next(record for record in reversed(crashes) if kind_of(record.outcome.cause) == cause)
        raise self.fault(
            example,
            f"none of the first {len(crashes)} runs succeeded. "
            f"The commonest cause ({count} runs): {example.outcome.cause}.\n"
            "Mend the set-up, which `shoalmap check` helps with. If the mend lies outside the study's files, "
            "run again with `--old-runs set-aside`. If the safe region is just small, raise "
            + ("budget." if at_the_end else "give_up_after."),
        )

    def give_up(self, record: Record, *, nothing_else_to_do: bool = False) -> None:
        """Stop if too many runs have been given up with no result between them."""
        self._given_up_at.append(len(self._finished))
        doubted = record.outcome.kind is Kind.DOUBTED
        most = _DOUBTED_RUNS_TO_GIVE_UP if doubted else _RUNS_TO_GIVE_UP
        if nothing_else_to_do or self._given_up_at.count(len(self._finished)) >= most:
            raise self.fault(
                record,
                f"run {record.id} was lost {self._file.study.cluster.retries + 1} times: {record.outcome.cause}. "
                "Nothing was recorded as a crash. Run again once the machine is mended, or raise cluster.retries."
                + doubted
                * " If the point is at fault after all, name its failure in simulator.crash_if.",
            )

    def fault(self, record: Record, message: str) -> StudyError:
        """`message`, with the run's folder and the end of its log."""
        folder, host = record.folder(self._file.results), record.outcome.host
        where = f"\n{record.title.capitalize()}{f' on {host}' if host else ''}: {folder}" if folder else ""
        log = f"\nIts log ends:\n{record.outcome.log_tail}" if record.outcome.log_tail else ""
        return self._file.fault(f"{message}{where}{log}")
