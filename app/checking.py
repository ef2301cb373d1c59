"""`shoalmap check`: run one point outside the ledger, and show what was written and read."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from shoalmap.adapters.command.reading import origin_of
from shoalmap.adapters.placing import is_stale
from shoalmap.adapters.simulator import CONTROL
from shoalmap.adapters.supervision.attempt import attempt_here
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.advice import advice
from shoalmap.flows.loop.backlog import seed_for
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.open_study import check_runnable
from shoalmap.flows.versions.fingerprint import Setup, typical_point
from shoalmap.snapshot import Snapshot
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile, read_scalar
from shoalmap.study.words import spell_point

_LINES_SHOWN = 25
_FILES_SHOWN = 30


@dataclass(frozen=True)
class Trial:
    """What a check runs."""

    point: Point
    seed: int
    earlier: Record | None
    """The run that it repeats."""

    @classmethod
    def of(cls, file: StudyFile, settings: list[str], run: int | None) -> Self:
        earlier = None if run is None else _recorded(file, run)
        seed = seed_for(file.study.seed, 0) if earlier is None or earlier.seed is None else earlier.seed
        return cls(_point(file, settings, earlier), seed, earlier)

    def opening(self, folder: Path) -> Iterator[str]:
        what = f"Repeating run {self.earlier.id}, with the seed {self.seed}," if self.earlier else "Running one point"
        yield f"{what} in {folder}"
        yield from (f"  {name} = {value}" for name, value in self.point.items())

    def conclusion(self, file: StudyFile, outcome: Outcome, folder: Path | None = None) -> Iterator[str]:
        """Raises `StudyError` unless `outcome`, which has its label, is a success. `folder` is where it ran."""
        study = file.study
        if outcome.log_tail:
            yield f"The log ends:\n{_indented(outcome.log_tail.splitlines())}"
        yield f"Status: {outcome.status}" + (f", in {outcome.seconds:.3g} s" if outcome.seconds else "")
        for name, value in study.derived.added_to(self.point, outcome.outputs).items():
            limit = study.limits.get(name)
            meets = f" ({'meets' if limit.holds(value) else 'breaks'} its limit)" if limit else ""
            yield f"  {name} = {value:.8g}{meets}"
            if folder and (origin := _origin(file, name, folder)):
                yield f"    from {origin}"
        yield from (f"  {name} is missing: {why}" for name, why in outcome.missing.items())
        if folder and folder.is_dir():
            yield from (f"Note: {text}" for text in advice(file, outcome, folder))
        if self.earlier and self.point == self.earlier.point:
            yield _compared(self.earlier, outcome)
        if outcome.status is Status.CRASHED:
            if outcome.hints:
                yield "These words in the log may point to the machine, so a study would try this point again:"
                yield _indented([f"{line} ({suggests})" for line, suggests in outcome.hints.items()])
            mend = "" if self.earlier else " If the set-up is right, try another point with --set NAME=VALUE."
            raise file.fault(f"the run crashed: {outcome.cause}.{mend}")
        if outcome.status is not Status.OK:
            raise file.fault(outcome.cause)
        try:
            study.check_outputs(outcome.outputs, "the simulator")
        except StudyError as error:
            raise file.fault(error) from None


def check(file: StudyFile, settings: list[str], run: int | None = None) -> Iterator[str]:
    """Yield what to show as it becomes known. Raises `StudyError` unless the run succeeds."""
    if file.study.simulator is None and run is None:
        LearnerSync(file.study).learner.ask(1)
        yield f"{file.path.name} is valid. It has no simulator, so work it by hand with `ask` and `import`."
        return
    setup, trial, folder = check_runnable(file), Trial.of(file, settings, run), file.results / "check"
    yield f"{file.path.name} is valid."
    yield from trial.opening(folder)
    if RunFolder(folder).is_running():
        raise StudyError(f"another check is running in {folder}. Wait for it.")
    shutil.rmtree(folder, ignore_errors=True)
    outcome = try_point(file, setup, trial.point, folder, trial.seed)
    yield from _written(folder, list(setup.keys.templates))
    yield from trial.conclusion(file, outcome, folder)


def try_point(file: StudyFile, setup: Setup, point: Point, folder: Path, seed: int | None = None) -> Outcome:
    """Run `point` on this machine, and label it as a study would."""
    seed = seed_for(file.study.seed, 0) if seed is None else seed
    record = Record(point, seed, attempt_here(setup.job(folder, point, seed)), simulator=0)
    return labelled(file.study, [record])[0].outcome


def _recorded(file: StudyFile, run: int) -> Record:
    snapshot = Snapshot(file)
    runs = {record.id: record for record in [*snapshot.runs, *snapshot.set_aside]}
    if run not in runs:
        raise file.fault(f"--run: there is no run {run} in {file.results}. `export` lists the runs.")
    return runs[run]


def _point(file: StudyFile, settings: list[str], earlier: Record | None) -> Point:
    space = file.study.space
    point = dict(earlier.point) if earlier else typical_point(file)
    if not (earlier or space.fits(point)):
        point = LearnerSync(file.study).learner.ask(1)[0]
    for setting in settings:
        name, _, value = (part.strip() for part in setting.partition("="))
        if name not in space.inputs:
            raise StudyError(f"--set {setting}: '{name}' is not an input. {suggest(name, space.inputs)}")
        point[name] = read_scalar(value)
    try:
        return space.present(point)
    except StudyError as error:
        raise file.fault(f"run {earlier.id} cannot be repeated: {error}" if earlier else error) from None


def _origin(file: StudyFile, name: str, folder: Path) -> str | None:
    keys = file.study.simulator
    if keys and (rule := keys.read.get(name) or keys.read.get(name.removesuffix("_output"))):
        return origin_of(name, rule, folder, partial(is_stale, keys, file.folder, folder))
    return None


def _compared(earlier: Record, outcome: Outcome) -> str:
    was = earlier.outcome
    if was.status is not outcome.status:
        return f"The record differs: run {earlier.id} is {was.status}{f' ({was.cause})' if was.cause else ''}."
    if changed := {name: value for name, value in was.outputs.items() if outcome.outputs.get(name, value) != value}:
        return f"The record differs: run {earlier.id} has {spell_point(changed, 12)}."
    return f"This agrees with the record of run {earlier.id}."


def _written(folder: Path, templates: list[str]) -> Iterator[str]:
    names = sorted(path.name + "/" * path.is_dir() for path in folder.glob("*") if path.name != CONTROL)
    yield f"Files: {', '.join(names[:_FILES_SHOWN])}{', ...' if len(names) > _FILES_SHOWN else ''}"
    for name in templates:
        if (folder / name).is_file():
            yield f"{name} was written as:\n{_indented((folder / name).read_text(errors='replace').splitlines())}"


def _indented(lines: list[str]) -> str:
    more = [f"... and {len(lines) - _LINES_SHOWN} more lines"] if len(lines) > _LINES_SHOWN + 5 else []
    return "\n".join(f"  | {line}" for line in ([*lines[:_LINES_SHOWN], *more] if more else lines))
