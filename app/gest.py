"""A `Learner` behind the gest-api interface, for libEnsemble, Optimas and Xopt to drive."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from gest_api import Generator
from gest_api import vocs as gest

from shoalmap.acquisitions.learner import Learner
from shoalmap.study.errors import StudyError


class ShoalmapGenerator(Generator):
    """Maps where runs finish and meet the constraints or, given objectives, seeks their optimum or their front.

    A result in which an output is NaN, infinite, None or absent is a crash. `keys` are further keys of a study file,
    such as `seed` and `require`; an entry of `inputs` adds to that variable, as in `inputs={"dt": {"log": True}}`.
    """

    def __init__(self, vocs: gest.VOCS, batch: int | None = None, **keys: Any) -> None:
        super().__init__(vocs)
        self.vocs = vocs
        inputs = {name: _input(variable) for name, variable in vocs.variables.items()}
        for name, more in keys.pop("inputs", {}).items():
            if name not in inputs:
                raise StudyError(f"inputs: '{name}' is not a variable of the VOCS. Add it there.")
            inputs[name] |= more
        stated: dict[str, Any] = {
            "inputs": inputs,
            "limits": {name: _limit(one) for name, one in vocs.constraints.items()},
        }
        if twice := sorted(keys.keys() & {"limits", "minimize", "maximize"}):
            raise StudyError(f"{twice[0]}: give this in the VOCS, as a constraint or an objective.")
        stated.update(_aims(vocs))
        self.learner = Learner(**stated, **keys)
        """For its predictions, and its best design or front."""
        self._batch = batch or self.learner.problem.least_batch
        self._pending: list[dict[str, Any]] = []

    def _validate_vocs(self, vocs: gest.VOCS) -> None:
        if not vocs.output_names:
            raise StudyError("the VOCS has no output, so no result could show a crash. Add an observable.")
        for name, variable in vocs.variables.items():
            if isinstance(variable, gest.ContextualVariable) or isinstance(variable.dtype, tuple):
                raise StudyError(f"the variable '{name}' is contextual or an array. Give a range or a set of values.")

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """Exactly `num_points`. Without it, up to a batch, and none once there is nothing left to try."""
        points = self.learner.ask(self._batch if num_points is None else num_points)
        if num_points is not None and len(points) < num_points:
            self.learner.set_pending(self._pending)
            raise StudyError(f"found only {len(points)} new points of {num_points}. Ask for fewer, or ingest results.")
        self._pending += points
        constants = {name: constant.value for name, constant in self.vocs.constants.items()}
        return [point | constants for point in points]

    def ingest(self, results: list[dict[str, Any]]) -> None:
        for result in results:
            point = self.learner.problem.space.accept(
                {name: _plain(result[name]) for name in self.vocs.variables if name in result}
            )
            self.learner.tell(point, self._outputs(result))
            if point in self._pending:
                self._pending.remove(point)

    def add_data(self, table: Any) -> None:
        """Ingest a DataFrame of results, as Xopt does with the `data` that it is given."""
        self.ingest(table.to_dict("records"))

    def _outputs(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """Arrays and text are not modelled, so they are left out unless the problem needs them."""
        needed = self.learner.problem.needed_outputs
        given = {name: _plain(result.get(name)) for name in self.vocs.output_names}
        return {
            name: math.nan if value is None else value
            for name, value in given.items()
            if name in needed or isinstance(value, int | float | None)
        }


def _aims(vocs: gest.VOCS) -> dict[str, list[str]]:
    kinds = {"minimize": gest.MinimizeObjective, "maximize": gest.MaximizeObjective}
    return {
        key: [name for name, aim in vocs.objectives.items() if isinstance(aim, kind)] for key, kind in kinds.items()
    }


def _input(variable: gest.BaseVariable) -> dict[str, Any]:
    if isinstance(variable, gest.ContinuousVariable):
        whole = variable.dtype is not None and np.issubdtype(variable.dtype, np.integer)
        return {"low": variable.domain[0], "high": variable.domain[1], "integer": bool(whole)}
    # Sorted, because the order of a set changes from one process to the next.
    values = sorted(map(_plain, variable.values), key=lambda value: (isinstance(value, str), value))
    if len(values) == 1:
        return {"value": values[0]}
    if len(values) > 2 and all(isinstance(one, Integral) for one in values) and values[-1] - values[0] < len(values):
        return {"low": values[0], "high": values[-1], "integer": True}
    return {"choices": values}


def _limit(constraint: gest.BaseConstraint) -> dict[str, Any]:
    """As in gest-api's own `check`, bounds include their ends and the other constraints do not."""
    if isinstance(constraint, gest.BoundsConstraint):
        return dict(zip(("min", "max"), constraint.range, strict=True))
    return {"max" if isinstance(constraint, gest.LessThanConstraint) else "min": constraint.value, "strict": True}


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.size == 1 else value
