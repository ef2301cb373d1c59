"""Test a failure probability and means on fresh runs. They are drawn in strata, from the likeliest to fail outward."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
from numpy.random import Generator
from scipy.special import stdtrit

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.reliability.margins import FailureModes
from shoalmap.acquisitions.reliability.means import Average
from shoalmap.acquisitions.reliability.words import spell_interval
from shoalmap.acquisitions.results import Result
from shoalmap.acquisitions.sampling import Interval, Plan, Strata, stratified
from shoalmap.study.errors import StudyError
from shoalmap.study.space.space import Space
from shoalmap.study.words import number, spell_point
from shoalmap.surrogates.arrays import Array, Indices

EDGES = (0.5, 1.0, 2.0, 6.0)
"""Where the near strata end, in multiples of the failure probability. The scenarios beyond them are the rest."""
FOR_MEANS = 0.4
"""The share of the runs that is allotted to suit the means."""
SPLIT_FROM = 30
"""With this many runs, the scenarios of the rest that have the most unusual outputs are a stratum of their own."""
SLIGHT = 1e-3
"""A mean that is off by less than this share is no surprise, however sure the model was."""


def plan_failures(
    space: Space,
    modes: FailureModes,
    rows: Array,
    weights: Array,
    count: int,
    random: Generator,
    averages: Sequence[Average] = (),
) -> Plan:
    """From a weighted sample of runs. The caller adds the claims `subject`, and `interval` if it has one."""
    if count <= len(EDGES):
        raise StudyError(f"-n: found room for {count} points, and this goal needs at least 5. About 50 tell much more.")
    allowed = space.allowed(rows)
    rows, weights = rows[allowed], weights[allowed] / weights[allowed].sum()
    margins = modes.margins(rows)
    failing = modes.flake + (1 - modes.flake) * margins.failing()
    stated = float(weights @ failing)
    labels = np.searchsorted(np.multiply(EDGES, stated), _share_before(-margins.z.max(axis=0), weights))
    rest, unusual = labels == len(EDGES), _unusual(averages, rows, weights)
    if unusual.any() and count >= SPLIT_FROM:
        labels[rest] += _share_before(-unusual[rest], weights[rest]) < 0.2 * weights[rest].sum()
    in_stratum = weights * (labels == np.arange(len(EDGES) + 2)[:, None])
    shares, expected, varied = in_stratum.sum(axis=1), in_stratum @ failing, in_stratum @ unusual
    effort = _effort(shares, expected)
    if varied.any():
        effort = (1 - FOR_MEANS) * effort + FOR_MEANS * np.sqrt(shares * varied) / np.sqrt(shares * varied).sum()
    strata = stratified(labels, effort, count, random)[1]
    chosen = rows[[random.choice(len(rows), p=in_stratum[stratum] / shares[stratum]) for stratum in strata]]
    claims = {
        "stated": stated,
        "rest_counts": bool(weights[rest] @ failing[rest] >= 0.05 * stated or stated > 0.02),
        "means": {one.name: {"stated": asdict(one.found), "guess": one.guess} for one in averages},
    }
    predicted = {one.name: _departure(one, chosen).tolist() for one in averages}
    return Plan(space.decode(chosen), strata, shares.tolist(), claims, predicted)


def with_claims(plan: Plan, **claims: object) -> Plan:
    return replace(plan, claims={**plan.claims, **claims})


def score_failures(plan: Plan, fresh: Dataset) -> Result:
    """A few runs cannot bound a rare failure in the rest. So the rest counts only if it should, or if one failed."""
    strata, shares, guess = Strata(plan, ~fresh.met), np.array(plan.shares), plan.claims["stated"]
    stated = Interval(guess, *plan.claims.get("interval", (guess, guess)))
    if ((strata.runs == 0) & (shares > 0)).any():
        return Result(lines=["too few have finished to measure anything"])
    rest = np.arange(len(shares)) >= len(EDGES)
    whole = bool(plan.claims["rest_counts"] or strata.hits[rest].any() or not shares[~rest].any())
    found = strata.interval(lambda rates: rates @ (shares * (whole | ~rest)))
    lines, too_sure = [_compared(plan.claims["subject"], found, stated)], _disagree(found, stated, 0.0)
    if not whole:
        lines.append(
            f"that interval covers the scenarios nearest failure, a share of {number(shares[~rest].sum(), 2)}; "
            f"of {strata.runs[rest].sum()} points among the rest, none failed"
        )
    means = {}
    for name, claim in plan.claims.get("means", {}).items():
        if mean := _measured_mean(plan, fresh.columns([name])[:, 0], plan.predicted[name], *claim["guess"]):
            means[name] = asdict(mean) | {"stated": claim["stated"]}
            lines.append(_compared(f"mean of {name}", mean, Interval(**claim["stated"])))
            too_sure |= _disagree(mean, Interval(**claim["stated"]), SLIGHT)
    values = {"failure_probability": asdict(found), "stated": asdict(stated), "means": means, "too_sure": too_sure}
    if design := plan.claims.get("design"):
        return Result({"design": design, **values}, [f"design: {spell_point(design, 6)}", *lines])
    return Result(values, lines)


def _share_before(keys: Array, weights: Array) -> Array:
    """For each row, the weight of the rows with smaller keys, and half its own."""
    order = np.argsort(keys)
    return (weights[order].cumsum() - weights[order] / 2)[np.argsort(order)]


def _effort(shares: Array, expected: Array) -> Array:
    """Neyman's allocation for a failure probability, but the vast rest must not take the runs of the near strata."""
    effort = np.sqrt(np.maximum(expected * (shares - expected), 0.02 * shares**2))
    near, rest = np.split(effort, [len(EDGES)])
    most = max(np.sqrt(expected[len(EDGES) :].sum()), near.sum() / 4) or 1.0
    effort = np.append(near, rest * most / max(rest.sum(), most))
    return effort / effort.sum()


