"""One writer for each results folder."""

import getpass
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from shoalmap.study.errors import StudyError

# Long enough to outlast a reader that is only asking who holds the lock.
_WAIT_SECONDS = 0.5


class StudyBusy(StudyError):
    """Another process is writing to this study."""


@contextmanager
def hold(results: Path) -> Iterator[None]:
    """Be the only writer of `results`. The lock dies with this process."""
    lock = FileLock(results / "lock", timeout=_WAIT_SECONDS)
    try:
        results.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StudyBusy(f"{results} is in use: it is held by {holder(results)}. Wait for it, or stop it.") from None
    except OSError as error:
        raise StudyError(f"cannot write to {results}: {error.strerror}. Choose another folder with --dir.") from None
    try:
        who = f"process {os.getpid()} of {getpass.getuser()} on {socket.gethostname()}"
        (results / "holder").write_text(f"{who}, since {time.strftime('%Y-%m-%d %H:%M:%S')}")
        yield
    finally:
        (results / "holder").unlink(missing_ok=True)
        lock.release()


def holder(results: Path) -> str | None:
    """Who is writing to `results` now, if anyone is."""
    try:
        who = (results / "holder").read_text()
        with FileLock(results / "lock", timeout=0):
            return None
    except Timeout:
        return who
    except OSError:
        return None
