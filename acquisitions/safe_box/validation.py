"""Test a box on fresh runs, drawn evenly within it."""

from dataclasses import asdict

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.results import Ranges, Result
from shoalmap.acquisitions.sampling import Plan, Strata
from shoalmap.study.errors import StudyError
from shoalmap.study.space.space import Space
from shoalmap.study.spec.problem import Problem
from shoalmap.study.words import percent, spell_range


def plan_box(problem: Problem, box: Ranges, confidence: float, count: int, random: np.random.Generator) -> Plan:
    """Inputs that are not chosen take their values as they would in service."""
    inputs = dict(problem.inputs)
    for name, within in box.items():
        keys = {"choices": tuple(within)} if inputs[name].choices else {"low": within[0], "high": within[1]}
        only = {"choices": None, "low": None, "high": None, "value": within[0], "tolerance": None}
        inputs[name] = inputs[name].model_copy(update=keys if len(set(within)) > 1 else only)
    space = Space(inputs)
    if not space.dimension:
        raise StudyError("the box holds only one design, so there is nothing to draw. Add runs first.")
    scores = random.standard_normal((count, len(space.scattered)))
    points = space.decode(space.drawn(space.snap(random.random((count, space.dimension))), scores))
    promised = 1 - problem.max_failure if problem.max_failure else confidence
    return Plan(points, [0] * count, [1.0], {"box": box, "promised": promised})


def score_box(plan: Plan, fresh: Dataset) -> Result:
    box, promised = plan.claims["box"], plan.claims["promised"]
    held = Strata(plan, fresh.met).interval(lambda rates: rates[..., 0])
    ranges = "; ".join(f"{name} {spell_range(within, fresh.problem.inputs[name])}" for name, within in box.items())
    lines = [
        f"the box tested: {ranges}",
        f"feasible in it: {fresh.met.sum()} of {len(fresh)}, or {held}; at least {percent(promised)} was stated",
    ]
    return Result({"box": box, "box_share": asdict(held), "too_sure": held.high < promised}, lines)
