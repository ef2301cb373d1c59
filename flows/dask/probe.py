"""Find out whether a worker shares the results folder, and whether that folder does what the promises rest on.

They need locks that hold within one machine, a file that only one of two machines can create, and new files and
heartbeats that reach other machines within seconds. They do not need locks that hold between machines.
"""

import fcntl
import shutil
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from shoalmap.study.errors import StudyError
from shoalmap.study.heartbeat import beat, last_beat, names_in

_LOCK = "lock"
_PATIENCE = 8.0


class Sharing(StrEnum):
    NONE = "not shared"
    LOCAL_LOCKS = "shared, with locks that hold only on each node"
    SHARED_LOCKS = "shared, with locks that hold between nodes"


@contextmanager
def offered(results: Path) -> Iterator[Path]:
    """On the driver: a new folder in `results`, with a file whose lock is held."""
    folder = results / f".probe-{uuid.uuid4().hex[:12]}"
    folder.mkdir(parents=True)
    try:
        with (folder / _LOCK).open("x") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def examine(folder: Path, driver_host: str, name: str) -> Sharing:
    """On a worker: try the folder, and leave the file `name` in it. Raises `StudyError` with what is amiss."""
    try:
        if _LOCK not in names_in(folder):
            return Sharing.NONE
    except OSError:
        return Sharing.NONE
    try:
        (folder / name).touch()
        try:
            (folder / _LOCK).touch(exist_ok=False)
        except FileExistsError:
            pass
        else:
            raise StudyError("it lets two machines create the same file")
        with (folder / _LOCK).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return Sharing.SHARED_LOCKS
    except OSError as error:
        raise StudyError(f"a file cannot be written and locked there ({error.strerror})") from None
    if socket.gethostname() == driver_host:
        raise StudyError("its locks do not hold between two processes with the same host name")
    return Sharing.LOCAL_LOCKS


def confirm(path: Path, on_worker: Callable[..., object]) -> None:
    """On the driver: see the worker's file arrive, and then beat."""
    _await(lambda: path.name in names_in(path.parent), "a file that is written there")
    first = last_beat(path)

    def has_changed() -> bool:
        on_worker(beat, path)
        return last_beat(path) != first

    _await(has_changed, "a change to a file there")


def _await(has_come: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not has_come():
        if time.monotonic() > deadline:
            raise StudyError(f"{what} does not reach this machine within {_PATIENCE:.0f} s")
        time.sleep(0.1)
