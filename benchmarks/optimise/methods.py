"""Runs one method on one problem from one start, and records every simulator run."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, NonlinearConstraint, minimize

from benchmarks.optimise.problems import Case
from shoalmap.study.space.space import Array

PEER_SLACK = 1e-6
"""COBYQA nears a limit from outside, so a peer may break one by this much. shoalmap may not."""


class Finished(Exception):
    """The budget is spent or the target is met."""


@dataclass
class Trial:
    """A counted simulator."""

    case: Case
    start: Array
    seed: int
    budget: int
    target: float
    values: list[float] = field(default_factory=list)
    """The objective of each run: NaN if it crashed, infinite if it broke a limit."""
    seconds: list[float] = field(default_factory=list)
    """CPU time spent choosing each run."""
    _clock: float = field(default_factory=time.process_time)

    @property
    def finished(self) -> bool:
        return len(self.values) >= self.budget or (bool(self.values) and self.values[-1] <= self.target)

    def simulate(self, x: Array, slack: float = 0.0) -> Array | None:
        """The objective and the visible constraints, or None for a crash."""
        if self.finished:
            raise Finished
        self.seconds.append(time.process_time() - self._clock)
        outputs = self.case.evaluate(x)
        crashed = self.case.hidden and not (outputs[1:] <= 0).all()
        self.values.append(np.nan if crashed else outputs[0] if (outputs[1:] <= slack).all() else np.inf)
        self._clock = time.process_time()
        return None if crashed else outputs[:1] if self.case.hidden else outputs

    @property
    def limits(self) -> int:
        return 0 if self.case.hidden else len(self.case.evaluate(self.start)) - 1


def _shoalmap(trial: Trial, batch: int = 1, signs: bool = False, **keys: Any) -> None:
    """With `signs`, survivors also return the hidden constraints' values, with no word of what they mean."""
    from shoalmap import Learner

    names = [f"x{at}" for at in range(trial.case.dimension)]
    learner = Learner(
        inputs={name: {"low": trial.case.low[at], "high": trial.case.high[at]} for at, name in enumerate(names)},
        limits={f"c{at}": {"max": 0} for at in range(trial.limits)},
        minimize="f",
        start=dict(zip(names, trial.start.tolist(), strict=True)),
        seed=trial.seed,
        **keys,
    )
    while points := learner.ask(batch):
        for point in points:
            x = np.array([point[name] for name in names])
            if (outputs := trial.simulate(x)) is None:
                learner.tell(point, None)
            else:
                cost, *others = trial.case.evaluate(x) if signs else outputs
                learner.tell(point, {"f": cost} | {f"c{at}": value for at, value in enumerate(others)})


def _cobyqa(trial: Trial) -> None:
    """A crash is given the worst value so far."""
    seen: dict[bytes, Array] = {}

    def outputs(x: Array) -> Array:
        if x.tobytes() not in seen:
            found = trial.simulate(x, PEER_SLACK)
            worst = np.nanmax([trial.case.evaluate(trial.start)[0], *trial.values])
            seen[x.tobytes()] = np.array([worst]) if found is None else found
        return seen[x.tobytes()]

    # COBYQA gets the unit cube, and the first radius that shoalmap uses.
    low, span = np.array(trial.case.low), np.subtract(trial.case.high, trial.case.low)
    minimize(
        lambda row: outputs(low + span * row)[0],
        (trial.start - low) / span,
        method="COBYQA",
        bounds=Bounds(np.zeros(len(low)), np.ones(len(low))),
        constraints=[NonlinearConstraint(lambda row: outputs(low + span * row)[1:], -np.inf, 0)] * bool(trial.limits),
        options={"maxfev": trial.budget, "initial_tr_radius": 0.1, "final_tr_radius": 1e-9},
    )


def _nomad(trial: Trial) -> None:
    """Default settings. A crash is reported as a failed evaluation."""
    import PyNomad

    def blackbox(point: Any) -> int:
        if trial.finished:
            return 0
        outputs = trial.simulate(np.array([point.get_coord(at) for at in range(point.size())]), PEER_SLACK)
        if outputs is not None:
            point.setBBO(" ".join(map(repr, outputs.tolist())).encode())
        return int(outputs is not None)

    settings = [
        "BB_OUTPUT_TYPE OBJ" + " PB" * trial.limits,
        f"MAX_BB_EVAL {trial.budget}",
        f"SEED {trial.seed + 1}",
        "DISPLAY_DEGREE 0",
    ]
    PyNomad.optimize(blackbox, trial.start.tolist(), list(trial.case.low), list(trial.case.high), settings)


METHODS: dict[str, Callable[[Trial], None]] = {
    "default": _shoalmap,
    "constrain": partial(_shoalmap, strategy="trust_region"),
    "screen": partial(_shoalmap, strategy="trust_region", crash_handling="screen"),
    "penalty": partial(_shoalmap, strategy="trust_region", crash_handling="penalty"),
    "ego": partial(_shoalmap, strategy="ego"),
    "batch4": partial(_shoalmap, batch=4),
    "signs": partial(_shoalmap, signs=True),
    "nomad": _nomad,
    "cobyqa": _cobyqa,
}
PEERS = ("nomad", "cobyqa")


def run(method: str, trial: Trial) -> None:
    with suppress(Finished):
        METHODS[method](trial)
