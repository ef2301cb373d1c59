"""The keys of a study that say what to learn. They are all that a `Learner` needs."""

from collections.abc import Container
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, PrivateAttr, field_validator, model_validator

from shoalmap.study.space.inputs import Input, Value
from shoalmap.study.spec.derived import DerivedOutputs
from shoalmap.study.spec.section import ANY_CASE, OneOrMore, Section
from shoalmap.study.spec.uncertainty import check_uncertainty

if TYPE_CHECKING:
    from shoalmap.study.space.space import Space

MAX_COLUMNS = 50
MAX_OBJECTIVES = 4
MAX_RUNS = 20_000
RESERVED_NAMES = ("run", "seed", "status", "cause", "p_runs", "p_feasible", "feasible", "safe")
"""Columns of the tables that shoalmap writes."""


def stored_name(output: str, inputs: Container[str]) -> str:
    """An output must not share its column with an input, or with what shoalmap writes."""
    return f"{output}_output" if output in inputs or output in RESERVED_NAMES else output


class Limit(Section):
    """The range that an output must lie in: `min`, `max` or both."""

    min: float | None = None
    max: float | None = None
    strict: bool = False
    """Whether a value exactly on `min` or `max` breaks the limit."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both.")
        if self.lower >= self.upper:
            raise ValueError(f"min ({self.lower:g}) is not below max ({self.upper:g}). Swap or widen them.")
        return self

    @property
    def lower(self) -> float:
        return float("-inf") if self.min is None else self.min

    @property
    def upper(self) -> float:
        return float("inf") if self.max is None else self.max

    def holds(self, value: Any) -> Any:
        """Whether a number, or each in an array, is in the range. NaN is not."""
        if self.strict:
            return (value > self.lower) & (value < self.upper)
        return (value >= self.lower) & (value <= self.upper)


class Problem(Section):
    """The inputs, what makes a point feasible, and how to search."""

    inputs: dict[str, Input]
    require: OneOrMore = ()
    """Rules on the inputs that are known beforehand. Points that break one are never simulated."""
    derive: dict[str, str] = Field(default_factory=dict)
    """Further outputs, each with its formula in the inputs and the other outputs."""
    limits: dict[str, Limit] = Field(default_factory=dict)
    """The range that each named output must lie in."""
    minimize: OneOrMore = ()
    """The outputs to make as small as possible. Leave out to map the region."""
    maximize: OneOrMore = ()
    """The outputs to make as large as possible. Two to four objectives in all ask for their trade-off."""
    start: dict[str, Value] | None = None
    """A design to begin optimising from."""
    crash_handling: Annotated[Literal["constrain", "screen", "penalty"], ANY_CASE] = "constrain"
    """How the trust region keeps away from crashes."""
    budget: Annotated[int, Field(gt=0, le=MAX_RUNS)] | None = None
    """Simulator runs in all, earlier ones included."""
    initial: PositiveInt | None = None
    """Points in the first, space-filling design."""
    replicates: PositiveInt = 1
    """Runs at each point, each with a seed of its own."""
    min_success: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of seeds that must succeed for a point to be feasible."""
    max_failure: Annotated[float, Field(gt=0, lt=1)] | None = None
    """With uncertain inputs, a design is feasible if it fails with at most this probability."""
    warning_sign: str = "auto"
    """An output that foretells crashes, `auto` to look for one, or `none`."""
    stop_at_error: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Stop once the estimated error, of a map or of an answer under uncertain inputs, is this small."""
    strategy: str = "auto"
    """How the next points are chosen: a name, or module:Name for your own."""
    seed: NonNegativeInt = 0
    """The same seed gives the same study."""

    _folder: Path | None = PrivateAttr(None)

    @field_validator("strategy")
    @classmethod
    def _any_case(cls, strategy: str) -> str:
        return strategy.strip() if ":" in strategy else strategy.strip().lower()

    @field_validator("max_failure", "min_success", "stop_at_error", mode="before")
    @classmethod
    def _is_not_a_percentage(cls, given: Any) -> Any:
        if str(given).endswith("%") or (isinstance(given, int | float) and given > 1):
            raise ValueError(f"found {given}. Write a share between 0 and 1, such as 0.05 for 5%.")
        return given

    @field_validator("inputs")
    @classmethod
    def _usable_inputs(cls, inputs: dict[str, Input]) -> dict[str, Input]:
        for name in inputs:
            if name in RESERVED_NAMES:
                raise ValueError(f"'{name}' is a column that shoalmap writes itself. Rename the input.")
        columns = sum(spec.width for spec in inputs.values())
        if not columns:
            raise ValueError("nothing varies. Give at least one input a range or choices.")
        if columns > MAX_COLUMNS:
            raise ValueError(
                f"found {columns} varying inputs (each of three or more choices counts as one), "
                f"and the limit is {MAX_COLUMNS}. Fix some with value."
            )
        return inputs

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_objectives()
        check_uncertainty(self)
        if self.stop_at_error and self.objectives and not self.uncertain:
            raise ValueError("stop_at_error: this applies to mapping. Remove it, or remove minimize or maximize.")
        if self.budget and self.budget < self.replicates:
            raise ValueError(f"budget: {self.budget} runs cannot hold {self.replicates} replicates. Raise it.")
        if self.require:
            import numpy as np

            self.space.allowed(np.full((1, self.space.dimension), 0.5))
        if self.start is not None:
            self._check_start(self.start)
        return self

    @model_validator(mode="after")
    def _formulas_are_sound(self) -> Self:
        for name in self.derived.formulas:
            if name in self.derive and name in (*self.inputs, *RESERVED_NAMES):
                raise ValueError(
                    f"derive.{name}: an input, or a column that shoalmap writes, has this name. Rename it."
                )
        return self

    @cached_property
    def derived(self) -> DerivedOutputs:
        return DerivedOutputs(self.inputs, self.derive, self.needed_outputs)

    def _check_objectives(self) -> None:
        names = [*self.minimize, *self.maximize]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"minimize and maximize name '{twice[0]}' more than once. Keep one.")
        if len(names) > MAX_OBJECTIVES:
            raise ValueError(
                f"minimize and maximize name {len(names)} objectives, and the limit is {MAX_OBJECTIVES}. "
                "Make the others limits."
            )

    def _check_start(self, start: dict[str, Any]) -> None:
        if not self.objectives:
            raise ValueError("start: this applies to optimising. Add minimize or maximize, or remove it.")
        try:
            point = self.space.accept(start)
        except ValueError as error:
            raise ValueError(f"start: {error}") from None
        if outside := self.space.out_of_bounds(point):
            name, (low, high) = outside[0], self.inputs[outside[0]].bounds
            raise ValueError(f"start: {name} is {point[name]:g}. Move it within {low:g} to {high:g}.")
        if not self.space.allows(point):
            raise ValueError("start: it breaks a require rule. Move it, or leave it out.")

    @cached_property
    def space(self) -> "Space":
        # Imported here because commands that only read the ledger should not wait for NumPy.
        from shoalmap.study.space.space import Space

        return Space(self.inputs, self.require)

    @property
    def uncertain(self) -> bool:
        """Whether any input has a distribution, a tolerance or a worst case."""
        return any(spec.scattered or spec.worst_case for spec in self.inputs.values())

    @property
    def chosen(self) -> list[str]:
        """The inputs in which designs differ."""
        return [name for name, spec in self.inputs.items() if spec.width and spec.chosen]

    @property
    def objective(self) -> str | None:
        """The output to optimise, if there is just one."""
        return next(iter(self.objectives)) if len(self.objectives) == 1 else None

    @property
    def objectives(self) -> dict[str, float]:
        """Each output to optimise, with the factor that makes it a cost: 1 to minimise, -1 to maximise."""
        sides = ((self.minimize, 1.0), (self.maximize, -1.0))
        return {name: factor for names, factor in sides for name in names if name}

    @property
    def least_batch(self) -> int:
        """Runs in a round by default. A map loses little in batches, and a local search loses much."""
        return 1 if self.objectives else 4

    @property
    def folder(self) -> Path | None:
        """That of the study file, where a strategy of the user's own may lie."""
        return self._folder

    def beside(self, path: Path) -> Self:
        located = self.model_copy()
        located._folder = path.parent
        return located

    @property
    def needed_outputs(self) -> dict[str, str]:
        """Each output that a surviving run must give, with the key that asks for it."""
        needed = {name: f"limits.{name}" for name in self.limits}
        needed |= {name: "minimize" if factor > 0 else "maximize" for name, factor in self.objectives.items()}
        if self.warning_sign not in ("auto", "none"):
            needed[self.warning_sign] = "warning_sign"
        return needed
