"""What repeat.sh calls: a run's job in the current folder, up to its first command if it has any."""

import sys
from dataclasses import replace
from pathlib import Path

from shoalmap.adapters.command.simulator import CommandSimulator
from shoalmap.adapters.simulator import Run
from shoalmap.adapters.supervision.child import prepare
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.job import Job


def repeat(original: str) -> None:
    job = replace(Job.read(RunFolder(original)), folder=str(Path.cwd()))
    run = Run(Path.cwd(), job.seed, job.keys.cores)
    sys.path.insert(0, job.study_dir)
    sys.dont_write_bytecode = True
    simulator = prepare(job, job.keys, run)
    if isinstance(simulator, CommandSimulator):
        simulator.write_inputs(job.point, run)
    else:
        for name, value in (simulator.simulate(dict(job.point), run) or {}).items():
            print(f"{name} = {value}")


if __name__ == "__main__":
    repeat(sys.argv[1])
