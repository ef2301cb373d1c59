"""What the operating system must do for a run: signals, thread counts, and ending a whole process tree."""

import ctypes
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

OUTSIDE_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
"""What people and batch queues send to end a job. No simulator gets these from its own numerics."""

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 2.0
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "JULIA_NUM_THREADS",
)


def thread_limits(threads: int) -> dict[str, str]:
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


def program_path() -> str:
    """PATH, and then this Python's own folder, so that `python` is found in an environment that is not activated."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])


def adopt_orphans() -> None:
    """Keep descendants that detach themselves in this process's tree. Only Linux can."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def flush_c_streams() -> None:
    """Write out what compiled code in this process has printed."""
    ctypes.CDLL(None).fflush(None)


def has_children() -> bool:
    """Reap the children that have ended, and say whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end_descendants() -> None:
    """Ask every process below this one to end, so that it can return its licences, then make it."""
    grace = _GRACE_SECONDS
    while has_children():
        end(descendants(), grace)
        grace = 0.05


def descendants() -> list[psutil.Process]:
    """psutil reads every process of the machine, which takes minutes when a thousand runs do it at once."""
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        return psutil.Process().children(recursive=True)
    found = [psutil.Process()]
    for parent in found:
        with suppress(OSError):
            for listing in Path(f"/proc/{parent.pid}/task").glob("*/children"):
                for pid in listing.read_text().split():
                    with suppress(psutil.Error):
                        found.append(psutil.Process(int(pid)))
    return found[1:]


def end_session(leader: int, begun: float) -> None:
    """End what is left of the session of a supervisor that was killed."""
    if psutil.pid_exists(leader) and abs(psutil.Process(leader).create_time() - begun) > 5:
        return  # The id has passed to another process.
    members = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == leader and process.create_time() > begun - 5 and begun > psutil.boot_time():
                members += [process, *process.children(recursive=True)]
    end(members, 0.05)


def end(processes: list[psutil.Process], grace: float) -> None:
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                stop(process)
        _, processes = psutil.wait_procs(processes, timeout=grace)
