"""The CPU time of a simulator that allocates much: alone, and as a run on SLURM and on Dask's own kind of worker.

python -m benchmarks.allocation [--runs 9]

It needs root, SLURM and gcc. Each run repeats the program with an empty environment, so that both meet the same load.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import yaml

import shoalmap
from benchmarks.slurm import slurm_cluster
from benchmarks.tally import SHOALMAP

_SOLVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
int main(int argc, char **argv) {
    for (int step = 0; step < 2000; step++) {
        char *work = malloc(1 << 20);
        for (int pass = 0; pass < 20; pass++) memset(work, pass, 1 << 20);
        free(work);
    }
    printf("%s = %f\n", argv[1], (double) clock() / CLOCKS_PER_SEC);
}
"""
_LOCAL = {"n_workers": 0, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
_CLUSTERS: dict[str, dict[str, Any]] = {
    "SLURM": {"class": "dask_jobqueue.SLURMCluster", "options": {"cores": 1, "memory": "1 GB"}},
    "A worker under Dask's nanny": {"class": "distributed.LocalCluster", "options": _LOCAL},
}


def main(folder: Path, runs: int, env: dict[str, str]) -> None:
    solver = str(folder / "solver")
    subprocess.run(["gcc", "-O0", "-xc", "-", "-o", solver], input=_SOLVER, text=True, check=True)
    ways = {
        "inherited": [solver, "inherited"],
        "alone": ["env", "-i", solver, "alone"],
        "tuned": ["env", "MALLOC_TRIM_THRESHOLD_=65536", solver, "tuned"],
    }
    print("| Worker | Alone, s | As a run, over alone | With Dask's tuning, over alone |\n|---|---|---|---|")
    for at, (name, cluster) in enumerate(_CLUSTERS.items()):
        study = folder / f"study-{at}.yaml"
        simulator = {"command": list(ways.values()), "read": {way: {"after": f"{way} ="} for way in ways}}
        keys = {"inputs": {"x": {"low": 0, "high": 1}}, "simulator": simulator, "budget": runs, "strategy": "sobol"}
        study.write_text(yaml.safe_dump(keys | {"cluster": cluster | {"workers": 1}}))
        subprocess.run([*SHOALMAP, "run", study, "--untracked"], env=os.environ | env, check=True, capture_output=True)
        seen = [run.outcome.outputs for run in shoalmap.load(study).runs]
        ratios = [f"{median(run[way] / run['alone'] for run in seen):.3f}" for way in ("inherited", "tuned")]
        print(f"| {name} | {median(run['alone'] for run in seen):.2f} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    with tempfile.TemporaryDirectory() as scratch, slurm_cluster() as slurm:
        main(Path(scratch), parser.parse_args().runs, slurm.env)
