"""Wait until no supervisor is at work in a run's folder, even one on a machine whose lock does not reach this one."""

import socket
from pathlib import Path
from typing import Any

from shoalmap.adapters.processes import end_session
from shoalmap.adapters.queues import Phase, QueueJob
from shoalmap.adapters.supervision.disk import DISK_FULL, disk_is_full
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.job import Job
from shoalmap.study.heartbeat import BEAT_SECONDS, changes_within
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.reading import LOG

SILENT_SECONDS = 60.0
"""How long a supervisor on another machine must be silent to be given up, unless its queue knows better."""


def wait_for_outcome(folder: RunFolder) -> Outcome | None:
    """None if the run was never started."""
    with folder.locked():
        if (outcome := folder.outcome()) or not folder.has_started():
            return outcome
        supervisor = folder.supervisor()
        if supervisor.get("host") != socket.gethostname():
            _wait_for_other_machine(folder)
        elif not _is_a_copy(folder, supervisor):
            end_session(supervisor["pid"], supervisor["time"])
        if outcome := folder.outcome():
            return outcome
        cause = DISK_FULL if disk_is_full(folder.path) else "its job or machine was stopped"
        outcome = Outcome(Status.LOST, cause, host=supervisor.get("host", ""), kind=Kind.MACHINE)
        folder.close_with(outcome)
        return outcome


def _wait_for_other_machine(folder: RunFolder) -> None:
    """A suspended job is silent too, so the queue is asked before and after the long wait."""
    earlier: Phase | None = None
    while folder.outcome() is None:
        supervisor = folder.supervisor()
        # A supervisor of release 0.1 writes no key "job" and has no heartbeat, so its log is watched instead.
        sign = folder.started if "job" in supervisor else folder.path / LOG
        if changes_within(sign, SILENT_SECONDS if earlier else 3 * BEAT_SECONDS):
            earlier = None
            continue
        phase = QueueJob(*supervisor["job"]).state().phase if supervisor.get("job") else Phase.UNKNOWN
        if phase in (Phase.OVER, Phase.WAITING) or (earlier and Phase.SUSPENDED not in (earlier, phase)):
            return
        earlier = phase


def _is_a_copy(folder: RunFolder, supervisor: dict[str, Any]) -> bool:
    """A folder that was copied during its run names the original's processes, but does not share their lock."""
    if "folder" in supervisor:
        return bool(supervisor["folder"] != folder.identity())
    original = Path(Job.read(folder).folder)
    return original.exists() and not original.samefile(folder.path)
