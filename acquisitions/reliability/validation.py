"""Test a failure probability on fresh runs. They are drawn in strata, from the scenarios nearest failure outward."""

from dataclasses import asdict

import numpy as np
from numpy.random import Generator

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.results import Result
from shoalmap.acquisitions.sampling import Plan, Strata, stratified
from shoalmap.study.errors import StudyError
from shoalmap.study.space.space import Space
from shoalmap.study.words import number
from shoalmap.surrogates.arrays import Array

EDGES = (0.5, 1.0, 2.0, 6.0)
"""Where strata end, in multiples of the probability. The last stratum is all the rest."""


def plan_failures(
    space: Space, rows: Array, weights: Array, z: Array, failing: Array, subject: str, count: int, random: Generator
) -> Plan:
    """From a weighted sample, with the normal score of each row's failing and the share of its runs expected to."""
    if count <= len(EDGES):
        raise StudyError(f"-n: found room for {count} points, and this goal needs at least 5. About 50 tell much more.")
    order = np.flatnonzero(space.allowed(rows))
    order = order[np.argsort(-z[order])]
    rows, weights, failing = rows[order], weights[order] / weights[order].sum(), failing[order]
    stated = float(weights @ failing)
    labels = np.searchsorted(np.multiply(EDGES, stated), weights.cumsum() - weights / 2)
    shares, expected = (np.bincount(labels, part, len(EDGES) + 1) for part in (weights, weights * failing))
    # Neyman's allocation, but the vast last stratum must not starve the rest.
    effort = np.sqrt(np.maximum(expected * (shares - expected), 0.02 * shares**2))
    effort[-1] = min(effort[-1], max(np.sqrt(expected[-1]), effort[:-1].sum() / 4) or 1.0)
    strata = stratified(labels, effort, count, random)[1]
    chosen = [random.choice(len(rows), p=weights * (labels == stratum) / shares[stratum]) for stratum in strata]
    claims = {"stated": stated, "subject": subject, "rest_counts": bool(expected[-1] >= 0.05 * stated or stated > 0.02)}
    return Plan(space.decode(rows[chosen]), strata, shares.tolist(), claims)


def score_failures(plan: Plan, fresh: Dataset) -> Result:
    """A few runs cannot bound a rare failure in the last stratum. So it counts only if it should, or if one failed."""
    strata, shares, stated = Strata(plan, ~fresh.met), np.array(plan.shares), plan.claims["stated"]
    if ((strata.runs == 0) & (shares > 0)).any():
        return Result(lines=["too few have finished to measure anything"])
    rest = float(shares[-1])
    whole = bool(plan.claims["rest_counts"] or strata.hits[-1] or not shares[:-1].any())
    shares[-1] *= whole
    found = strata.interval(lambda rates: rates @ shares)
    estimate, low, high = (number(one, 3) for one in (found.estimate, found.low, found.high))
    lines = [f"{plan.claims['subject']}: {estimate} (95% interval {low} to {high}); {number(stated, 3)} was stated"]
    if not whole:
        lines.append(
            f"that interval covers the scenarios nearest failure, a share of {number(1 - rest, 2)}; "
            f"of {strata.runs[-1]} points among the rest, none failed"
        )
    too_sure = not found.low <= stated <= found.high
    return Result({"failure_probability": asdict(found), "stated": stated, "too_sure": too_sure}, lines)
