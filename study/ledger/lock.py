"""One writer for each results folder, even where file locks hold only on one machine.

On one machine the lock decides, and it dies with its process. Between machines, each writer keeps a file in `holders`
beating. A newcomer waits for those to fall silent and removes them, and a writer whose file has gone must stop.
"""

import fcntl
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from shoalmap.study.errors import StudyError
from shoalmap.study.heartbeat import BEAT_SECONDS, beat, beat_lately, changes_within, names_in

SILENT_SECONDS = 30.0
"""How long a writer on another machine must be silent before its study is taken over."""
# Long enough to outlast a reader that is only asking who holds the lock.
_WAIT_SECONDS = 0.5


class StudyBusy(StudyError):
    """Another process is writing to this study."""


@contextmanager
def hold(results: Path) -> Iterator[Callable[[], None]]:
    """Be the only writer of `results`. Call what this yields before each write: it raises once that is untrue."""
    with ExitStack() as resources:
        try:
            (results / "holders").mkdir(parents=True, exist_ok=True)
            if not _takes(resources.enter_context((results / "lock").open("a")), fcntl.LOCK_EX, _WAIT_SECONDS):
                raise _busy(results)
            own = _claim(results)
        except OSError as error:
            raise StudyError(
                f"cannot write and lock files in {results}: {error.strerror}. Choose another folder with --dir."
            ) from None
        resources.callback(own.unlink, missing_ok=True)
        ended = threading.Event()
        resources.callback(ended.set)
        threading.Thread(target=_keep_beating, args=(own, ended), daemon=True).start()

        def confirm() -> None:
            if own.name not in names_in(own.parent):
                raise StudyBusy(f"{results} was taken over from another machine, or removed, while this process ran.")

        yield confirm


def holder(results: Path) -> str | None:
    """Who seems to be writing to `results` now, if anyone. It answers at once, so it is only for display."""
    with suppress(OSError), (results / "lock").open() as lock:
        is_locked = not _takes(lock, fcntl.LOCK_SH, 0)
        for claim in _claims(results):
            if is_locked or (not _is_from_here(claim) and beat_lately(claim)):
                return claim.read_text()
        return "another process" if is_locked else None
    return None


def is_held_elsewhere(results: Path) -> bool:
    """Whether another machine may be writing, whose SQLite locks this one might not see."""
    return not all(map(_is_from_here, _claims(results)))


def _claim(results: Path) -> Path:
    own = results / "holders" / f"{uuid.uuid4().hex[:12]}@{socket.gethostname()}"
    who = f"process {os.getpid()} of {psutil.Process().username()} on {socket.gethostname()}"
    while True:
        for claim in _claims(results):
            # We have this machine's lock, so one from here is a dead writer's, or came with a copy of the folder.
            if not _is_from_here(claim) and changes_within(claim, SILENT_SECONDS) and claim in _claims(results):
                raise _busy(results, claim)
            claim.unlink(missing_ok=True)
        own.write_text(f"{who}, since {time.strftime('%Y-%m-%d %H:%M:%S')}")
        # Of two that come at once, at least one sees the other and steps back.
        if _claims(results) == [own]:
            names_in(results)  # NFS then forgets what it did not find here before, such as a killed writer's journal.
            return own
        own.unlink(missing_ok=True)
        time.sleep(random.random())


def _claims(results: Path) -> list[Path]:
    return [results / "holders" / name for name in names_in(results / "holders") if "@" in name]


def _is_from_here(claim: Path) -> bool:
    return claim.name.partition("@")[2] == socket.gethostname()


def _takes(lock: IO[str], mode: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(lock, mode | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)


def _keep_beating(own: Path, ended: threading.Event) -> None:
    while not ended.wait(BEAT_SECONDS):
        with suppress(OSError):  # The file system may come back.
            beat(own)


def _busy(results: Path, claim: Path | None = None) -> StudyBusy:
    who = claim.read_text() if claim else holder(results)
    return StudyBusy(f"{results} is in use: it is held by {who or 'another process'}. Wait for it, or stop it.")
