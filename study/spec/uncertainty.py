"""Which keys go together in a study with uncertain inputs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shoalmap.study.spec.problem import Problem

LEAST_MAX_FAILURE = 1e-6
"""Designs share one sample of the uncertain inputs, which resolves no less."""


def check_uncertainty(problem: "Problem") -> None:
    scattered = [name for name, spec in problem.inputs.items() if spec.scattered]
    if problem.max_failure and not scattered:
        raise ValueError(
            "max_failure: no input has a distribution or a tolerance, so there is no probability to bound. "
            "Give one, or remove max_failure. For crashes that depend on the seed alone, use min_success."
        )
    if not problem.uncertain:
        return
    if problem.start is not None:
        raise ValueError("start: this does not apply with uncertain inputs. Remove it, and import that run instead.")
    if problem.crash_handling != "constrain":
        raise ValueError(
            "crash_handling: this does not apply with uncertain inputs, where a crash is a failure. Remove it."
        )
    if scattered and problem.min_success != type(problem).model_fields["min_success"].default:
        raise ValueError(
            "min_success: with a distribution or a tolerance, every run that crashes counts as a failure. "
            "Remove it, and bound failures with max_failure."
        )
    for rule in problem.space.rules if problem.require else ():
        if unchosen := [name for name in rule.inputs if not problem.inputs[name].chosen]:
            raise ValueError(
                f"require: '{rule.text}' names {unchosen[0]}, which is not chosen. Narrow it with low and high, "
                "or have the simulator give an output and put a limit on that."
            )
    if problem.chosen:
        _check_designs(problem, scattered)
    else:
        _check_without_designs(problem)


def _check_designs(problem: "Problem", scattered: list[str]) -> None:
    if len(problem.objectives) > 1:
        raise ValueError("with uncertain inputs there can be one objective. Keep one, and put limits on the others.")
    if scattered and not problem.max_failure:
        raise ValueError(
            f"max_failure: this key is missing. Since {scattered[0]} varies by chance, "
            "say how often a design may fail, as in max_failure: 0.05."
        )
    if problem.max_failure and problem.max_failure < LEAST_MAX_FAILURE:
        raise ValueError(
            f"max_failure: found {problem.max_failure:g}, and the limit among designs is {LEAST_MAX_FAILURE:g}. "
            "Raise it, or fix one design with value: its failure probability can be far smaller."
        )


def _check_without_designs(problem: "Problem") -> None:
    if problem.objectives:
        key = "minimize" if problem.minimize else "maximize"
        raise ValueError(f"{key}: no input is chosen. Give one low and high alone, or remove {key}.")
    for name, spec in problem.inputs.items():
        if spec.worst_case:
            raise ValueError(
                f"inputs.{name}: worst_case judges designs, and no input is chosen. "
                "Give one low and high alone, or replace worst_case with a distribution."
            )
