"""How the next points are chosen. Each goal lists the strategies that suit it."""

from pkgutil import resolve_name

from shoalmap.acquisitions.goals import all_goals, goal_of
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.importing import import_beside
from shoalmap.study.spec.problem import Problem

__all__ = ["Request", "Strategy", "check_strategy", "strategy_names"]


def strategy_names() -> list[str]:
    return list(dict.fromkeys(name for goal in all_goals() for name in goal.strategies))


def check_strategy(problem: Problem) -> type[Strategy]:
    """The study's strategy, or a `StudyError` if it does not exist or does not suit the goal."""
    name, suited = problem.strategy, goal_of(problem).strategies
    if name in suited:
        return resolve_name(f"{__name__}.{suited[name]}")
    if name.count(":") == 1:
        own = import_beside(name, "strategy", problem.folder)
        if not (isinstance(own, type) and issubclass(own, Strategy)) or own.__abstractmethods__:
            raise StudyError(f"strategy: {name} is not a strategy. Subclass shoalmap.Strategy, and give it `propose`.")
        return own
    if problem.uncertain and name in strategy_names():
        raise StudyError(f"strategy: '{name}' does not suit uncertain inputs. Use one of: {', '.join(suited)}.")
    for goal in all_goals():
        if name in goal.strategies:
            raise StudyError(
                f"strategy: '{name}' has another goal. {goal.asked_by}, or use one of: {', '.join(suited)}."
            )
    raise StudyError(f"strategy: found '{name}', which is not a strategy. {suggest(name, suited)}")
