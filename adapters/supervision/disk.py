"""Notice a full disk. A program that meets one cannot log it, and may exit with 0 and half its results."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.verdict import MACHINE_ERRNOS

DISK_FULL = "the disk is full"
_PROBE_BYTES = 1 << 16
# A quota does not show in the free space, so only a write finds it.
_PROBE_SECONDS = 10.0


def disk_is_full(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        return error.errno in MACHINE_ERRNOS
    return False


class DiskWatch:
    """Tells all the processes of a run that its disk was seen full, by removing a file, which needs no room."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder.control
        self._sign = folder.control / "disk_had_room"
        self._probed = time.monotonic()

    def begin(self) -> None:
        self._sign.touch()

    def look(self) -> None:
        with suppress(OSError):
            space = os.statvfs(self._folder)
            low = space.f_blocks and space.f_bavail * space.f_frsize < _PROBE_BYTES
            if low or (space.f_files and not space.f_favail) or time.monotonic() > self._probed + _PROBE_SECONDS:
                self._probed = time.monotonic()
                if disk_is_full(self._folder):
                    self._sign.unlink(missing_ok=True)

    def was_full(self) -> bool:
        self.look()
        return not self._sign.exists()
