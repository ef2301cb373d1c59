"""Ask for points, tell what happened, and predict. It knows nothing of files, processes or clusters."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.goals import goal_of
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.models import Models, Searches
from shoalmap.acquisitions.results import (
    Best,
    CrossValidation,
    FailureProbability,
    Mean,
    Ranges,
    Result,
    Verdict,
    WarningSign,
)
from shoalmap.acquisitions.settings import Settings
from shoalmap.acquisitions.stand_ins import StandIns
from shoalmap.acquisitions.strategies import check_strategy
from shoalmap.acquisitions.threads import one_thread
from shoalmap.acquisitions.warning_sign import tested_warning_sign
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.problem import MAX_RUNS, Problem
from shoalmap.study.spec.study import Study

# SciPy, scikit-learn and pandas take seconds to load, and the first design needs none of them.
if TYPE_CHECKING:
    import pandas as pd

    from shoalmap.acquisitions.predictions import Points


class Learner:
    """Chooses runs, and learns from them where a simulator is feasible. It takes the keys of a study file.

    Every answer depends only on those keys, the runs told, in order, and the pending points.
    """

    def __init__(self, *, settings: Settings | None = None, **keys: Any) -> None:
        running = Study.model_fields.keys() - Problem.model_fields.keys()
        problem = Problem.parse({key: value for key, value in keys.items() if key.lower() not in running}, "Learner")
        self._begin(problem, settings or Settings())

    @classmethod
    def from_problem(cls, problem: Problem) -> Self:
        learner = cls.__new__(cls)
        learner._begin(problem, Settings())
        return learner

    def _begin(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self._runs: list[tuple[Point, dict[str, float] | None, float | None]] = []
        self._pending: list[Point] = []
        self._searches: Searches = {}
        self._stand_ins: StandIns | None = None
        self._strategy = check_strategy(problem)(self.goal)

    @cached_property
    def goal(self) -> Goal:
        """What the study seeks, with the runs told so far and their models."""
        given = [outputs or {} for _, outputs, _ in self._runs]
        names = dict.fromkeys(name for outputs in given for name in outputs)
        points = [point for point, _, _ in self._runs]
        data = Dataset(
            self.problem,
            points,
            self.problem.space.encode(points),
            np.array([outputs is not None for _, outputs, _ in self._runs], bool),
            {name: np.array([outputs.get(name, np.nan) for outputs in given]) for name in names},
            np.array([seconds for _, _, seconds in self._runs], float),
        )
        before, self._stand_ins = self._stand_ins, StandIns(data)
        goal = goal_of(self.problem)(Models(self._stand_ins.as_crashes(), self.settings, self._searches))
        if before and self._stand_ins.revises(before):
            self._searches.clear()
            self._strategy = type(self._strategy)(goal)
        return goal

    @property
    def history(self) -> Dataset:
        return self.goal.data

    @property
    def initial(self) -> int:
        """How many points the first, space-filling design has."""
        return self._strategy.initial

    @property
    def first_round(self) -> int:
        """How many points the first round should hold at least."""
        return self.initial if self.goal.design_at_once else 0

    def tell(self, point: Mapping[str, Any], outputs: Mapping[str, Any] | None, seconds: float | None = None) -> None:
        """Record a run. `outputs` is None if it crashed; NaN or infinity in any output is a crash too."""
        if len(self._runs) >= MAX_RUNS:
            raise StudyError(f"a study holds at most {MAX_RUNS:,} runs. Start a new one with narrower bounds.")
        if not isinstance(seconds, Real | None):
            raise StudyError(f"seconds: found {seconds!r}. Give how long the run took as a number, or leave it out.")
        accepted = self._accept(point)
        self._runs.append((accepted, None if outputs is None else self._numbers(accepted, outputs), seconds))
        if accepted in self._pending:
            self._pending.remove(accepted)
        self.__dict__.pop("goal", None)

    def set_pending(self, points: Iterable[Mapping[str, Any]]) -> None:
        """Replace the points that are being run and have not been told."""
        self._pending = list({tuple(point.values()): point for point in map(self._accept, points)}.values())

    def ask(self, n: int = 1, *, seconds: float = math.inf) -> list[Point]:
        """`n` new points, which are pending until told. Fewer only if a finite space is used up or a search is over.

        A map looks ahead for at most `seconds`, and spreads the remaining points along its doubtful border.
        """
        if not isinstance(n, Integral) or not 0 <= n <= MAX_RUNS:
            raise StudyError(f"ask: found {n!r}. Ask for a whole number of points, from 0 to {MAX_RUNS:,}.")
        if not n:
            return []
        space = self.problem.space
        goal = self.goal  # First, since it may start the strategy afresh.
        rows = self._strategy.choose(goal, space.encode(self._pending), n, seconds)
        points = space.decode(rows)
        if self.problem.start is not None:
            # Decoding would change the last digits of what the user typed.
            start = space.accept(self.problem.start)
            is_start = (rows == space.encode([start])).all(axis=1)
            points = [start if same else point for point, same in zip(points, is_start, strict=True)]
        self._pending += [dict(point) for point in points]
        return points

    def predict(
        self, points: "Points", confidence: float | None = None, outputs: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """For each point: p_runs, p_feasible, feasible, NAME and NAME_sd for `outputs` (by default all), in_bounds.

        NAME is the predicted median. With a `confidence`, `safe` marks the points at least that sure to be feasible.
        """
        if confidence is not None:
            check_confidence(confidence)
        with one_thread():
            return self.goal.predict(points, confidence, self._seen(outputs, self.history.outputs))

    def limit_probabilities(self, points: "Points") -> "pd.DataFrame":
        """One column for each limit: the probability that it holds."""
        from shoalmap.acquisitions.predictions import limit_probabilities

        with one_thread():
            return limit_probabilities(self.goal, points)

    def safe_points(self, n: int, confidence: float = 0.95) -> list[Point]:
        """Up to `n` points that are safe at this confidence, spread far apart. There may be none."""
        check_confidence(confidence)
        with one_thread():
            return self.problem.space.decode(self.goal.safe_rows(n, confidence))

    def safe_box(self, confidence: float = 0.95, around: Mapping[str, Any] | None = None) -> Ranges | None:
        """The largest ranges, if any, within which every design is safe. They contain the design `around`."""
        from shoalmap.acquisitions.safe_box.ranges import safe_box

        check_confidence(confidence)
        with one_thread():
            return safe_box(self.goal, confidence, around)

    def sensitivity(self, output: str = "feasible") -> "pd.DataFrame":
        """The Sobol indices `first` and `total` of each input, for an output or for feasibility. NaN if withheld."""
        from shoalmap.acquisitions.sensitivity import FEASIBLE, sensitivity

        if output != FEASIBLE:
            self._seen([output], ())
        with one_thread():
            return sensitivity(self.goal.models, output)

    def estimated_error(self) -> float | None:
        """The volume expected to be misjudged, over the feasible volume. None until both sides have been seen."""
        with one_thread():
            return self.goal.estimated_error()

    def warning_sign(self) -> WarningSign | None:
        """The output that the crash model learns from, if one has proved useful."""
        with one_thread():
            return tested_warning_sign(self.goal.models)

    def stop_reason(self) -> str | None:
        """Why no more runs are needed, or None if they are."""
        if not self.history.ran.any():
            return None
        with one_thread():
            return self.goal.stop_reason() or self._strategy.stop_reason(self.history)

    def best(self) -> Best | None:
        """The best design of an optimising study, once one has run and met its limits."""
        with one_thread():
            return self.goal.best()

    def front(self) -> list[Best]:
        """The feasible designs that no other beats in every objective, from the best in the first to the worst."""
        with one_thread():
            return self.goal.front()

    def failure_probability(self, design: Mapping[str, Any] | None = None) -> FailureProbability:
        """How likely a run is to crash or break a limit. Where inputs are chosen, at `design` or else the best one."""
        with one_thread():
            return self.goal.failure_probability(design)

    def mean(self, output: str, design: Mapping[str, Any] | None = None) -> Mean:
        """The mean of an output over the uncertain inputs, among runs that finish. `design` is as above."""
        if not self._seen([output], ()):
            raise StudyError(f"no run has given the output '{output}' yet.")
        with one_thread():
            return self.goal.mean(output, design)

    def result(self, run_ids: Sequence[int] | None = None) -> Result:
        """The answer to the study's goal, as `status` gives it. Runs count from 1 unless `run_ids` numbers them."""
        with one_thread():
            result = self.goal.result(run_ids or range(1, len(self._runs) + 1))
        return replace(result, warnings=[*result.warnings, *self._stand_ins.notes()]) if self._stand_ins else result

    def verdict(self) -> Verdict:
        """How sure that answer is, and whether more runs are worth it."""
        if not self.history.ran.any():
            reason = "Read the causes and logs first: the set-up may be at fault, not the points."
            return Verdict("poor", "Every run crashed." if self._runs else "No run has finished yet.", reason)
        with one_thread():
            return self.goal.verdict(self._strategy.stop_reason(self.history))

    def cross_validation(self, outputs: Sequence[str] | None = None) -> CrossValidation:
        """Leave-one-point-out predictions of crashes and of `outputs`, by default those that the study needs."""
        with one_thread():
            return self.goal.models.held_out(self._seen(outputs, self.problem.needed_outputs))

    def _accept(self, point: Mapping[str, Any]) -> Point:
        if not hasattr(point, "keys"):
            raise StudyError(f"found {point!r} as a point. Give a dict with a value for each input.")
        return self.problem.space.accept(dict(point))

    def _numbers(self, point: Point, outputs: Mapping[str, Any]) -> dict[str, float] | None:
        if not hasattr(outputs, "keys"):
            raise StudyError(f"found {outputs!r} as the outputs. Give a dict of numbers, or None for a crash.")
        numbers = {}
        for name, value in dict(outputs).items():
            if not isinstance(value, Real | np.bool_):
                raise StudyError(f"the output '{name}' is {value!r}, which is not a number.")
            numbers[str(name)] = float(value)
        if not all(map(math.isfinite, numbers.values())):
            return None
        needed, derived = self.problem.needed_outputs, self.problem.derived
        for name, key in derived.sources(needed, numbers).items():
            if name not in numbers:
                raise StudyError(f"{key}: the run gave no output '{name}'. {suggest(name, numbers)}")
        numbers = derived.defined(point, numbers)
        return dict(sorted(numbers.items())) if needed.keys() <= numbers.keys() else None

    def _seen(self, asked: Sequence[str] | None, default: Iterable[str]) -> list[str]:
        """The outputs to model. One that the study needs is skipped until a run has given it."""
        names = list(default if asked is None else [asked] if isinstance(asked, str) else dict.fromkeys(asked))
        for name in names:
            if name not in self.history.outputs and name not in self.problem.needed_outputs:
                raise StudyError(f"no run has given an output '{name}'. {suggest(name, self.history.outputs)}")
        return [name for name in names if name in self.history.outputs]


def check_confidence(confidence: float) -> None:
    if not isinstance(confidence, Real) or not 0.0 < float(confidence) < 1.0:
        raise StudyError(f"confidence: found {confidence!r}. Give a number between 0 and 1, such as 0.95.")
