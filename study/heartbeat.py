"""Signs of life that cross a shared file system, where locks may hold only on one machine and clocks may differ.

A living process keeps changing a file's time. Another machine watches for the change, and ignores the time itself.
"""

import os
import time
from pathlib import Path

BEAT_SECONDS = 3.0
_POLL_SECONDS = 0.5
_CLOCK_ERROR_SECONDS = 120


def beat(path: Path) -> None:
    """Raises `FileNotFoundError` if the file has been taken away."""
    os.utime(path)


def last_beat(path: Path) -> int | None:
    """None if there is no such file. NFS answers from its cache unless the file is opened."""
    try:
        with path.open("rb") as file:
            return os.fstat(file.fileno()).st_mtime_ns
    except FileNotFoundError:
        return None


def changes_within(path: Path, seconds: float) -> bool:
    """Wait until the file beats or goes. Polls are counted, so that a watcher's own suspension is not."""
    first = last_beat(path)
    for _ in range(round(seconds / _POLL_SECONDS)):
        time.sleep(_POLL_SECONDS)
        if last_beat(path) != first:
            return True
    return False


def beat_lately(path: Path) -> bool:
    """A guess that needs no wait, since it trusts clocks. Nothing that could repeat or lose a run may rest on it."""
    return time.time() - (last_beat(path) or 0) / 1e9 < _CLOCK_ERROR_SECONDS


def names_in(folder: Path) -> list[str]:
    """NFS remembers for up to a minute that a name was not found, but lists a folder afresh."""
    try:
        return os.listdir(folder)  # noqa: PTH208
    except FileNotFoundError:
        return []
