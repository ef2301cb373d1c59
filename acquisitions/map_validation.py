"""Test a map on fresh runs: how much of it is misjudged, and how often its safe points hold."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.design import allowed_sample
from shoalmap.acquisitions.results import Result
from shoalmap.acquisitions.sampling import Plan, Strata, stratified
from shoalmap.study.errors import StudyError
from shoalmap.study.words import percent
from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.acquisitions.goals.goal import Goal

CONFIDENCE = 0.95
SAFE, FEASIBLE, DOUBTFUL, REMOTE = range(4)
"""The strata. The first two are called feasible."""
BLOCK, MOST_BLOCKS = 16_384, 16
"""The strata's shares come from blocks of uniform rows, until 2,000 are feasible."""
LEAST_DOUBT = 0.03
"""However sure the models are of a stratum, it is sampled as if this share of it were misjudged."""


def plan_map(goal: "Goal", count: int, random: np.random.Generator) -> Plan:
    if count < 4:
        raise StudyError(f"-n: found room for {count} points, and a map needs at least 4. About 50 tell much more.")
    space = goal.problem.space
    rows, chance, assured = np.empty((0, space.dimension)), np.empty(0), np.empty(0)
    for _ in range(MOST_BLOCKS):
        more = goal.calibration.chances(block := allowed_sample(space, BLOCK, random))
        rows, chance, assured = (
            np.vstack([rows, block]),
            np.append(chance, more.p_feasible),
            np.append(assured, more.assured),
        )
        if chance.sum() >= 2000:
            break
    labels = np.select([assured >= CONFIDENCE, chance > 0.5, chance > 0.01], [SAFE, FEASIBLE, DOUBTFUL], REMOTE)
    sizes, doubt = np.bincount(labels, minlength=4), np.bincount(labels, np.minimum(chance, 1 - chance), 4)
    # Neyman's allocation, but a vast remote stratum must not starve the rest, and the safe share is wanted too.
    effort = np.sqrt(sizes * np.maximum(doubt, LEAST_DOUBT * sizes))
    effort[REMOTE] = min(effort[REMOTE], effort[:REMOTE].sum() / 3)
    effort[SAFE] = max(effort[SAFE], effort[FEASIBLE:].sum() / 2)
    chosen, strata, shares = stratified(labels, effort, count, random)
    return Plan(space.decode(rows[chosen]), strata, shares, {"error": goal.estimated_error()})


def score_map(plan: Plan, fresh: Dataset) -> Result:
    strata, shares, stated = Strata(plan, fresh.met), np.array(plan.shares), plan.claims["error"]
    if shares[strata.runs == 0].sum() > 0.05 * shares[: FEASIBLE + 1].sum():
        return Result(lines=["too few have finished to measure anything"])

    def error_of(rates: Array) -> Array:
        wrong = np.where(np.arange(4) <= FEASIBLE, 1 - rates, rates)
        return wrong @ shares / np.maximum(rates @ shares, 1e-9)

    error = strata.interval(error_of) if fresh.met.any() else None
    safe = strata.interval(lambda rates: rates[..., SAFE]) if strata.runs[SAFE] else None
    feasible = strata.interval(lambda rates: rates @ shares)
    too_sure = bool(error and stated and error.low > stated) or bool(safe and safe.high < CONFIDENCE)
    claim = f"; {percent(stated)} was stated" if stated else ""
    held = f"{strata.hits[SAFE]} of {strata.runs[SAFE]}"
    lines = [
        f"measured error: {error}{claim}" if error else "no fresh point was feasible, so the error has no measure",
        f"safe points that held: {held}, or {safe}" if safe else f"no fresh point was safe at {CONFIDENCE}",
        f"feasible share of the space: {feasible}",
    ]
    intervals = {"error": error, "safe_share": safe, "feasible_share": feasible}
    values = {name: asdict(one) if one else None for name, one in intervals.items()}
    return Result(values | {"stated_error": stated, "too_sure": too_sure}, lines)
