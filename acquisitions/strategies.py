"""The table of strategies. It imports none of them, so that checking a study file stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING

from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.spec.problem import Problem

if TYPE_CHECKING:
    from shoalmap.acquisitions.prospect import Criterion

CRITERIA = {
    "auto": "look_ahead",
    "archissur": "archissur",
    "mixed": "mixed",
    "smocu": "smocu",
    "entropy": "entropy",
    "pof": "pof",
    "aes": "aes",
}
"""Each strategy's criterion: the function of that name, in the file of that name under criteria/."""
MAPPING = (*CRITERIA, "sobol")
OPTIMISING = ("auto", "trust_region", "ego")
STRATEGY_NAMES = tuple(dict.fromkeys(MAPPING + OPTIMISING))


def check_strategy(problem: Problem) -> None:
    """Raise a `StudyError` unless the strategy exists and suits the study."""
    name, suited = problem.strategy, OPTIMISING if problem.objective else MAPPING
    if name not in STRATEGY_NAMES:
        raise StudyError(f"strategy: found '{name}', which is not a strategy. {suggest(name, suited)}")
    if name not in suited:
        does, mend = ("maps the region", "Remove") if problem.objective else ("optimises", "Add")
        raise StudyError(f"strategy: '{name}' {does}. {mend} minimize or maximize, or use one of: {', '.join(suited)}.")


def criterion(strategy: str) -> "Criterion":
    name = CRITERIA[strategy]
    return getattr(import_module(f"shoalmap.acquisitions.criteria.{name}"), name)
