"""Free the disk: delete from the folders of successful runs what the study's `keep_files` does not name."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from shoalmap.adapters.command.reading import OUTPUTS
from shoalmap.adapters.command.wildcards import matching_files
from shoalmap.adapters.repeating import SCRIPT
from shoalmap.adapters.simulator import CONTROL
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

_PRUNED = f"{CONTROL}/pruned"
"""Shows that files were deleted to save room, so one that is missing is no sign of a crash."""
_ALWAYS = (CONTROL, "*.log", "log.*", "log", "inputs.json", SCRIPT, OUTPUTS)


def may_lack_files(keys: SimulatorKeys, folder: Path, old: Outcome, new: Outcome) -> bool:
    """Whether a success that now reads worse may do so only because its files were deleted."""
    if old.status is not Status.OK or not (folder / _PRUNED).exists():
        return False
    if new.kind is Kind.MISSING_FILE and new.missing.keys() - old.missing.keys():
        return True
    is_whole = keys.adapter is None and all((folder / log).exists() for log in keys.logs)
    return new.status is not Status.OK and not is_whole


class Pruner:
    def __init__(self, file: StudyFile, say: Callable[[str], None]) -> None:
        keys, self._patterns = file.study.simulator, file.study.keep_files
        self._results, self._say = file.results, say
        self._named = list(_named_files(keys)) if keys else []
        self._unmatched = set(self._patterns or ())
        self._has_warned = False

    def prune(self, records: Iterable[Record]) -> None:
        """`records` have their labels. A pattern that has never matched may be misspelt, so it holds all back."""
        if self._patterns is None:
            return
        paths = (record.folder(self._results) for record in records if record.outcome.status is Status.OK)
        found = {path: _files_in(path) for path in paths if path and path.is_dir()}
        for files in found.values():
            self._unmatched -= {one for one in self._unmatched if any(_matches(file, one) for file in files)}
        if not self._unmatched:
            for path, files in found.items():
                self._delete(path, self._unwanted(path, files))
        elif found and not self._has_warned:
            self._has_warned = True
            self._say(f"keep_files: '{min(self._unmatched)}' matches no file in {min(found)}, so all are kept.")

    def _unwanted(self, folder: Path, files: list[PurePath]) -> list[PurePath]:
        # Resolved, since the file that a rule reads may be a link to another.
        named = {(folder / file).resolve() for name in self._named for file in (name, *matching_files(folder, name))}
        patterns = (*_ALWAYS, *(self._patterns or ()))
        return [
            file
            for file in files
            if not any(_matches(file, pattern) for pattern in patterns) and (folder / file).resolve() not in named
        ]

    def _delete(self, folder: Path, files: list[PurePath]) -> None:
        # A file that cannot be deleted only takes room, which must not stop a study.
        with suppress(OSError):
            if files:
                (folder / _PRUNED).touch()
            for file in files:
                (folder / file).unlink()
        for emptied in sorted({parent for file in files for parent in file.parents[:-1]}, reverse=True):
            with suppress(OSError):
                (folder / emptied).rmdir()


def _named_files(keys: SimulatorKeys) -> Iterator[str]:
    yield from (*keys.logs, *keys.templates, *(rule.file for rule in keys.read.values()))
    yield from (step.stdout for step in keys.command or () if step.stdout)


def _files_in(folder: Path) -> list[PurePath]:
    """Links are neither listed nor followed."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [path.relative_to(folder) for path in paths if not path.is_symlink()]


def _matches(file: PurePath, pattern: str) -> bool:
    """Whether it, or a folder that holds it, has this path or name."""
    plain = os.path.normpath(pattern)
    return any(fnmatchcase(text, plain) for path in (file, *file.parents[:-1]) for text in (str(path), path.name))
