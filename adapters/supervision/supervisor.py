"""Watches one run from start to end, whatever becomes of the worker and the driver.

Run as a program, this module is a small parent that has loaded the adapters once and forks a supervisor for
each job, which costs a few milliseconds where a new interpreter would cost a few hundred.
"""

import gc
import json
import math
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shoalmap.adapters.command.templates import Templates
from shoalmap.adapters.exits import failure_for
from shoalmap.adapters.processes import OUTSIDE_SIGNALS, adopt_orphans, end_descendants, has_children
from shoalmap.adapters.simulator import Crash, Run
from shoalmap.adapters.supervision.child import become_child, stamped
from shoalmap.adapters.supervision.disk import DISK_FULL, DiskWatch, disk_is_full
from shoalmap.adapters.supervision.folder import INTERRUPTED, RunFolder
from shoalmap.adapters.supervision.job import Job
from shoalmap.adapters.supervision.job_watch import JobWatch
from shoalmap.adapters.supervision.logs import Logs
from shoalmap.adapters.supervision.slots import Slots
from shoalmap.adapters.supervision.verdict import failed
from shoalmap.study.errors import StudyError
from shoalmap.study.heartbeat import BEAT_SECONDS, beat
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.reading import LOG
from shoalmap.study.spec.simulator import SimulatorKeys
from shoalmap.study.units import spell_seconds

_TICK_SECONDS = 0.25
_LONGEST_TICK_SECONDS = 2.0
_POLL_SECONDS = 0.9
_MOMENT_SECONDS = 0.5
# A queue that ends a job may signal the simulator first, and it may then fail in any way.
_SIGNAL_WAIT_SECONDS = 0.5


