"""The user's choice of what the maps show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from shoalmap.acquisitions.learner import check_confidence
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.space.inputs import Input, Point
from shoalmap.study.spec.problem import Problem
from shoalmap.study.words import spell_range

_MOST_AXES = 4


@dataclass(frozen=True)
class Slice:
    """Whatever is left empty, the report chooses."""

    axes: tuple[str, ...] = ()
    """The inputs to draw along."""
    at: Point = field(default_factory=dict)
    """Values at which to hold inputs."""
    box: bool = False
    """Whether to find the safe box, draw it, and pass through its middle."""
    confidence: float = 0.95
    """How sure the models must be of a design for it to count as safe."""

    @classmethod
    def checked(
        cls, problem: Problem, axes: Sequence[str] | None, at: Mapping[str, Any] | None, box: bool, confidence: float
    ) -> Self:
        names = (axes,) if isinstance(axes, str) else tuple(() if axes is None else axes)
        for name in names:
            if not _input(problem, "axes", name).width:
                raise StudyError(f"axes: the input '{name}' has a fixed value. Name inputs that vary.")
        if len(names) > min(len(set(names)), _MOST_AXES):
            raise StudyError(f"axes: found {', '.join(names)}. Name up to {_MOST_AXES} inputs, each once.")
        if at is not None and not hasattr(at, "keys"):
            raise StudyError(f"at: found {at!r}. Give a dict of values by input.")
        values = {} if at is None else dict(at)
        held = {name: _value(name, _input(problem, "at", name), given) for name, given in values.items()}
        check_confidence(confidence)
        return cls(names, held, box, confidence)


def _input(problem: Problem, option: str, name: str) -> Input:
    if name not in problem.inputs:
        raise StudyError(f"{option}: '{name}' is not an input. {suggest(str(name), problem.inputs)}")
    return problem.inputs[name]


def _value(name: str, spec: Input, given: Any) -> Any:
    try:
        value = spec.accept(given)
    except ValueError as error:
        raise StudyError(f"at: input '{name}': {error}.") from None
    if spec.numeric and not spec.reach[0] <= value <= spec.reach[1]:
        raise StudyError(f"at: input '{name}': found {given!r}. Give a value from {spell_range(spec.bounds, spec)}.")
    return value
