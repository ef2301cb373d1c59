"""What identifies a version of the simulator, so that results of two versions never mix unnoticed."""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from shoalmap.adapters.supervision.attempt import ask_adapter
from shoalmap.adapters.supervision.job import Job
from shoalmap.study.errors import StudyError
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

_SIMULATING_KEYS = ("command", "python", "adapter", "templates", "files", "links", "env")
_READING_KEYS = ("read", "exit_codes", "crash_if", "crash_unless", "retry_if")
# Past this size a file is known by its size and time, since reading it would delay every start.
_LARGEST_HASHED = 256 << 20
_START_UP_SECONDS = 60.0
# What version control, editors, Python's tools and file systems leave in a folder. No simulator reads these.
_IGNORED = (
    *(".git*", ".hg*", ".svn", ".bzr*", ".jj", ".dvc*"),
    *(".*.sw?", ".*-swp", ".*~", ".#*", ".~*", ".idea", ".vs", ".vscode", ".history", ".editorconfig"),
    *("__pycache__*", ".*cache", ".ipynb_checkpoints", ".venv", ".pixi", ".tox"),
    *(".DS_Store", "._*", ".directory", ".Trash*", ".nfs*", ".fuse_hidden*", ".snapshot*"),
)

Stamp = tuple[int, int] | None


@dataclass(frozen=True)
class Fingerprint:
    simulating: dict[str, str]
    """A digest for each thing that results depend on, by a name that users know."""
    programs: dict[str, str]
    """Only those found on this machine, which may not be the one that runs them."""
    reading: str
    hidden: dict[str, str] | None = None
    """Like `simulating`, for hidden files within folders. None in a fingerprint of release 0.1, which left them out."""

    def changes_from(self, other: Fingerprint) -> list[str]:
        """What differs that reading the runs again cannot mend."""
        ours, theirs = self.simulating, other.simulating
        if self.hidden is not None and other.hidden is not None:
            ours, theirs = ours | self.hidden, theirs | other.hidden
        changed = [name for name in theirs | ours if ours.get(name) != theirs.get(name)]
        return changed + [name for name, digest in self.programs.items() if other.programs.get(name, digest) != digest]


class Setup:
    """The study's simulator as it stands on disk. Making one checks all that can be checked without a run."""

    def __init__(self, file: StudyFile) -> None:
        study = file.study
        if study.simulator is None:
            raise file.fault("simulator: this key is missing. Add it, or work by hand with `ask` and `import`.")
        self.keys: SimulatorKeys = study.simulator
        self._file = file
        point = typical_point(file)
        # A choice may pick a file, or a branch of a template.
        others = tuple(point | {name: other} for name, spec in study.inputs.items() for other in spec.choices or ())
        try:
            described = ask_adapter(self.job(file.results, point, 1), "describe", others)
            if described["outputs"] is not None:
                study.check_outputs(described["outputs"], "the simulator")
        except StudyError as error:
            raise file.fault(error) from None
        self.programs: list[str] = list(described["programs"])
        named = list(map(Path, described["sources"]))
        self._visible = sorted(_files_in(named, file.results, (".*", *_IGNORED)))
        self._hidden = sorted({*_files_in(named, file.results, _IGNORED)}.difference(self._visible))
        self.sources = [*self._visible, *self._hidden]
        self._found = {name: Path(path) for name, path in described["programs"].items() if path}
        self._reading_options = {name.lower() for name in described["reading_options"]}
        self._stamps = self._stamp_all()
        self.fingerprint = self._take_fingerprint()

    def job(self, folder: Path, point: Point, seed: int) -> Job:
        return Job.of(self.keys, self._file.folder, folder, point, seed)

    def check_unchanged(self) -> None:
        """Refuse to go on if a file was edited while the study runs."""
        stamps = self._stamp_all()
        if stamps != self._stamps:
            self._stamps = stamps
            if changes := self._take_fingerprint().changes_from(self.fingerprint):
                raise self._file.fault(f"{', '.join(changes)} changed while the study ran. Run it again to go on.")

    def _stamp_all(self) -> list[Stamp]:
        return [stamp(path) for path in (*self.sources, *self._found.values())]

    def _take_fingerprint(self) -> Fingerprint:
        keys = self.keys.model_dump(mode="json", exclude_defaults=True)
        simulating = _key_digests(keys)
        reading = {key: keys.get(key) for key in _READING_KEYS}
        for name, value in keys.get("options", {}).items():
            group = reading if name.lower() in self._reading_options else simulating
            group[f"simulator.options.{name}"] = digest(value)
        simulating |= {self._short(path, self._visible): _file_digest(path) for path in self._visible}
        hidden = {self._short(path, self.sources): _file_digest(path) for path in self._hidden}
        programs = {
            f"the program {Path(name).name}": _file_digest(path)
            for name, path in self._found.items()
            if path not in self.sources
        }
        return Fingerprint(simulating, programs, digest(reading), hidden)

    def _short(self, path: Path, among: list[Path]) -> str:
        """A name that stays the same when the study's folder moves."""
        if path.is_relative_to(self._file.folder):
            return str(path.relative_to(self._file.folder))
        namesakes = [other for other in among if other.name == path.name]
        return f".../{path.name}" + (f" ({namesakes.index(path) + 1})" if len(namesakes) > 1 else "")


