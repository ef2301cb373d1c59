"""Kill workers, the scheduler and the driver at random, and hold the ledger against the simulator's own tally.

python -m benchmarks.soak [--runs 500] [--kills 60] [--outages 10] [--seed 0] [--local-locks]

In an outage every run that starts fails, in words made up for it. Half of the real crashes happen under mpirun, which
ends the other rank itself. With --local-locks, which needs root and bindfs, each worker has a node of its own whose
locks reach no other, and the driver has one of two. After each outage a second driver tries to start on the other.
"""

import argparse
import itertools
import random
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import shoalmap
from benchmarks.nodes import node_with_local_locks
from benchmarks.tally import SHOALMAP, TallyStudy, free_port, wait_until
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind

_SLOTS = 4
_VICTIMS = ("worker", "scheduler", "driver", "worker")
_FAULTS = r"""
[ -e "$2/outage" ] && cat "$2/outage" && exit 1
case $1:$((SHOALMAP_SEED % 2)) in 0.[789]*:0)
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 mpirun --oversubscribe -np 2 sh -c '
        trap "echo forrtl: error \(78\): process killed \(SIGTERM\); exit 1" TERM
        [ "$OMPI_COMM_WORLD_RANK" = 1 ] && sleep 0.3 && echo negative density && kill -ABRT $$
        sleep 30 & wait'
    code=$?
    echo "slurmstepd: error: *** STEP 7.0 ON n01 CANCELLED AT 2027-01-04T10:00:00 ***"
    echo "$SHOALMAP_SEED" >> "$2/finished"
    exit $code
esac
"""


@dataclass(frozen=True)
class Tally:
    kills: Counter[str]
    recorded: int
    lost: int
    """Finished by the simulator's tally, yet not in the ledger."""
    twice: int
    """Finished more often than the ledger says that it was repeated on purpose."""
    controls: int
    confirmations: int
    """Crashes that were run again to confirm them."""
    false_labels: int
    processes_left: int
    second_drivers: Counter[str]
    """How many were refused, and how many let in."""


class _Cast:
    """A driver, a scheduler and two workers, each started again whenever it is found dead."""

    def __init__(self, study: TallyStudy, port: int, nodes: dict[str, list[str]]) -> None:
        dask = [sys.executable, "-m", "distributed.cli.dask_"]
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        worker = [*dask[:2], f"{dask[2]}worker", f"127.0.0.1:{port}", *private, "--no-nanny", "--nthreads", "2"]
        self._commands = {
            "scheduler": [*dask[:2], f"{dask[2]}scheduler", "--port", str(port), *private],
            "worker 1": worker,
            "worker 2": worker,
            "driver": [*SHOALMAP, "run", str(study.path), "--untracked"],
        }
        self._study, self._nodes, self._drivers = study, nodes, 0
        self.second_drivers = Counter[str]()
        self.alive: dict[str, subprocess.Popen[bytes]] = {}

    def revive(self) -> bool:
        """False once the driver has finished the study."""
        for name, command in self._commands.items():
            if name == "driver" and name in self.alive and self.alive[name].poll() == 0:
                return False
            if name not in self.alive or self.alive[name].poll() is not None:
                self._drivers += name == "driver"
                node = self._login(0) if name == "driver" else self._nodes.get(name.replace(" ", ""), [])
                with (self._study.tally / f"{name}.log").open("ab") as log:
                    self.alive[name] = subprocess.Popen([*node, *command], env=self._study.env, stdout=log, stderr=log)
        return True

    def _login(self, offset: int) -> list[str]:
        """Every second driver moves to the other login node."""
        return self._nodes.get(f"login{(self._drivers // 2 + offset) % 2}", [])

    def try_second_driver(self) -> None:
        """Runs are held meanwhile, so that the first cannot finish."""
        (self._study.tally / "hold").touch()
        command = ["timeout", "60", *self._login(1), *self._commands["driver"]]
        done = subprocess.run(command, env=self._study.env, capture_output=True, text=True, check=False)
        self.second_drivers["refused" if "is in use" in done.stderr else "let in"] += 1
        (self._study.tally / "hold").unlink()

    def kill(self, name: str) -> None:
        self.alive[name].kill()
        self.alive[name].wait()


def _outage(study: TallyStudy, cast: _Cast, dice: random.Random) -> None:
    """It lasts until some attempts have started in it."""
    words = " ".join("".join(dice.sample(string.ascii_lowercase, 6)) for _ in range(4))
    (study.tally / "words").write_text(f"{words}\n")
    (study.tally / "words").rename(study.tally / "outage")
    last = study.seeds("started").total() + dice.randint(2, 8)
    wait_until(lambda: not cast.revive() or study.seeds("started").total() >= last, 300)
    (study.tally / "outage").unlink()


def soak(folder: Path, runs: int, kills: int, outages: int, seed: int, local_locks: bool = False) -> Tally:
    port = free_port()
    cluster = {"address": f"tcp://127.0.0.1:{port}", "retry_delay": 0.1}
    study = TallyStudy(
        folder, "{{ 0.2 + seed % 100 / 100 }}", budget=runs, batch=2 * _SLOTS, cluster=cluster, seed=seed
    )
    mounts = ExitStack()
    names = ("worker1", "worker2", "login0", "login1") if local_locks else ()
    nodes = {name: mounts.enter_context(node_with_local_locks(name, folder, study.folder)) for name in names}
    dice, cast, killed = random.Random(seed), _Cast(study, port, nodes), Counter[str]()
    # Each kill waits for a given run to start, so that all fall while simulations are in flight.
    moments = sorted(dice.sample(range(1, runs - 2 * _SLOTS), kills + outages))
    victims = [*itertools.islice(itertools.cycle(_VICTIMS), kills), *["outage"] * outages]
    dice.shuffle(victims)
    (study.tally / "fault").write_text(_FAULTS)
    try:
        for moment, victim in zip(moments, victims, strict=True):
            wait_until(lambda: not cast.revive() or len(study.seeds("started")) >= moment, 300)  # noqa: B023
            time.sleep(dice.uniform(0, 0.5))
            if victim == "outage":
                _outage(study, cast, dice)
                if local_locks and cast.revive():
                    cast.try_second_driver()
                killed[victim] += 1
            elif cast.revive():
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
        mounts.close()
    results = shoalmap.load(study.path)
    recorded = [run for run in results.runs if run.outcome.is_result]
    with Ledger.reading(study.results) as ledger:
        controls = Counter(control.run for control in ledger.controls())
        losses = ledger.losses()
    crashed = {run.id for run in recorded if run.outcome.status == "crashed"}
    doubted = Counter(loss.run for loss in losses if loss.kind is Kind.DOUBTED and loss.run in crashed)
    finished = study.seeds("finished")
    return Tally(
        killed,
        len(recorded),
        lost=len(finished.keys() - {run.seed for run in recorded}),
        twice=sum(finished[run.seed] > 1 + controls[run.id] + doubted[run.id] for run in recorded),
        controls=controls.total(),
        confirmations=sum(finished[run.seed] - 1 for run in recorded if run.id in crashed),
        false_labels=sum((run.outcome.status == "crashed") != (run.point["x"] >= 0.7) for run in recorded),
        processes_left=left,
        second_drivers=cast.second_drivers,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runs": 500, "kills": 60, "outages": 10, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--local-locks", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        print(soak(Path(scratch), **vars(parser.parse_args())))
