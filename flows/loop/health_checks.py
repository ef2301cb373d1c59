"""Notice when going on would only burn the budget."""

from collections import Counter
from difflib import get_close_matches

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import Labeller, crashes_by_cause, kind_of
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile

# Some simulators give an output only in part of the space, so its absence from a few runs proves nothing.
_RUNS_TO_MISS_AN_OUTPUT = 8
_RUNS_TO_GIVE_UP = 2


class HealthChecks:
    def __init__(self, file: StudyFile, labeller: Labeller, version: int) -> None:
        self._file, self._labeller, self._version = file, labeller, version
        self.counts: Counter[Status] = Counter()
        self._crashes: list[Record] = []
        self._simulated_well = 0
        self._given_up_in_a_row = 0

    @property
    def finished(self) -> int:
        return self.counts.total()

    def count(self, record: Record) -> None:
        """Take in a finished run, with its final label."""
        self.counts[record.outcome.status] += 1
        self._given_up_in_a_row = 0
        if record.outcome.status is Status.CRASHED:
            self._crashes.append(record)
        elif record.simulator == self._version:
            self._simulated_well += 1

    def check_outputs(self, *, round_is_over: bool) -> None:
        """Refuse a limit on an output that no run gives: at once if it looks misspelt."""
        produced = self._labeller.produced[self._version]
        missing = self._file.study.needed_outputs.keys() - produced
        folded = [name.casefold() for name in produced - self._file.study.needed_outputs.keys()]
        misspelt = any(get_close_matches(name.casefold(), folded, cutoff=0.8) for name in missing)
        if produced and (round_is_over or misspelt or self._simulated_well >= _RUNS_TO_MISS_AN_OUTPUT):
            try:
                self._file.study.check_outputs(sorted(produced), "the simulator")
            except StudyError as error:
                raise self._file.fault(f"{error} The runs made so far are kept.") from None

    def check_success(self, *, at_the_end: bool = False) -> None:
        if (
            self.counts[Status.OK]
            or not self._crashes
            or (self.finished < self._file.study.patience and not at_the_end)
        ):
            return
        cause, count = next(iter(crashes_by_cause(record.outcome for record in self._crashes).items()))
        example = next(record for record in reversed(self._crashes) if kind_of(record.outcome.cause) == cause)
        raise self.fault(
            example,
            f"none of the first {self.finished} runs succeeded. "
            f"The commonest cause ({count} runs): {example.outcome.cause}.\n"
            "Mend the set-up, which `shoalmap check` helps with. If the mend lies outside the study's files, "
            "run again with `--old-runs set-aside`. If the safe region is just small, raise "
            + ("budget." if at_the_end else "give_up_after."),
        )

    def give_up(self, record: Record, *, nothing_else_to_do: bool = False) -> None:
        """One run that is always lost may just be too long for the queue. Several mean that the machine is down."""
        self._given_up_in_a_row += 1
        if nothing_else_to_do or self._given_up_in_a_row >= _RUNS_TO_GIVE_UP:
            raise self.fault(
                record,
                f"run {record.id} was lost {self._file.study.cluster.retries + 1} times: {record.outcome.cause}. "
                "Nothing was recorded as a crash. Run again once the machine is mended, or raise cluster.retries.",
            )

    def fault(self, record: Record, message: str) -> StudyError:
        """`message`, with the run's folder and the end of its log."""
        folder = record.folder(self._file.results)
        where = (
            f"\nRun {record.id}{f' on {record.outcome.host}' if record.outcome.host else ''}: {folder}"
            if folder
            else ""
        )
        log = f"\nIts log ends:\n{record.outcome.log_tail}" if record.outcome.log_tail else ""
        return self._file.fault(f"{message}{where}{log}")
