"""A run that has gone to a worker, and what the worker, the run's folder and the queue say came of it."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shoalmap.adapters.queues import Ending, JobState, Phase
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.dask.workers import Worker
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.reading import LOG

if TYPE_CHECKING:
    from distributed import Future

ANSWER_SECONDS = 4
_LOOK_SECONDS = 1.0


class SentRun:
    def __init__(self, job: Job, worker: Worker, future: "Future") -> None:
        self.job, self.worker, self.future = job, worker, future
        self.outcome: Outcome | None = None
        self._folder = RunFolder(job.folder)
        self._heard = self._looked = 0.0
        self._was_alone = False

    def receive(self) -> None:
        """Take what the worker returned, if it lived to return anything."""
        self._heard, self._was_alone = time.monotonic(), len(self.worker.runs) == 1
        if self.future.status == "error":
            error = self.future.exception(ANSWER_SECONDS)
            if type(error).__name__ != "KilledWorker":
                cause = f"the worker {self.worker.name} failed: {error!r}"
                self.outcome = Outcome(Status.ERROR, cause, host=self.worker.host)
        elif self.future.status == "finished":
            try:
                self.outcome = self.future.result(ANSWER_SECONDS)
            except Exception:  # However Dask reports it, the outcome is still in the run's folder.
                return
            if self.outcome and not self.worker.shares_results:
                self._save_inputs_and_log(self.outcome)

    def settle(self, job_state: Callable[[Worker, float], JobState | None]) -> bool:
        """Whether all is known that can be known from here. `outcome` may then still be None."""
        if self.outcome is None and self.worker.shares_results and time.monotonic() > self._looked + _LOOK_SECONDS:
            self._look_in_folder()
        if self.outcome and _is_beyond_doubt(self.outcome):
            return True
        state = job_state(self.worker, self._heard)
        if state is None:
            return False
        if state.phase is Phase.OVER:
            self._end_with_job(state.ending)
            return True
        going_on = self.outcome is None and state.phase is not Phase.UNKNOWN and self._folder.has_started()
        if state.phase is Phase.ENDING or going_on:
            self._heard = time.monotonic()
            return False
        return True

    def _look_in_folder(self) -> None:
        self._looked = time.monotonic()
        if outcome := self._folder.outcome():
            self.outcome, self._heard = outcome, self._looked

    def _end_with_job(self, ending: Ending | None) -> None:
        """A job that is being ended makes programs fail in any way, so the queue's reason replaces their cause."""
        if self.outcome is None and self.worker.shares_results:
            self._look_in_folder()
        if self.outcome and (ending is None or _is_beyond_doubt(self.outcome)):
            return
        seen = self.outcome or Outcome(Status.LOST, host=self.worker.host)
        # The memory is the job's, so it is this run's doing only if no other was there.
        if ending is Ending.MEMORY and self._was_alone:
            self.outcome = replace(seen, status=Status.CRASHED, cause="out of memory", kind=Kind.OUT_OF_MEMORY)
        else:
            self.outcome = replace(seen, status=Status.LOST, cause=f"its job {ending or 'ended'}", kind=Kind.MACHINE)
        if self.worker.shares_results:
            self._folder.close_with(self.outcome)

    def _save_inputs_and_log(self, outcome: Outcome) -> None:
        """For a run whose other files stay on its worker."""
        folder = Path(self.job.folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "inputs.json").write_text(json.dumps(self.job.point, indent=1))
        origin = f"{self.worker.host}:{self.worker.own(self.job).folder}"
        (folder / LOG).write_text(f"[the end of the log in {origin}]\n{outcome.log_tail}\n")


def _is_beyond_doubt(outcome: Outcome) -> bool:
    return outcome.status in (Status.OK, Status.ERROR) or outcome.kind in (Kind.DECLARED, Kind.INTERRUPTED)
