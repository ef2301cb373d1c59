"""The `files` and `links` that every run's folder gets."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    with preparing():
        for source in (*keys.files, *keys.links):
            origin, target = study_dir / source, folder / place_of(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source in keys.links:
                target.symlink_to(origin)
            elif origin.is_dir():
                shutil.copytree(origin, target, dirs_exist_ok=True)
            else:
                shutil.copy(origin, target)


@contextmanager
def preparing() -> Iterator[None]:
    """A file that cannot be put in place is the study's fault or the machine's, and never the point's."""
    try:
        yield
    except (FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError, shutil.Error) as error:
        if "No space left" in str(error) or "quota exceeded" in str(error):
            raise
        raise StudyError(f"simulator: the run's files could not be put in place: {error}") from None