def _departure(average: Average, rows: Array) -> Array:
    """What a run at each row is expected to add to an average, beyond the average itself. Its mean is 0."""
    values, finishing = average.at(rows)
    return finishing * (values - average.guess[0])


def _unusual(averages: Sequence[Average], rows: Array, weights: Array) -> Array:
    """The sum of the squares of the outputs' departures, each in its own deviations. A constant output adds little."""
    total = np.zeros(len(rows))
    for average in averages:
        departure = _departure(average, rows)
        squares = np.square(departure / (np.abs(departure).max() + SLIGHT * abs(average.guess[0]) + 1e-300))
        total += squares * squares.max() / (weights @ squares + 1e-300)
    return total


def _measured_mean(plan: Plan, values: Array, predicted: Sequence[float], guess: float, sd: float) -> Interval | None:
    """The models' guess, plus the mean of their errors on the fresh runs. A wrong model widens it, but adds no bias."""
    strata: Indices = np.array(plan.strata)
    runs, gave = np.bincount(strata)[strata], np.isfinite(values)
    if (freedom := int(gave.sum()) - len(set(plan.strata))) < 2:
        return None
    weights = np.array(plan.shares)[strata] / runs
    errors = (np.where(gave, values - guess, 0.0) - predicted) / (weights @ gave)
    shift = float(weights @ errors)
    errors -= shift * gave / (weights @ gave)
    # A stratum with one run has no scatter of its own to show, so that run's whole error counts.
    scatter = errors - (runs > 1) * np.bincount(strata, errors)[strata] / runs
    terms = weights * scatter * np.sqrt(runs / np.maximum(runs - 1, 1))
    half = float(stdtrit(freedom, 0.975) * np.hypot(np.hypot.reduce(terms), sd))
    return Interval(guess + shift, guess + shift - half, guess + shift + half)


def _disagree(found: Interval, stated: Interval, slight: float) -> bool:
    """Whether a gap of more than this share lies between the two intervals."""
    return max(found.low - stated.high, stated.low - found.high) > slight * abs(stated.estimate)


def _compared(subject: str, found: Interval, stated: Interval) -> str:
    return f"{subject}: {spell_interval(found)}; stated: {spell_interval(stated)}"
