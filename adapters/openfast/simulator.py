"""TurbSim and OpenFAST behind the `Simulator` interface. It uses nothing that a user's own subclass cannot."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from shoalmap.adapters.openfast.channels import Tips, record_outputs
from shoalmap.adapters.openfast.conditions import CONDITIONS, set_conditions
from shoalmap.adapters.openfast.deck import MODEL, WIND, Deck
from shoalmap.adapters.openfast.logs import BeyondTheWind, openfast_failure, turbsim_failure
from shoalmap.adapters.openfast.options import Options, Output
from shoalmap.adapters.openfast.unused import refuse_unused
from shoalmap.adapters.openfast.version import check_version
from shoalmap.adapters.simulator import Crash, Lost, Run, Simulator
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind

if missing := [name for name in ("openfast_io", "rainflow") if find_spec(name) is None]:
    raise ImportError(f"{' and '.join(missing)} not installed. Run: pip install 'shoalmap[wind]'")

from shoalmap.adapters.openfast.series import NotRecorded, Series
from shoalmap.adapters.openfast.steady_state import start_steady

DECK = "deck"
_NOTES = "openfast.json"
_SERIES = f"{DECK}/{MODEL}.outb"
_DROPPED = {
    "wind": [f"{WIND}.{suffix}" for suffix in ("bts", "wnd", "twr", "hh", "bin", "dat", "u", "v", "w", "cts")],
    "series": [f"{MODEL}.outb", f"{MODEL}.*.out", f"{MODEL}.*.outb", f"{MODEL}.*dbg*"],
}
_UNBUFFERED = {"GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}
"""Keeps the log in order, and whole even after a segmentation fault."""


@dataclass(frozen=True)
class Notes:
    """What reading a run needs to know besides its log and series."""

    end: float
    radius: float
    tips: Tips
    exit_code: int = 0
    read_with: str = ""
    outputs: dict[str, float] | None = None
    """Kept in place of dropped series, with the options that gave them."""


class OpenFAST(Simulator):
    """Makes a wind field with the run's seed, and simulates a copy of the user's model in it."""

    reading_options = ("transient", "outputs", "rotor_speed", "drop")

    def __init__(self, options: Mapping[str, Any] | None = None, study_dir: Path | None = None) -> None:
        super().__init__(options, study_dir)
        self._keys = Options.parse(self.options, "simulator.options")
        self._checked: list[Path] = []

    def simulate(self, point: dict[str, Any], run: Run) -> Mapping[str, Any]:
        with _blamed_on_the_study():
            deck, notes = self._prepare(point, run.seed)
            deck.write(run.dir / DECK)
            self._copy_files(run.dir)
        turbsim, openfast = self.programs()
        code = run.launch([turbsim, f"{DECK}/{WIND}.inp"], env=_UNBUFFERED)
        _save(notes, run)
        if _failure(run, code):
            raise turbsim_failure(_log(run))
        notes = replace(notes, exit_code=run.launch([openfast, f"{DECK}/{MODEL}.fst"], env=_UNBUFFERED))
        run.stop_clock()
        _save(notes, run)
        try:
            outputs = self._read(notes, run)
        except NotRecorded as channel:
            raise StudyError(f"OpenFAST did not record {channel}. Check its spelling, blade and node.") from None
        _save(replace(notes, read_with=self._read_with, outputs=outputs), run)
        for kind in self._keys.drop:
            for file in [file for pattern in _DROPPED[kind] for file in (run.dir / DECK).glob(pattern)]:
                file.unlink()
        return outputs

    def reread(self, point: dict[str, Any], run: Run) -> Mapping[str, Any]:
        if not (run.dir / _NOTES).exists():
            raise Lost("its folder is gone", kind=Kind.MISSING_FILE)
        saved = json.loads((run.dir / _NOTES).read_text())
        notes = Notes(**saved | {"tips": Tips(**saved["tips"])})
        if notes.outputs is not None and notes.read_with == self._read_with:
            return notes.outputs
        if notes.exit_code == 0 and not (run.dir / _SERIES).exists():
            raise Lost("its time series were not kept", kind=Kind.MISSING_FILE)
        try:
            return self._read(notes, run)
        except NotRecorded as channel:
            raise Lost(f"it did not record {channel}", kind=Kind.MISSING_FILE) from None

    def check(self, point: dict[str, Any]) -> None:
        with _blamed_on_the_study():
            deck = self._prepare(point, 1)[0]
            refuse_unused(deck, point)
        self._checked = deck.sources()
        check_version(self.programs()[1])
        for name in self._keys.files:
            if self.study_dir.resolve().is_relative_to(self._path("files", name).resolve()):
                raise StudyError(f"simulator.options.files: '{name}' holds the study itself. List the files in it.")
        for name, value in (*point.items(), *self._keys.settings.items()):
            if name.lower() == "turbulence" and isinstance(value, float) and value < 1:
                raise StudyError(f"turbulence is in percent, but lies around {value:g}. Write 15 for 15%.")

    def output_names(self) -> Collection[str]:
        return list(self._keys.outputs)

    def sources(self) -> Iterable[Path]:
        # Inputs can switch modules on and name files, so the deck that `check` saw is the better guide.
        followed = self._checked or self._deck(self._keys.settings).sources()
        return [*followed, *(self._path("files", name) for name in self._keys.files)]

    def programs(self) -> list[str]:
        folder = self._keys.programs
        return [str(self.study_dir / folder / name) if folder else name for name in ("turbsim", "openfast")]

    def _path(self, option: str, name: str) -> Path:
        if not (self.study_dir / name).exists():
            raise StudyError(
                f"simulator.options.{option}: '{name}' was not found. Paths start at the study file."
                + (" Run install.sh there first." if (self.study_dir / "install.sh").exists() else "")
            )
        return self.study_dir / name

    def _deck(self, settings: Mapping[str, Any]) -> Deck:
        entries = {name: value for name, value in settings.items() if name.lower() not in CONDITIONS}
        return Deck(self._path("model", self._keys.model), self._path("wind", self._keys.wind), entries, self.study_dir)

    def _prepare(self, point: dict[str, Any], seed: int) -> tuple[Deck, Notes]:
        if twice := set(map(str.lower, point)) & set(map(str.lower, self._keys.settings)):
            raise StudyError(f"'{min(twice)}' is both an input and in simulator.options.set. Keep one.")
        settings = self._keys.settings | point
        deck = self._deck(settings)
        deck.check_settings(CONDITIONS)
        deck.check_usable()
        set_conditions(deck, {name.lower(): value for name, value in settings.items()}, seed)
        start_steady(deck, self._keys.steady_state)

        tips = record_outputs(deck, self._keys.outputs)
        notes = Notes(deck.main.number("TMax"), deck.structure.number("TipRad"), tips)
        for name, output in self._keys.outputs.items():
            if self._transient(output, notes) >= notes.end:
                raise StudyError(f"the transient leaves nothing of TMax, {notes.end:g} s, for {name}. Shorten it.")
        return deck, notes

    def _copy_files(self, folder: Path) -> None:
        """OpenFAST is usually run in the model's folder, so a copy keeps its path below that."""
        home = (self.study_dir / self._keys.model).parent.resolve()
        for name in self._keys.files:
            origin = self._path("files", name).resolve()
            copy = folder / (origin.relative_to(home) if origin.is_relative_to(home) else origin.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if origin.is_dir():
                shutil.copytree(origin, copy, dirs_exist_ok=True)
            else:
                shutil.copy(origin, copy)

    def _read(self, notes: Notes, run: Run) -> dict[str, float]:
        if crash := _failure(run, notes.exit_code):
            failure = openfast_failure(_log(run), crash)
            if isinstance(failure, BeyondTheWind) and (run.dir / _SERIES).exists():
                # A turbine that is running apart leaves any wind field.
                Series(run.dir / _SERIES).check_rotor(notes.radius, None)
            raise failure
        series = Series(run.dir / _SERIES)
        series.check_rotor(notes.radius, self._keys.rotor_speed)
        series.check_end(notes.end)
        return {
            name: series.output(output, self._transient(output, notes), notes.tips)
            for name, output in self._keys.outputs.items()
        }

    def _transient(self, output: Output, notes: Notes) -> float:
        given = (output.transient, self._keys.transient)
        return next((time for time in given if time is not None), min(60, notes.end / 4))

    @property
    def _read_with(self) -> str:
        return self._keys.model_dump_json(include=set(self.reading_options) - {"drop"})


def _failure(run: Run, code: int) -> Crash | None:
    """The crash that an exit code suggests, for the log to confirm. A signal from outside is raised as `Lost`."""
    try:
        run.judge_exit(code)
    except Crash as crash:
        return crash
    return None


@contextmanager
def _blamed_on_the_study() -> Iterator[None]:
    """No simulation has begun, so a file that cannot be read must not count as a crash."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise StudyError(f"{error.filename}: {error.strerror}.") from None
    except StudyError, OSError:
        raise
    except Exception as error:
        raise StudyError(f"the deck could not be prepared: {type(error).__name__}: {error}") from error


def _log(run: Run) -> str:
    return run.log.read_text(errors="replace").replace("\a", "")


def _save(notes: Notes, run: Run) -> None:
    """Takes new space, so a full disk raises here, before the deck is blamed for what could not be written."""
    fresh = run.dir / f"{_NOTES}.new"
    fresh.write_text(json.dumps(asdict(notes), indent=1))
    fresh.replace(run.dir / _NOTES)
