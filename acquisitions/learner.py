"""Ask for points, tell what happened, and predict. It knows nothing of files, processes or clusters."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from shoalmap.acquisitions import design
from shoalmap.acquisitions.history import History
from shoalmap.acquisitions.results import Best, CrossValidation, WarningSign
from shoalmap.acquisitions.strategies import check_strategy
from shoalmap.acquisitions.threads import one_thread
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import MAX_RUNS, Problem
from shoalmap.surrogates.arrays import distinct

# SciPy, scikit-learn and pandas take seconds to load, and the first design needs none of them.
if TYPE_CHECKING:
    import pandas as pd

    from shoalmap.acquisitions.chart import Chart
    from shoalmap.acquisitions.models import Searches
    from shoalmap.acquisitions.optimise.optimiser import Optimiser
    from shoalmap.acquisitions.tables import Points

RUNNING_KEYS = ("name", "simulator", "batch", "cluster", "dispatch")


class Learner:
    """Chooses runs, and learns from them where a simulator is feasible. It takes the keys of a study file.

    Every answer depends only on those keys, the runs told, in order, and the pending points.
    """

    def __init__(self, **keys: Any) -> None:
        self._begin(Problem.parse({key: value for key, value in keys.items() if key not in RUNNING_KEYS}, "Learner"))

    @classmethod
    def from_problem(cls, problem: Problem) -> Self:
        learner = cls.__new__(cls)
        learner._begin(problem)
        return learner

    def _begin(self, problem: Problem) -> None:
        check_strategy(problem)
        self.problem = problem
        self._runs: list[tuple[Point, dict[str, float] | None]] = []
        self._pending: list[Point] = []
        self._searches: Searches = {}

    @property
    def initial(self) -> int:
        """How many points the first, space-filling design has."""
        problem = self.problem
        dimension = problem.space.dimension
        size = (3 if problem.limits else 5) * dimension + 2
        if problem.budget:
            size = min(size, max(problem.budget // problem.replicates // 3, 2))
        return problem.initial or size

    @property
    def first_round(self) -> int:
        """How many points the first round should hold at least."""
        return 0 if self.problem.objective else self.initial

    def tell(self, point: Mapping[str, Any], outputs: Mapping[str, Any] | None) -> None:
        """Record a run. `outputs` is None if it crashed; NaN or infinity in any output is a crash too."""
        if len(self._runs) >= MAX_RUNS:
            raise StudyError(f"a study holds at most {MAX_RUNS:,} runs. Start a new one with narrower bounds.")
        accepted = self._accept(point)
        self._runs.append((accepted, None if outputs is None else self._numbers(outputs)))
        if accepted in self._pending:
            self._pending.remove(accepted)
        for stale in ("history", "_chart"):
            self.__dict__.pop(stale, None)

    def set_pending(self, points: Iterable[Mapping[str, Any]]) -> None:
        """Replace the points that are being run and have not been told."""
        self._pending = list({tuple(point.values()): point for point in map(self._accept, points)}.values())

    def ask(self, n: int = 1) -> list[Point]:
        """`n` new points, which are pending until told. Fewer only if a finite space is used up or a search is over."""
        if not isinstance(n, Integral) or not 0 <= n <= MAX_RUNS:
            raise StudyError(f"ask: found {n!r}. Ask for a whole number of points, from 0 to {MAX_RUNS:,}.")
        if not n:
            return []
        pending = self.problem.space.encode(self._pending)
        rows = self._optimiser.propose(self.history, pending, n) if self.problem.objective else self._map(pending, n)
        space = self.problem.space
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
        """For each point: p_runs, p_feasible, feasible, and NAME and NAME_sd for each of `outputs`, by default all.

        With a `confidence`, the column `safe` marks the conservative region: each point in it is at least that sure.
        """
        from shoalmap.acquisitions.tables import predictions

        if confidence is not None:
            _check_confidence(confidence)
        with one_thread():
            return predictions(self._chart, points, confidence, self._seen(outputs, self.history.outputs))

    def limit_probabilities(self, points: "Points") -> "pd.DataFrame":
        """One column for each limit: the probability that it holds."""
        from shoalmap.acquisitions.tables import limit_probabilities

        with one_thread():
            return limit_probabilities(self._chart, points)

    def safe_points(self, n: int, confidence: float = 0.95) -> list[Point]:
        """Up to `n` points spread over the conservative region. There are none while it is empty."""
        _check_confidence(confidence)
        with one_thread():
            return self.problem.space.decode(self._chart.safe_rows(n, confidence))

    def estimated_error(self) -> float | None:
        """The volume expected to be misjudged, over the feasible volume. None until both sides have been seen."""
        if not self.history.ran.any():
            return None
        with one_thread():
            return self._chart.estimated_error()

    def warning_sign(self) -> WarningSign | None:
        """The output that the crash model learns from, if one has proved useful."""
        if self.history.ran.all() or not self.history.outputs:
            return None
        with one_thread():
            found = self._chart.classifier.warning_sign()
        return WarningSign(self._chart.sign_names[found.column], found.crashes_below, found.level) if found else None

    def stop_reason(self) -> str | None:
        """Why no more runs are needed, or None if they are."""
        if self.problem.objective:
            return self._optimiser.stop_reason(self.history)
        target = self.problem.stop_at_error
        if not target or not self.history.ran.any():
            return None
        with one_thread():
            if not self._chart.settled(target):
                return None
        return f"The estimated error, {self.estimated_error():.2g}, is within stop_at_error ({target:g})."

    def best(self) -> Best | None:
        """The best design of an optimising study, once one has run and met its limits."""
        index = self._optimiser.best(self.history) if self.problem.objective else None
        if index is None:
            return None
        history = self.history
        same = (history.rows == history.rows[index]).all(axis=1)
        given = {name: values[same & np.isfinite(values)] for name, values in history.outputs.items()}
        outputs = {name: float(values.mean()) for name, values in given.items() if len(values)}
        return Best(int(index), dict(self._runs[index][0]), outputs, int(same.sum()), int(history.ran[same].sum()))

    def cross_validation(self, outputs: Sequence[str] | None = None) -> CrossValidation:
        """Leave-one-point-out predictions of crashes and of `outputs`, by default those that the study needs."""
        history, means, sds = self.history, {}, {}
        with one_thread():
            for name in self._seen(outputs, self.problem.needed_outputs):
                means[name], sds[name] = moments = np.full((2, len(history)), np.nan)
                moments[:, np.isfinite(history.outputs[name])] = self._chart.regressor(name).held_out()
            return CrossValidation(self._chart.classifier.held_out() if len(history) else np.empty(0), means, sds)

    @cached_property
    def history(self) -> History:
        given = [outputs or {} for _, outputs in self._runs]
        names = dict.fromkeys(name for outputs in given for name in outputs)
        return History(
            self.problem.space.encode([point for point, _ in self._runs]),
            np.array([outputs is not None for _, outputs in self._runs], bool),
            {name: np.array([outputs.get(name, np.nan) for outputs in given]) for name in names},
        )

    @cached_property
    def _chart(self) -> "Chart":
        from shoalmap.acquisitions.chart import Chart

        return Chart(self.problem, self.history, self._searches)

    @cached_property
    def _optimiser(self) -> "Optimiser":
        from shoalmap.acquisitions.optimise.optimiser import Optimiser

        return Optimiser(self.problem)

    def _map(self, pending: Array, count: int) -> Array:
        """Points from the first design, then from the criterion, and from the largest gaps when neither has any."""
        space, seed = self.problem.space, self.problem.seed
        taken = distinct(np.vstack([self.history.rows, pending]))[0]
        early = min(count, max(self.initial - len(taken), 0))
        if self.problem.strategy == "sobol":
            rows = design.sobol_design(space, taken, count, seed)
        else:
            rows = design.first_design(space, self.initial, taken, early, seed) if early else taken[:0]
            if count > early and self.history.ran.any():
                with one_thread():
                    rows = np.vstack([rows, self._chart.propose(np.vstack([pending, rows]), count - early)])
        if len(rows) == count:
            return rows
        random = np.random.default_rng([seed, len(taken)])
        return np.vstack([rows, design.fill(space, np.vstack([taken, rows]), count - len(rows), random)])

    def _accept(self, point: Mapping[str, Any]) -> Point:
        if not hasattr(point, "keys"):
            raise StudyError(f"found {point!r} as a point. Give a dict with a value for each input.")
        return self.problem.space.accept(dict(point))

    def _numbers(self, outputs: Mapping[str, Any]) -> dict[str, float] | None:
        if not hasattr(outputs, "keys"):
            raise StudyError(f"found {outputs!r} as the outputs. Give a dict of numbers, or None for a crash.")
        numbers = {}
        for name, value in dict(outputs).items():
            if not isinstance(value, Real | np.bool_):
                raise StudyError(f"the output '{name}' is {value!r}, which is not a number.")
            numbers[str(name)] = float(value)
        if not all(map(math.isfinite, numbers.values())):
            return None
        for name, key in self.problem.needed_outputs.items():
            if name not in numbers:
                raise StudyError(f"{key}: the run gave no output '{name}'. {suggest(name, numbers)}")
        return dict(sorted(numbers.items()))

    def _seen(self, asked: Sequence[str] | None, default: Iterable[str]) -> list[str]:
        """The outputs to model. One that the study needs is skipped until a run has given it."""
        names = list(default if asked is None else [asked] if isinstance(asked, str) else dict.fromkeys(asked))
        for name in names:
            if name not in self.history.outputs and name not in self.problem.needed_outputs:
                raise StudyError(f"no run has given an output '{name}'. {suggest(name, self.history.outputs)}")
        return [name for name in names if name in self.history.outputs]


def _check_confidence(confidence: float) -> None:
    if not isinstance(confidence, Real) or not 0.0 < float(confidence) < 1.0:
        raise StudyError(f"confidence: found {confidence!r}. Give a number between 0 and 1, such as 0.95.")
