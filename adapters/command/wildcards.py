"""The files that a name with wildcards stands for."""

import glob
import re
from pathlib import Path

_NUMBER = re.compile(r"((?:(?<![^/])-)?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def matching_files(folder: Path, pattern: str) -> list[str]:
    """Their names within `folder`, in numeric order: 0.5 comes before 2, and 2 before 10."""
    if (folder / pattern).is_file():
        return [pattern]
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207  Unlike Path.glob, it skips hidden files.
    return sorted((name for name in names if (folder / name).is_file()), key=_order)


def form_a_series(names: list[str]) -> bool:
    """Whether the names differ in their numbers alone."""
    return len({_NUMBER.sub("#", name) for name in names}) == 1


def _order(name: str) -> list[str | float]:
    return [float(part) if at % 2 else part for at, part in enumerate(_NUMBER.split(name))]