class _Supervisor:
    def __init__(self, folder: RunFolder, lock: int) -> None:
        self._folder, self._lock = folder, lock
        self._job = Job.read(folder)
        self._simulating = self._job.action == "simulate"
        self._keys = self._job.keys if self._simulating else SimulatorKeys.model_construct()
        self._run = Run(folder.path, self._job.seed)
        self._logs = Logs(self._keys, Path(self._job.study_dir), folder.path)
        self._disk = DiskWatch(folder)
        self._queue_job = JobWatch()
        self._next_poll = self._next_beat = 0.0
        self._cancelled_at = math.inf
        self._log_end: int | None = None
        self._signal: int | None = None
        self._wakeups, self._waker = os.pipe()

    def watch(self) -> None:
        os.setsid()
        adopt_orphans()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in OUTSIDE_SIGNALS:
            signal.signal(number, self._note_signal)
        self._folder.start()
        refusal = self._wait_for_a_slot() if self._simulating else None
        started = time.time()
        self._disk.begin()
        failure = refusal or self._wait_for(_fork(lambda: self._become_child(started)))
        end_descendants()
        if self._folder.outcome() is None:
            self._folder.set_outcome(self._confirmed(stamped(failure, started)))
        beat(self._folder.started)  # So that whoever watches from another machine looks again.

    def _wait_for_a_slot(self) -> Outcome | None:
        """None once the run has its slot. It waits only if a run that the driver does not know of has the GPUs."""
        try:
            slots = Slots(self._job.study_dir, self._keys.gpus)
        except StudyError as error:
            return failed(error)
        while (variables := slots.take(self._folder.control)) is None:
            self._poll()
            if self._signal or self._cancelled_at < math.inf:
                return INTERRUPTED
            self._pause(_TICK_SECONDS)
        os.environ.update(variables)
        return None

    def _poll(self) -> None:
        """Look for a cancel, follow the queue's job, and beat. Polls are spaced out to spare a shared file system."""
        now = time.monotonic()
        if now < self._next_poll:
            return
        self._next_poll = now + _POLL_SECONDS
        self._follow_job()
        with suppress(OSError):  # The file system may come back.
            if self._folder.is_cancelled():
                self._cancelled_at = min(self._cancelled_at, now)
            if now > self._next_beat:
                self._next_beat = now + BEAT_SECONDS - _POLL_SECONDS
                beat(self._folder.started)

    def _follow_job(self) -> None:
        if not self._queue_job.follow():
            self._signal = self._signal or signal.SIGTERM

    def _confirmed(self, failure: Outcome) -> Outcome:
        """`failure`, unless we saw the machine cause it."""
        # The child leaves a success unrecorded only if it saw the disk full.
        was_full = failure.status is Status.OK or self._disk.was_full() or disk_is_full(self._folder.control)
        if was_full and self._simulating and failure.kind not in (Kind.DECLARED, Kind.INTERRUPTED):
            failure = replace(failure, status=Status.LOST, cause=DISK_FULL, kind=Kind.MACHINE, outputs={}, missing={})
        deadline = time.monotonic() + _SIGNAL_WAIT_SECONDS
        while failure.status is Status.CRASHED and not self._signal and time.monotonic() < deadline:
            self._pause(deadline - time.monotonic())
        self._follow_job()
        if self._signal:
            failure = replace(failure, status=Status.LOST, cause=str(failure_for(-self._signal)), kind=Kind.MACHINE)
        return replace(failure, log_tail=self._run.log_tail(self._log_end))

    def _become_child(self, started: float) -> None:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, *OUTSIDE_SIGNALS):
            signal.signal(number, signal.SIG_DFL)
        for descriptor in (self._lock, self._wakeups, self._waker):
            os.close(descriptor)
        os.setpgid(0, 0)
        become_child(self._job, started)

    def _wait_for(self, child: int) -> Outcome:
        """What to record unless the child has recorded a success."""
        remaining = self._keys.timeout or math.inf
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            before = time.monotonic()
            self._poll()
            # After a cancel, a run that is just reading its results gets a moment to record them.
            if self._signal or before > self._cancelled_at + _MOMENT_SECONDS:
                _stop(child)
                return INTERRUPTED
            if self._folder.clock_stopped.exists():
                remaining = math.inf
            else:
                self._disk.look()
                if remaining <= 0:
                    cause = f"timeout after {spell_seconds(self._keys.timeout or 0)}"
                    return self._cut_short(child, Outcome(Status.CRASHED, cause, kind=Kind.TIMEOUT))
                if self._logs.should_end_the_run():
                    cause = "it was ended early, by a rule that has since been removed"
                    return self._cut_short(child, Outcome(Status.LOST, cause, kind=Kind.INTERRUPTED))
            self._pause(min(before + _TICK_SECONDS - time.monotonic(), remaining))
            # Time for which the queue suspended the job is not the simulator's.
            if not self._queue_job.is_paused:
                remaining -= min(time.monotonic() - before, _LONGEST_TICK_SECONDS)
        if self._folder.verdict.exists():
            return outcome_from(json.loads(self._folder.verdict.read_text()))
        if self._folder.outcome():
            return Outcome(Status.OK)
        code = os.waitstatus_to_exitcode(ended[1])
        unfinished = Crash("missing output: it exited without returning", kind=Kind.MISSING_OUTPUT)
        return self._logs.conclude(failed(failure_for(code) if code else unfinished), cut_at=self._logs.sizes())

    def _cut_short(self, child: int, outcome: Outcome) -> Outcome:
        """What a program prints in answer to our own signal says nothing about the point or the machine."""
        sizes = self._logs.sizes()
        _stop(child)
        self._log_end = sizes[LOG]
        return self._logs.conclude(outcome, cut_at=sizes)

    def _pause(self, seconds: float) -> None:
        """Sleep until a signal arrives, at the latest for `seconds`."""
        if select.select([self._wakeups], [], [], max(seconds, 0))[0]:
            os.read(self._wakeups, 256)

    def _note_signal(self, number: int, _: object) -> None:
        self._signal = number


def _stop(child: int) -> None:
    # The adapter goes first, so that it cannot read a result from what a program prints as it is ended.
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGTERM)


def _fork(work: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _serve(requests: socket.socket) -> None:
    """Fork a supervisor for each folder that arrives with its lock, until the worker has gone."""
    signal.signal(signal.SIGCHLD, lambda *_: has_children())
    # Done once here, these first-use costs are not paid again in every fork.
    SimulatorKeys.model_validate({"command": ["true"]})
    Templates(Path()).word("{{ pi }}", {})
    gc.freeze()  # A collection in a fork would copy every page that it looks at.
    while True:
        path, locks, *_ = socket.recv_fds(requests, 4096, 1)
        if not locks:
            return

        def supervise(path: bytes = path, lock: int = locks[0]) -> None:
            os.dup2(os.open(os.devnull, os.O_RDONLY), requests.fileno())
            _Supervisor(RunFolder(os.fsdecode(path)), lock).watch()

        _fork(supervise)
        os.close(locks[0])
        requests.sendall(b"\n")


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
