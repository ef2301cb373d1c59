"""The process in which user code runs."""

import json
import os
import socket
import sys
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from shutil import which
from typing import Any

from shoalmap.adapters.code import module_files
from shoalmap.adapters.command.simulator import CommandSimulator
from shoalmap.adapters.function import FunctionSimulator
from shoalmap.adapters.placing import place_files, sources_to_place
from shoalmap.adapters.processes import program_path, thread_limits
from shoalmap.adapters.simulator import Run, Simulator, find_program
from shoalmap.adapters.supervision.folder import RunFolder, write_json
from shoalmap.adapters.supervision.job import Job
from shoalmap.adapters.supervision.verdict import verdict_of
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.importing import import_object
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.spec.simulator import SimulatorKeys

ADAPTERS = {"openfast": "shoalmap.adapters.openfast.simulator:OpenFAST"}


def carry_out(job: Job, started: float) -> None:
    """Do the job. A success is recorded here at once; a failure is left for the supervisor to confirm."""
    keys, folder = job.keys, RunFolder(job.folder)
    run = Run(folder.path, job.seed, keys.cores)
    _enter(run, keys, job.study_dir)
    outcome = verdict_of(partial(_ACTIONS[job.action], job, keys, run), job.point, run)
    if outcome.status is Status.OK:
        folder.set_outcome(stamped(replace(outcome, log_tail=run.log_tail()), started))
    else:
        write_json(folder.verdict, asdict(outcome), durable=False)


def stamped(outcome: Outcome, started: float) -> Outcome:
    return replace(outcome, host=socket.gethostname(), started=started, ended=time.time())


def _enter(run: Run, keys: SimulatorKeys, study_dir: str) -> None:
    os.chdir(run.dir)
    with run.log.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.path.insert(0, study_dir)
    # Cached bytecode is checked by size and whole seconds, so a quick edit could run the old code.
    sys.dont_write_bytecode = True
    os.environ.update(thread_limits(run.cores), SHOALMAP_SEED=str(run.seed), PWD=str(run.dir))
    os.environ["PATH"] = program_path()
    if keys.command is None:
        os.environ.update(keys.env)


def _build(keys: SimulatorKeys, study_dir: Path) -> Simulator:
    if keys.adapter is None:
        return (CommandSimulator if keys.command else FunctionSimulator)(keys, study_dir)
    reference = ADAPTERS.get(keys.adapter.lower(), keys.adapter)
    if ":" not in reference:
        raise StudyError(
            f"simulator.adapter: '{reference}' is unknown. {suggest(reference, [*ADAPTERS, 'module:Class'])}"
        )
    adapter = import_object(reference, "simulator.adapter")
    if not (isinstance(adapter, type) and issubclass(adapter, Simulator)):
        raise StudyError(f"simulator.adapter: {reference} must be a subclass of shoalmap.Simulator.")
    try:
        return adapter(keys.options, study_dir)
    except StudyError:
        raise
    except Exception as error:
        mend = "It must define simulate, and an __init__ of its own takes (options, study_dir)."
        raise StudyError(f"simulator.adapter: {reference} could not be set up: {error}. {mend}") from error


def _simulate(job: Job, keys: SimulatorKeys, run: Run) -> Any:
    (run.dir / "inputs.json").write_text(json.dumps(job.point, indent=1))
    simulator = _build(keys, Path(job.study_dir))
    for program in simulator.programs():
        find_program(program)
    place_files(keys, Path(job.study_dir), run.dir)
    return simulator.simulate(dict(job.point), run)


def _describe(job: Job, keys: SimulatorKeys, run: Run) -> None:
    study_dir = Path(job.study_dir)
    simulator = _build(keys, study_dir)
    sources = set(sources_to_place(keys, study_dir))
    for point in (job.point, *job.subjects):
        simulator.check(dict(point))
        sources.update(simulator.sources())
    reference = keys.python or keys.adapter or ""
    code = module_files(reference.split(":")[0], study_dir) if ":" in reference else set()
    outputs = simulator.output_names()
    description = {
        "sources": sorted({os.path.normpath(study_dir / path) for path in sources | code}),
        "programs": {name: which(name) for name in simulator.programs()},
        "outputs": None if outputs is None else list(outputs),
        "reading_options": list(simulator.reading_options),
    }
    write_json(RunFolder(run.dir).answer, description, durable=False)


def _reread(job: Job, keys: SimulatorKeys, run: Run) -> None:
    simulator = _build(keys, Path(job.study_dir))
    outcomes = []
    for subject in job.subjects:
        earlier = Run(Path(subject["folder"]), subject["seed"], keys.cores)
        action = partial(simulator.reread, subject["point"], earlier)
        outcomes.append(asdict(verdict_of(action, subject["point"], earlier, live=False)))
    write_json(RunFolder(run.dir).answer, outcomes, durable=False)


_ACTIONS = {"simulate": _simulate, "describe": _describe, "reread": _reread}
