"""Free the disk: delete from the folders of successful runs what the study's `keep_files` does not name."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from shoalmap.adapters.command.reading import OUTPUTS
from shoalmap.adapters.repeating import SCRIPT
from shoalmap.adapters.simulator import CONTROL
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile

PRUNED = f"{CONTROL}/pruned"
"""Shows that files were deleted to save room, so one that is missing is no sign of a crash."""
_ALWAYS = (CONTROL, "*.log", "log.*", "log", "inputs.json", SCRIPT, OUTPUTS)


class Pruner:
    def __init__(self, file: StudyFile, say: Callable[[str], None]) -> None:
        keys, self._patterns = file.study.simulator, file.study.keep_files
        self._results, self._say = file.results, say
        named = (*keys.logs, *keys.templates, *(rule.file for rule in keys.read.values())) if keys else ()
        self._named, self._kept = set(map(PurePath, named)), (*_ALWAYS, *named, *(self._patterns or ()))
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
                self._delete(path, [file for file in files if not self._is_kept(file)])
        elif found and not self._has_warned:
            self._has_warned = True
            self._say(f"keep_files: '{min(self._unmatched)}' matches no file in {min(found)}, so all are kept.")

    def _is_kept(self, file: PurePath) -> bool:
        return file in self._named or any(_matches(file, pattern) for pattern in self._kept)

    def _delete(self, folder: Path, files: list[PurePath]) -> None:
        # A file that cannot be deleted only takes room, which must not stop a study.
        with suppress(OSError):
            if files:
                (folder / PRUNED).touch()
            for file in files:
                (folder / file).unlink()
        for emptied in sorted({parent for file in files for parent in file.parents[:-1]}, reverse=True):
            with suppress(OSError):
                (folder / emptied).rmdir()


def _files_in(folder: Path) -> list[PurePath]:
    """Links are neither listed nor followed."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [path.relative_to(folder) for path in paths if not path.is_symlink()]


def _matches(file: PurePath, pattern: str) -> bool:
    """Whether it, or a folder that holds it, has this path or name."""
    plain = os.path.normpath(pattern)
    return any(fnmatchcase(text, plain) for path in (file, *file.parents[:-1]) for text in (str(path), path.name))
