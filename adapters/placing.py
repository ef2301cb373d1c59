"""The `files` and `links` that every run's folder gets."""

import json
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.simulator import SimulatorKeys


def place_of(source: str) -> str:
    """A copy keeps its path below the study's folder; one from elsewhere keeps its name."""
    path = Path(source)
    return path.name if path.is_absolute() or ".." in path.parts else str(path)


def sources_to_place(keys: SimulatorKeys, study_dir: Path) -> Iterator[Path]:
    """Each of them, or a `StudyError` for one that cannot be placed."""
    for key, sources in (("files", keys.files), ("links", keys.links)):
        for source in sources:
            if not (study_dir / source).exists():
                raise StudyError(f"simulator.{key}: '{source}' was not found. Paths start at the study file.")
            if study_dir.is_relative_to((study_dir / source).resolve()):
                raise StudyError(f"simulator.{key}: '{source}' holds the study itself. List the files in it.")
            yield study_dir / source


def place_files(keys: SimulatorKeys, study_dir: Path, folder: Path) -> None:
    """A copied case may hold the results of a run by hand. Those that the study names are left out."""
    results = {folder / name for name in (*keys.logs, *(rule.file for rule in keys.read.values()))}

    def copy(origin: str | Path, target: str | Path) -> None:
        if Path(target) not in results:
            shutil.copy2(origin, target)

    with preparing():
        for source in (*keys.files, *keys.links):
            origin, target = study_dir / source, folder / place_of(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source in keys.links:
                target.symlink_to(origin)
            elif origin.is_dir():
                shutil.copytree(origin, target, copy_function=copy, dirs_exist_ok=True)
            else:
                copy(origin, target)


def is_stale(keys: SimulatorKeys, study_dir: Path, folder: Path, file: Path) -> bool:
    """Whether `file` came with a copied or linked case, and the run has not written it. Copies keep their times."""
    for source in (*keys.files, *keys.links):
        if file.is_relative_to(placed := folder / place_of(source)):
            with suppress(FileNotFoundError):
                written = file.stat().st_mtime
                origin = study_dir / source / file.relative_to(placed)
                return written < _start_of(folder) or (written == origin.stat().st_mtime)
    return False


def _start_of(folder: Path) -> float:
    """By both clocks, since a file server's may lag, and copying a study may renew its files' times."""
    started = RunFolder(folder).started
    return float(min(started.stat().st_mtime, json.loads(started.read_text())["time"]))


@contextmanager
def guarding_links(keys: SimulatorKeys, study_dir: Path) -> Iterator[None]:
    """Runs share what is linked, so after a write there no result can be trusted, whether success or failure."""

    def stamps() -> set[tuple[Path, int, int]]:
        return {stamp for source in keys.links for stamp in _stamps(study_dir / source)}

    before = stamps()
    try:
        yield
    finally:
        if changed := before ^ stamps():
            path = max((path for path, *_ in changed), key=lambda path: len(path.parts))
            raise StudyError(
                f"simulator.links: {path} changed during the run, and all runs share it. "
                "If the simulator writes there, undo the change and list it under files, not links."
            )


def _stamps(path: Path) -> Iterator[tuple[Path, int, int]]:
    """A folder's own time gives away a scratch file that came and went. Python's caches are harmless."""
    with suppress(FileNotFoundError, PermissionError):
        status = path.stat()
        names = [child.name for child in path.iterdir()] if stat.S_ISDIR(status.st_mode) else []
        if not any(name.endswith(".py") for name in names):
            yield path, status.st_size, status.st_mtime_ns
        for name in names:
            if name != "__pycache__":
                yield from _stamps(path / name)


@contextmanager
def preparing() -> Iterator[None]:
    """A file that cannot be put in place is the study's fault or the machine's, and never the point's."""
    try:
        yield
    except (FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError, shutil.Error) as error:
        raise StudyError(f"simulator: the run's files could not be put in place: {error}") from None
