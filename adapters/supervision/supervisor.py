"""Watches one run from start to end, whatever becomes of the worker and the driver.

Run as a program, this module is a small parent that has loaded the adapters once and forks a supervisor for
each job, which costs a few milliseconds where a new interpreter would cost a few hundred.
"""

import atexit
import gc
import json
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
from shoalmap.adapters.processes import OUTSIDE_SIGNALS, adopt_orphans, end_descendants, has_children
from shoalmap.adapters.simulator import Crash, Run, failure_for
from shoalmap.adapters.supervision.child import carry_out, stamped
from shoalmap.adapters.supervision.folder import RunFolder, write_json
from shoalmap.adapters.supervision.job import Job
from shoalmap.adapters.supervision.verdict import failed
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.simulator import SimulatorKeys
from shoalmap.study.units import spell_seconds

_TICK_SECONDS = 0.5
# A queue that ends a job may signal the simulator first, and it may then fail in any way.
_SIGNAL_WAIT_SECONDS = 0.5


class _Supervisor:
    def __init__(self, folder: RunFolder, lock: int) -> None:
        self._folder, self._lock = folder, lock
        self._job = Job(**json.loads(folder.job.read_text()))
        self._run = Run(folder.path, self._job.seed)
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
        started = time.time()
        identity = {"host": socket.gethostname(), "pid": os.getpid(), "time": started}
        write_json(self._folder.started, identity, durable=False)
        child = _fork(lambda: self._become_child(started))
        failure = self._wait_for(child)
        end_descendants()
        if self._folder.outcome() is None:
            failure = stamped(failure, started)
            deadline = time.monotonic() + _SIGNAL_WAIT_SECONDS
            while failure.status is Status.CRASHED and not self._signal and time.monotonic() < deadline:
                self._pause(deadline - time.monotonic())
            if self._signal:
                failure = replace(failure, status=Status.LOST, cause=str(failure_for(-self._signal)), kind=Kind.MACHINE)
            self._folder.set_outcome(replace(failure, log_tail=self._run.log_tail()))

    def _become_child(self, started: float) -> None:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, *OUTSIDE_SIGNALS):
            signal.signal(number, signal.SIG_DFL)
        for descriptor in (self._lock, self._wakeups, self._waker):
            os.close(descriptor)
        os.setpgid(0, 0)
        carry_out(self._job, started)
        atexit._run_exitfuncs()

    def _wait_for(self, child: int) -> Outcome:
        """What to record unless the child has recorded a success."""
        timeout = self._job.simulator.get("timeout") if self._job.action == "simulate" else None
        remaining, cancelled_at = timeout or float("inf"), float("inf")
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            if self._folder.is_cancelled():
                cancelled_at = min(cancelled_at, time.monotonic())
            # After a cancel, a run that is just reading its results gets a moment to record them.
            if self._signal or remaining <= 0 or time.monotonic() > cancelled_at + _TICK_SECONDS:
                # The adapter goes first, so that it cannot take a program's dying words for a result.
                os.kill(child, signal.SIGKILL)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child, signal.SIGTERM)
                if timeout and remaining <= 0:
                    return failed(Crash(f"timeout after {spell_seconds(timeout)}", kind=Kind.TIMEOUT), self._run)
                return Outcome(Status.LOST, "interrupted", kind=Kind.INTERRUPTED)
            before = time.monotonic()
            self._pause(min(_TICK_SECONDS, remaining))
            # Time for which the queue suspended the job is not the simulator's.
            remaining -= min(time.monotonic() - before, 4 * _TICK_SECONDS)
        if self._folder.verdict.exists():
            return outcome_from(json.loads(self._folder.verdict.read_text()))
        if self._folder.outcome():
            return Outcome(Status.OK)
        code = os.waitstatus_to_exitcode(ended[1])
        return failed(
            failure_for(code)
            if code
            else Crash("missing output: it exited without returning", kind=Kind.MISSING_OUTPUT),
            self._run,
        )

    def _pause(self, seconds: float) -> None:
        """Sleep until a signal arrives, at the latest for `seconds`."""
        if select.select([self._wakeups], [], [], max(seconds, 0))[0]:
            os.read(self._wakeups, 256)

    def _note_signal(self, number: int, _: object) -> None:
        self._signal = number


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
    Templates(Path()).word("{{ 1 }}", {})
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
