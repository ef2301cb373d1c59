"""This user's own folder in a place that all users share."""

import os
import stat
from pathlib import Path

from shoalmap.study.errors import StudyError


def private_folder(shared: str) -> Path:
    private = Path(shared) / f"shoalmap-{os.getuid()}"
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise StudyError(f"{private} is open to other users, or belongs to one. Have it removed")
    return private
