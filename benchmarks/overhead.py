"""The CPU that orchestration costs for each run, beside Prefect tasks on DaskTaskRunner. Needs the bench extra.

python -m benchmarks.overhead [--sizes 20 200 2000] [--peer-sizes 20 200]

Each run is the command `true`. A figure is the extra CPU of every process involved, the Prefect server too, between
two sizes, over the extra runs. So start-up is left out, while our models and report are counted in.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.prefect_server import PrefectServer
from benchmarks.tally import SHOALMAP

_PEER = """
import subprocess, sys
from prefect import flow, task
from prefect_dask import DaskTaskRunner

@task
def simulate(run):
    subprocess.run(["true"], check=True)

cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}

@flow(task_runner=DaskTaskRunner(cluster_kwargs=cluster))
def study(runs: int):
    for first in range(0, runs, 20):
        simulate.map(range(first, first + 20)).result()

if __name__ == "__main__":
    study(int(sys.argv[1]))
"""
# Waits for every descendant, the detached ones too, so that the system adds their CPU to its own.
_REAPER = """
import os, subprocess, sys
from shoalmap.adapters.processes import adopt_orphans
adopt_orphans()
subprocess.run(sys.argv[1:], check=True)
try:
    while True:
        os.wait()
except ChildProcessError:
    pass
"""


def ours(folder: Path, runs: int, *options: str) -> list[str]:
    study = folder / f"study-{runs}{''.join(options)}.yaml"
    study.write_text(
        "inputs: {x: {low: 0, high: 1}, y: {low: 0, high: 1}}\nsimulator: {command: ['true']}\n"
        f"budget: {runs}\nbatch: 20\nstrategy: sobol\ncluster: {{workers: 2}}\n"
    )
    return [*SHOALMAP, "run", str(study), *options]


def peer(folder: Path, runs: int) -> list[str]:
    (folder / "peer.py").write_text(_PEER)
    return [sys.executable, str(folder / "peer.py"), str(runs)]


def cpu_seconds(command: list[str], server: PrefectServer) -> tuple[float, float]:
    """Of the command's processes, and of the server until it has caught up."""
    serving = psutil.Process(server.process.pid)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), sum(serving.cpu_times()[:2])
    subprocess.run(
        [sys.executable, "-c", _REAPER, *command], env=os.environ | server.env, check=True, capture_output=True
    )
    time.sleep(8)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before[0], sum(serving.cpu_times()[:2]) - before[1]


def main(sizes: list[int], peer_sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["PREFECT_HOME"] = scratch
        server = PrefectServer(folder)
        server.start()
        ways: dict[str, tuple[Callable[[int], list[str]], list[int]]] = {
            "Prefect tasks on DaskTaskRunner": (lambda runs: peer(folder, runs), peer_sizes),
            "shoalmap run": (lambda runs: ours(folder, runs), sizes),
            "shoalmap run --untracked": (lambda runs: ours(folder, runs, "--untracked"), sizes),
        }
        try:
            print("| Way | Runs | ms for each run | of which the server |\n|---|---|---|---|")
            for name, (command, counts) in ways.items():
                costs = [(runs, *cpu_seconds(command(runs), server)) for runs in counts]
                for (few, *low), (many, *high) in pairwise(costs):
                    own, served = (1000 * (b - a) / (many - few) for a, b in zip(low, high, strict=True))
                    print(f"| {name} | {few} to {many} | {own + served:.0f} | {served:.0f} |", flush=True)
        finally:
            with suppress(ProcessLookupError):
                server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 200, 2000])
    parser.add_argument("--peer-sizes", type=int, nargs="+", default=[20, 200])
    main(**vars(parser.parse_args()))
