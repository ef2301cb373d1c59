"""`shoalmap check`: run one point outside the ledger, and show what was written and read."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from shoalmap.adapters.command.reading import origin_of
from shoalmap.adapters.placing import is_stale
from shoalmap.adapters.simulator import CONTROL
from shoalmap.adapters.supervision.attempt import attempt_here
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.loop.backlog import seed_for
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.open_study import check_runnable
from shoalmap.flows.versions.fingerprint import Setup, typical_point
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile, read_scalar

_LINES_SHOWN = 25
_FILES_SHOWN = 30


def check(file: StudyFile, settings: list[str]) -> Iterator[str]:
    """Yield what to show as it becomes known. Raises `StudyError` unless the run succeeds."""
    study = file.study
    if study.simulator is None:
        LearnerSync(study).learner.ask(1)
        yield f"{file.path.name} is valid. It has no simulator, so work it by hand with `ask` and `import`."
        return
    setup = check_runnable(file)
    point, folder = _point(file, settings), file.results / "check"
    yield f"{file.path.name} is valid. Running one point in {folder}"
    yield from (f"  {name} = {value}" for name, value in point.items())
    if RunFolder(folder).is_running():
        raise StudyError(f"another check is running in {folder}. Wait for it.")
    shutil.rmtree(folder, ignore_errors=True)
    outcome = try_point(file, setup, point, folder)
    yield from _written(folder, list(study.simulator.templates))
    if outcome.log_tail:
        yield f"The log ends:\n{_indented(outcome.log_tail.splitlines())}"
    yield f"Status: {outcome.status}" + (f", in {outcome.seconds:.3g} s" if outcome.seconds else "")
    rules, stale = study.simulator.read, partial(is_stale, study.simulator, file.folder, folder)
    for name, value in study.derived.added_to(point, outcome.outputs).items():
        limit = study.limits.get(name)
        yield f"  {name} = {value:.8g}" + (
            f" ({'meets' if limit.holds(value) else 'breaks'} its limit)" if limit else ""
        )
        if rule := rules.get(name) or rules.get(name.removesuffix("_output")):
            yield f"    from {origin_of(name, rule, folder, stale)}"
    yield from (f"  {name} is missing: {why}" for name, why in outcome.missing.items())
    if outcome.status is Status.CRASHED:
        if outcome.hints:
            yield "These words in the log may point to the machine, so a study would try this point again:"
            yield _indented([f"{line} ({suggests})" for line, suggests in outcome.hints.items()])
        raise file.fault(
            f"the run crashed: {outcome.cause}. If this point may crash, try another with --set NAME=VALUE."
        )
    if outcome.status is not Status.OK:
        raise file.fault(outcome.cause)
    try:
        study.check_outputs(outcome.outputs, "the simulator")
    except StudyError as error:
        raise file.fault(error) from None


def try_point(file: StudyFile, setup: Setup, point: Point, folder: Path) -> Outcome:
    """Run `point` on this machine, and label it as a study would."""
    seed = seed_for(file.study.seed, 0)
    record = Record(point, seed, attempt_here(setup.job(folder, point, seed)), simulator=0)
    return labelled(file.study, [record])[0].outcome


def _point(file: StudyFile, settings: list[str]) -> Point:
    point = typical_point(file)
    if not file.study.space.fits(point):
        point = LearnerSync(file.study).learner.ask(1)[0]
    for setting in settings:
        name, _, value = (part.strip() for part in setting.partition("="))
        if name not in point:
            raise StudyError(f"--set {setting}: '{name}' is not an input. {suggest(name, point)}")
        point[name] = read_scalar(value)
    return file.study.space.accept(point)


def _written(folder: Path, templates: list[str]) -> Iterator[str]:
    names = sorted(path.name + "/" * path.is_dir() for path in folder.glob("*") if path.name != CONTROL)
    yield f"Files: {', '.join(names[:_FILES_SHOWN])}{', ...' if len(names) > _FILES_SHOWN else ''}"
    for name in templates:
        if (folder / name).is_file():
            yield f"{name} was written as:\n{_indented((folder / name).read_text(errors='replace').splitlines())}"


def _indented(lines: list[str]) -> str:
    more = [f"... and {len(lines) - _LINES_SHOWN} more lines"] if len(lines) > _LINES_SHOWN + 5 else []
    return "\n".join(f"  | {line}" for line in ([*lines[:_LINES_SHOWN], *more] if more else lines))
