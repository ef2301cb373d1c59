"""Kill workers, the scheduler and the driver at random, and hold the ledger against the simulator's own tally.

python -m benchmarks.soak [--runs 500] [--kills 60] [--seed 0]
"""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import shoalmap
from benchmarks.tally import SHOALMAP, TallyStudy, free_port, wait_until

_SLOTS = 4
_VICTIMS = ("worker", "scheduler", "driver", "worker")


@dataclass(frozen=True)
class Tally:
    kills: Counter[str]
    recorded: int
    lost: int
    """Finished by the simulator's tally, yet not in the ledger."""
    twice: int
    false_labels: int
    processes_left: int


class _Cast:
    """A driver, a scheduler and two workers, each started again whenever it is found dead."""

    def __init__(self, study: TallyStudy, port: int) -> None:
        dask = [sys.executable, "-m", "distributed.cli.dask_"]
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        worker = [*dask[:2], f"{dask[2]}worker", f"127.0.0.1:{port}", *private, "--no-nanny", "--nthreads", "2"]
        self._commands = {
            "scheduler": [*dask[:2], f"{dask[2]}scheduler", "--port", str(port), *private],
            "worker 1": worker,
            "worker 2": worker,
            "driver": [*SHOALMAP, "run", str(study.path), "--untracked"],
        }
        self._study = study
        self.alive: dict[str, subprocess.Popen[bytes]] = {}

    def revive(self) -> bool:
        """False once the driver has finished the study."""
        for name, command in self._commands.items():
            if name == "driver" and name in self.alive and self.alive[name].poll() == 0:
                return False
            if name not in self.alive or self.alive[name].poll() is not None:
                with (self._study.tally / f"{name}.log").open("ab") as log:
                    self.alive[name] = subprocess.Popen(command, env=self._study.env, stdout=log, stderr=log)
        return True

    def kill(self, name: str) -> None:
        self.alive[name].kill()
        self.alive[name].wait()


def soak(folder: Path, runs: int, kills: int, seed: int) -> Tally:
    port = free_port()
    cluster = {"address": f"tcp://127.0.0.1:{port}"}
    study = TallyStudy(
        folder, "{{ 0.2 + seed % 100 / 100 }}", budget=runs, batch=2 * _SLOTS, cluster=cluster, seed=seed
    )
    dice, cast, killed = random.Random(seed), _Cast(study, port), Counter[str]()
    # Each kill waits for a given run to start, so that all fall while simulations are in flight.
    moments = sorted(dice.sample(range(1, runs - 2 * _SLOTS), kills))
    victims = dice.sample(list(itertools.islice(itertools.cycle(_VICTIMS), kills)), kills)
    try:
        for moment, victim in zip(moments, victims, strict=True):
            wait_until(lambda: not cast.revive() or len(study.seeds("started")) >= moment, 300)  # noqa: B023
            time.sleep(dice.uniform(0, 0.5))
            if cast.revive():
                cast.kill(f"worker {dice.choice('12')}" if victim == "worker" else victim)
                killed[victim] += 1
        wait_until(lambda: not cast.revive(), 600)
        for name in cast.alive:
            cast.kill(name)
        with suppress(TimeoutError):
            wait_until(lambda: not study.processes(), 5)
        left = len(study.processes())
    finally:
        study.kill_all()
    recorded = [run for run in shoalmap.load(study.path).runs if run.outcome.is_result]
    finished = study.seeds("finished")
    return Tally(
        killed,
        len(recorded),
        lost=len(finished.keys() - {run.seed for run in recorded}),
        twice=sum(count > 1 for count in finished.values()),
        false_labels=sum((run.outcome.status == "crashed") != (run.point["x"] >= 0.7) for run in recorded),
        processes_left=left,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runs": 500, "kills": 60, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        print(soak(Path(scratch), **vars(parser.parse_args())))
