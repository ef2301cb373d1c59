"""Changes that a user makes to runs with `amend`. The ledger keeps what each replaced, so that it can be undone."""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any, Self

from shoalmap.study.ledger.corrections import Correction, corrected, correction_of, uncorrected
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record

_TO_RUN_AGAIN = Outcome(Status.LOST, "you asked for it to be run again")


class Action(StrEnum):
    SET_ASIDE = "set-aside"
    CRASHED = "crashed"
    AGAIN = "again"


@dataclass(frozen=True)
class Amendment:
    """An action, and the run as it was before."""

    action: Action
    simulator: int | None
    outcome: Outcome
    correction: Correction
    reading: str | None
    """The digest of the rules by which outputs were read then."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        outcome, correction = outcome_from(fields["outcome"]), Correction.from_json(fields["correction"])
        return cls(Action(fields["action"]), fields["simulator"], outcome, correction, fields["reading"])


class Amendments:
    """Use it within a transaction, and `save` it at the end."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._history = {
            int(run): list(map(Amendment.from_json, made)) for run, made in (ledger.note("amendments") or {}).items()
        }
        self._simulators, self._version = ledger.note("simulators"), ledger.note("simulator")
        self._reading = self._reading_of(self._version)

    def latest(self, run: Record) -> Amendment | None:
        return self._history[run.id][-1] if self._history.get(run.id) else None

    def apply(self, action: Action, run: Record, cause: str) -> None:
        """`cause` is for a run that is called crashed."""
        correction = correction_of(run)
        amendment = Amendment(action, run.simulator, run.outcome, correction, self._reading)
        self._history.setdefault(run.id, []).append(amendment)
        if action is Action.SET_ASIDE:
            # With no version, it does not come back when the simulator is changed and changed back.
            run = replace(run, set_aside=True, simulator=None)
        elif action is Action.CRASHED:
            run = corrected(run, replace(correction, status=Status.CRASHED, cause=cause))
        else:
            run = replace(uncorrected(run), outcome=_TO_RUN_AGAIN)
        self._ledger.update([run])

    def undo(self, run: Record) -> Record:
        """Take back the run's latest amendment, or bring it back if something else has set it aside since."""
        latest = self.latest(run)
        if latest is None or (run.set_aside and latest.action is not Action.SET_ASIDE):
            restored, reading = replace(run, set_aside=False), self._reading_of(run.simulator)
        else:
            self._history[run.id].pop()
            restored, reading = self._before(latest, run), latest.reading
        if reading not in (None, self._reading):
            # The rules changed while the amendment held, so the next `run` must read the folders again.
            self._simulators[self._version]["reading"] = ""
            self._ledger.set_note("simulators", self._simulators)
        self._ledger.update([restored])
        return restored

    def save(self) -> None:
        self._ledger.set_note("amendments", {run: list(map(asdict, made)) for run, made in self._history.items()})

    def _reading_of(self, version: int | None) -> str | None:
        return None if version is None else self._simulators[version]["reading"]

    def _before(self, amendment: Amendment, run: Record) -> Record:
        outcome, correction = amendment.outcome, amendment.correction
        if amendment.action is Action.SET_ASIDE:
            return replace(run, set_aside=False, simulator=amendment.simulator)
        was_repeated = run.attempt != correction.attempt
        if run.outcome.is_result and (was_repeated or amendment.action is Action.AGAIN):
            self._ledger.add([Record(run.point, run.seed, run.outcome, set_aside=True)])
        if not was_repeated:
            added = {**correction.outputs, **correction_of(run).outputs}
            return corrected(replace(uncorrected(run), outcome=outcome), replace(correction, outputs=added))
        if not outcome.is_result:
            return replace(uncorrected(run), outcome=_TO_RUN_AGAIN)
        # Its latest folder is the repeat's, so the earlier result stands as an imported one, never read again.
        said = replace(correction, attempt=run.attempt, status=outcome.status, cause=outcome.cause)
        return corrected(replace(uncorrected(run), outcome=outcome, simulator=None), said)
