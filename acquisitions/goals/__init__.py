"""What a study seeks. A goal is imported only for a study that has it."""

from collections.abc import Callable
from pkgutil import resolve_name

from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.study.spec.problem import Problem

GOALS: dict[str, Callable[[Problem], object]] = {
    "failure_probability:FailureProbabilityGoal": lambda problem: not problem.chosen,
    "robust_optimum:RobustOptimumGoal": lambda problem: problem.uncertain and problem.objectives,
    "robust_region:RobustRegionGoal": lambda problem: problem.uncertain,
    "front:FrontGoal": lambda problem: len(problem.objectives) > 1,
    "optimum:OptimumGoal": lambda problem: problem.objectives,
    "region:RegionGoal": lambda problem: True,
}
"""Each goal's file and class, and whether a problem asks for it. The first that applies is taken."""


def goal_of(problem: Problem) -> type[Goal]:
    return resolve_name(f"{__name__}.{next(goal for goal, applies in GOALS.items() if applies(problem))}")


def all_goals() -> list[type[Goal]]:
    return [resolve_name(f"{__name__}.{goal}") for goal in GOALS]
