"""Peers whose libraries clash with ours. Each runs under its own Python, and answers one JSON line with another."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.special import ndtr

from benchmarks.mapping.peers.scikit_learn import wide
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem

NAMES = ("trieste", "aepsych")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1")


def interpreter(peer: str) -> str | None:
    return os.environ.get(f"{peer.upper()}_PYTHON")


def peer_for(problem: Problem) -> str:
    return "trieste" if problem.limits else "aepsych"


class Outside:
    """A peer in a child process, with the same verbs as the scikit-learn baseline. It chooses one point at a time.

    With `logs`, it sees the log of each output whose range was wide in the first design.
    """

    def __init__(self, problem: Problem, seed: int, peer: str, logs: bool = False) -> None:
        self._space, self._limits, self._seed = problem.space, problem.limits, seed
        self._logged: dict[str, bool] = {} if logs else dict.fromkeys(problem.limits, False)
        self._points: list[Point] = []
        self._outputs: list[Any] = []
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
        self._points.append(point)
        self._outputs.append(outputs)

    def ask(self, count: int) -> list[Point]:
        return self._space.decode(np.array(self._request(None)))

    def feasible(self, rows: Array) -> Any:
        return self._scores(rows).min(axis=0) >= 0

    def probability(self, rows: Array) -> Array:
        return ndtr(self._scores(rows)).prod(axis=0)

    def cpu_time(self) -> float:
        return sum(psutil.Process(self._process.pid).cpu_times()[:2])

    def close(self) -> None:
        self._process.communicate()

    def _scores(self, rows: Array) -> Array:
        """For each limit, or else for survival, the normal score of the chance that it holds."""
        return np.array(self._request(rows.tolist()))

    def _excess(self, name: str) -> Array:
        limit, values = self._limits[name], np.array([outputs[name] for outputs in self._outputs])
        bounds = np.array([limit.lower, limit.upper])
        if self._logged.setdefault(name, wide(values)):
            with np.errstate(divide="ignore"):
                values, bounds = np.log(np.maximum(values, 1e-300)), np.log(np.maximum(bounds, 0))
        return np.maximum(bounds[0] - values, values - bounds[1])

    def _request(self, judged: list[list[float]] | None) -> Any:
        """A peer sees how far each limit is broken or, if there are none, whether the run survived."""
        seen = [self._excess(name) for name in self._limits] or [[float(one is not None) for one in self._outputs]]
        rows = self._space.encode(self._points).tolist()
        request = {"seed": self._seed, "rows": rows, "seen": np.transpose(seen).tolist(), "judge": judged}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())
