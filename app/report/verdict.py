"""How sure are we, and is it worth more runs?"""

from dataclasses import dataclass

import numpy as np

from shoalmap.report.descent import best_so_far
from shoalmap.report.findings import Findings
from shoalmap.report.validation import Validation
from shoalmap.report.words import number, percent
from shoalmap.study.units import counted

_SHARP, _USABLE = 0.03, 0.12
"""Estimated errors."""
_STALLED = 1e-3
_LEAST_COVERED = 0.7


@dataclass(frozen=True)
class Verdict:
    tone: str
    """good, fair or poor."""
    headline: str
    reason: str


def judge(found: Findings, validation: Validation) -> Verdict:
    if not found.history.ran.any():
        reason = "Read the causes and logs below first: the set-up may be at fault, not the points."
        return Verdict("poor", "Every run crashed.", reason)
    if found.study.objective:
        return _of_optimising(found)
    error = found.learner.estimated_error()
    return _without_a_border(found) if error is None else _of_mapping(found, error, validation)


def _without_a_border(found: Findings) -> Verdict:
    points = counted(len(found.sites), "point")
    if found.met.all():
        headline = "Every run finished and met its limits." if found.study.limits else "No run crashed."
        # Of uniform points, the share that all miss with a chance of one in twenty.
        hidden = 1 - 0.05 ** (1 / len(found.sites))
        reason = (
            f"No border was found at {points}. If they are spread evenly, a bad region of up to about "
            f"{percent(hidden)} of the space could still have been missed. More runs would narrow that; "
            "wider bounds may find the border."
        )
        return Verdict("good" if hidden < _USABLE else "fair", headline, reason)
    if not found.met.any():
        return _nothing_feasible(found)
    return Verdict("poor", "It is too early to say.", f"With {points}, the map is mostly a guess. Add runs.")


def _nothing_feasible(found: Findings) -> Verdict:
    chance = percent(float(found.predicted["p_feasible"].max()))
    reason = (
        f"Of the points sampled, the likeliest has a chance of {chance} of being feasible. "
        "If that is small, look at the limits and the bounds before spending more runs."
    )
    return Verdict("poor", "No run has met every limit.", reason)


def _of_mapping(found: Findings, error: float, validation: Validation) -> Verdict:
    size = "as large as" if error >= 1 else f"{percent(error)} of"
    reason = f"The volume that the models expect to misjudge is {size} the {found.safe_word} volume."
    if error > (found.study.stop_at_error or _USABLE):
        return Verdict("poor", "The map is still rough: more runs are worth it.", reason)
    doubts = [
        f"the model of {check.name} is surer than its errors warrant"
        for check in validation.outputs
        if check.covered < _LEAST_COVERED and check.right_side not in (None, 1.0)
    ]
    if len(found.sites) < 10 + 5 * found.space.dimension:
        doubts.append(f"it rests on only {counted(len(found.sites), 'point')}")
    if doubts:
        headline = "The map looks good, but more runs should confirm it."
        return Verdict("fair", headline, f"{reason} Take that with care: {' and '.join(doubts)}.")
    reason += " A small region that no run has come near can escape that estimate."
    if error <= (found.study.stop_at_error or _SHARP):
        return Verdict("good", "The border is well placed: more runs would add little.", reason)
    return Verdict("fair", "The map is usable, and more runs would sharpen its border.", reason)


def _of_optimising(found: Findings) -> Verdict:
    if not found.best:
        return _nothing_feasible(found)
    if reason := found.learner.stop_reason():
        return Verdict("good", "The search has converged.", f"{reason} A better design may lie in another region.")
    best, recent = best_so_far(found), max(len(found.runs) // 4, 1)
    before, now = float(best[max(len(best) - recent - 1, 0)]), float(best[-1])
    name, lately = found.study.objective, f"the last {counted(recent, 'run')}"
    if len(found.sites) < 4 * (found.space.dimension + 1) or np.isnan(before):
        return Verdict(
            "poor", "The search has only begun: more runs are worth it.", f"The best {name} is a first find."
        )
    if abs(now - before) > _STALLED * abs(before):
        reason = f"In {lately}, the best {name} went from {number(before)} to {number(now)}."
        return Verdict("fair", "The design is still improving: more runs are worth it.", reason)
    reason = f"In {lately}, the best {name} moved by less than {percent(_STALLED)}. That does not prove it the best."
    return Verdict("good", "The search has levelled off.", reason)
