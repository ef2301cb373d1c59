"""Peers whose libraries clash with ours. Each runs under its own Python, and answers one JSON line with another."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.mapping.problems import Case
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

NAMES = ("trieste", "aepsych")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1")


def interpreter(peer: str) -> str | None:
    return os.environ.get(f"{peer.upper()}_PYTHON")


def peer_for(case: Case) -> str:
    return "trieste" if case.limits else "aepsych"


class Outside:
    """A peer in a child process, with the same verbs as the scikit-learn baseline."""

    def __init__(self, case: Case, seed: int, peer: str) -> None:
        self._space, self._limits, self._seed = case.problem.space, case.problem.limits, seed
        self._points: list[Point] = []
        self._seen: list[list[float]] = []
        self._process = subprocess.Popen(
            [str(interpreter(peer)), Path(__file__).with_name(f"serve_{peer}.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ONE_THREAD | {"PYTHONWARNINGS": "ignore", "TF_CPP_MIN_LOG_LEVEL": "3"},
        )
        # Its first line comes once its imports are done, which are not to be timed.
        self._process.stdout.readline()

    def tell(self, point: Point, outputs: dict[str, float] | None) -> None:
        """A peer sees how far each limit is broken or, if there are none, whether the run survived."""
        excess = [max(limit.lower - outputs[name], outputs[name] - limit.upper) for name, limit in self._limits.items()]
        self._points.append(point)
        self._seen.append(excess or [float(outputs is not None)])

    def ask(self, count: int) -> list[Point]:
        return self._space.decode(np.array(self._request(None)))

    def feasible(self, rows: Array) -> Any:
        return np.array(self._request(rows.tolist()))

    def cpu_time(self) -> float:
        return sum(psutil.Process(self._process.pid).cpu_times()[:2])

    def close(self) -> None:
        self._process.communicate()

    def _request(self, judged: list[list[float]] | None) -> Any:
        rows = self._space.encode(self._points).tolist()
        request = {"seed": self._seed, "rows": rows, "seen": self._seen, "judge": judged}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())
