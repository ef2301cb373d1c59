"""The process in which user code runs."""

import atexit
import json
import os
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from shutil import which
from typing import Any

from shoalmap.adapters.code import module_files
from shoalmap.adapters.command.simulator import CommandSimulator
from shoalmap.adapters.failures import Failure
from shoalmap.adapters.function import FunctionSimulator
from shoalmap.adapters.placing import guarding_links, place_files, sources_to_place
from shoalmap.adapters.processes import flush_c_streams, program_path, thread_limits
from shoalmap.adapters.repeating import write_script
from shoalmap.adapters.simulator import Run, Simulator, find_program
from shoalmap.adapters.supervision.disk import DiskWatch
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.job import Job
from shoalmap.adapters.supervision.logs import Logs
from shoalmap.adapters.supervision.slots import SLOT
from shoalmap.adapters.supervision.verdict import verdict_of
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.files import write_json
from shoalmap.study.importing import import_object
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.spec.simulator import SimulatorKeys

ADAPTERS = {"openfast": "shoalmap.adapters.openfast.simulator:OpenFAST"}
# Log rules need the words at once, and a program that a signal ends would lose those that it has buffered.
_UNBUFFERED = {"PYTHONUNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}
_EXIT_HANDLER_SECONDS = 60.0


def become_child(job: Job, started: float) -> None:
    """Enter the run's folder and environment, and do the job."""
    keys = job.keys
    _enter(Run(Path(job.folder), job.seed, keys.cores), keys)
    if keys.command is None and keys.env:
        # The loader and Python read their variables only as a process starts.
        code = f"import sys; sys.path += {sys.path!r}; from {__name__} import carry_out; carry_out(*sys.argv[1:])"
        os.execv(sys.executable, [sys.executable, "-P", "-u", "-c", code, job.folder, repr(started)])
    carry_out(job.folder, started)


def carry_out(path: str, start: float | str) -> None:
    """Do the job. A success is recorded here at once; a failure is left for the supervisor to confirm."""
    folder = RunFolder(path)
    job = Job.read(folder)
    keys = job.keys
    run = Run(folder.path, job.seed, keys.cores, int(os.environ[SLOT]) if job.action == "simulate" else 0)
    sys.path.insert(0, job.study_dir)
    # Cached bytecode is checked by size and whole seconds, so a quick edit could run the old code.
    sys.dont_write_bytecode = True
    outcome, error = verdict_of(partial(_ACTIONS[job.action], job, keys, run), job.point)
    flush_c_streams()
    if job.action == "simulate":
        with suppress(OSError):  # The disk may be full.
            run.stop_clock()
        outcome = Logs(keys, Path(job.study_dir), run.dir).conclude(outcome, error)
    explained = isinstance(error, Failure | StudyError)
    # Printed only now, since a traceback quotes code and paths that the log rules must not see.
    if shown := error.__cause__ if error and explained else error:
        with suppress(OSError):
            traceback.print_exception(shown)
    if outcome.status is Status.OK and not (job.action == "simulate" and DiskWatch(folder).was_full()):
        folder.set_outcome(stamped(replace(outcome, log_tail=run.log_tail()), float(start)))
    else:
        write_json(folder.verdict, asdict(outcome), durable=False)
    # The result is saved and the supervisor's clock has stopped, so this alone ends an exit handler that hangs.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, min(keys.timeout or _EXIT_HANDLER_SECONDS, _EXIT_HANDLER_SECONDS))
    atexit._run_exitfuncs()
    os._exit(0)  # Threads that the user's code left behind are not waited for.


def stamped(outcome: Outcome, started: float) -> Outcome:
    return replace(outcome, host=socket.gethostname(), started=started, ended=time.time())


def _enter(run: Run, keys: SimulatorKeys) -> None:
    os.chdir(run.dir)
    with run.log.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.update(thread_limits(run.cores), SHOALMAP_SEED=str(run.seed), PWD=str(run.dir))
    os.environ["PATH"] = program_path()
    os.environ.update(_UNBUFFERED | dict(os.environ))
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


def prepare(job: Job, keys: SimulatorKeys, run: Run) -> Simulator:
    (run.dir / "inputs.json").write_text(json.dumps(job.point, indent=1))
    simulator = _build(keys, Path(job.study_dir))
    for program in simulator.programs():
        find_program(program)
    place_files(keys, Path(job.study_dir), run.dir)
    return simulator


def _simulate(job: Job, keys: SimulatorKeys, run: Run) -> Any:
    simulator = prepare(job, keys, run)
    if keys.command is None:
        write_script(run, keys, keys.env)
    with guarding_links(keys, Path(job.study_dir)):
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
    # Where no option changes how results are read, what the simulator gave at the time still holds.
    reads_again = bool(simulator.reading_options) or type(simulator).reread is not Simulator.reread
    outcomes = []
    for subject in job.subjects:
        earlier = Run(Path(subject["folder"]), subject["seed"], keys.cores)
        read = partial(verdict_of, partial(simulator.reread, subject["point"], earlier), subject["point"])
        logs = Logs(keys, Path(job.study_dir), earlier.dir)
        outcomes.append(asdict(logs.reconsider(read if reads_again else None)))
    write_json(RunFolder(run.dir).answer, outcomes, durable=False)


_ACTIONS = {"simulate": _simulate, "describe": _describe, "reread": _reread}
