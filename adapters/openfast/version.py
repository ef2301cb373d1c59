"""The versions of OpenFAST whose decks the adapter knows."""

import re
import shutil
import subprocess
from functools import cache

from shoalmap.study.errors import StudyError

_OLDEST, _NEWEST_MAJOR = (3, 5), 5


@cache
def check_version(program: str) -> None:
    """Entries move between files from one version to the next, so in another the adapter might miss a seed."""
    if not shutil.which(program):
        return  # It may be installed on the workers only.
    said = subprocess.run([program, "-v"], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    found = re.search(r"OpenFAST-v?(\d+)\.(\d+)", said.stdout)
    if found and not _OLDEST <= (int(found[1]), int(found[2])) < (_NEWEST_MAJOR + 1, 0):
        raise StudyError(
            f"{program} is {found[0]}, but the adapter knows versions {_OLDEST[0]}.{_OLDEST[1]} to {_NEWEST_MAJOR}. "
            "Point simulator.options.programs at one of those."
        )