def evident_changes(file: StudyFile, known: Fingerprint, since: float) -> list[str]:
    """Those that show without loading the adapter. Only files that were touched after `since` are read."""
    if file.study.simulator is None:
        return []
    keys = file.study.simulator.model_dump(mode="json", exclude_defaults=True)
    options = {f"simulator.options.{name}": digest(value) for name, value in keys.get("options", {}).items()}
    # Only an adapter knows which of its options merely change how results are read.
    counted = {name: one for name, one in options.items() if name in known.simulating or "adapter" not in keys}

    def present(path: Path, earlier: str) -> str:
        touched = path.stat().st_ctime if path.exists() else math.inf
        return _file_digest(path) if touched > since - _START_UP_SECONDS else earlier

    def files(digests: dict[str, str]) -> dict[str, str]:
        return {
            name: earlier if name.startswith(".../") else present(file.folder / name, earlier)
            for name, earlier in digests.items()
            if not name.startswith("simulator.") or (file.folder / name).is_file()
        }

    found = {name: shutil.which(name.removeprefix("the program ")) for name in known.programs}
    programs = {name: present(Path(path), known.programs[name]) for name, path in found.items() if path}
    simulating = _key_digests(keys) | counted | files(known.simulating)
    return Fingerprint(simulating, programs, known.reading, files(known.hidden or {})).changes_from(known)


def _key_digests(keys: dict[str, Any]) -> dict[str, str]:
    return {f"simulator.{key}": digest(keys[key]) for key in _SIMULATING_KEYS if key in keys}


def typical_point(file: StudyFile) -> Point:
    """The start, or else the middle of every range and the median of every distribution."""
    start = file.study.start or {}
    point = {}
    for name, spec in file.study.inputs.items():
        if spec.drawn_from:
            middle: Any = float(spec.drawn_from.values(0.0))
        elif spec.low is None:
            middle = (spec.choices or (spec.value,))[0]
        else:
            low, high = spec.bounds
            middle = float(f"{(low * high) ** 0.5 if spec.log else (low + high) / 2:.15g}")
        point[name] = spec.accept(start.get(name, round(middle) if spec.integer else middle))
    return point


def stamp(path: str | Path) -> Stamp:
    """Size and time of last change, or None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _file_digest(path: Path) -> str:
    known = stamp(path)
    if known is None or known[0] > _LARGEST_HASHED or not os.access(path, os.R_OK):
        return digest(known)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _files_in(paths: Iterable[Path], results: Path, ignored: tuple[str, ...]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif path != results:
            inside = (child for child in path.iterdir() if not any(fnmatch(child.name, one) for one in ignored))
            yield from _files_in(inside, results, ignored)
