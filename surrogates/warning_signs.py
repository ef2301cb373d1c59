"""Find outputs of the surviving runs that may foretell crashes. The classifier then weighs them by evidence."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import log_ndtr, logsumexp

from shoalmap.surrogates.arrays import Array, spread
from shoalmap.surrogates.families import Family, sparse
from shoalmap.surrogates.label_model import MarginModel, Outcomes, Sign, margin_prior
from shoalmap.surrogates.search import Peak, climb
from shoalmap.surrogates.warps import Warp, one_signed, scale_of

MIN_VALUES = 4
"""An output with fewer distinct values, such as a flag, cannot show how close a run came."""
SCREEN_POINTS = 150
SHORTLIST = 2


def usable_columns(outcomes: Outcomes) -> list[int]:
    """The outputs that vary and that most surviving points gave, provided that something crashed."""
    needed = (outcomes.successes > 0).sum() / 2
    given = [values[np.isfinite(values)] for values in outcomes.outputs.T] if outcomes.crashes.any() else []
    return [at for at, values in enumerate(given) if len(values) >= needed and len(set(values)) >= MIN_VALUES]


def readings(outcomes: Outcomes, column: int, below: bool) -> list[Sign]:
    """An output as a margin, plainly and, if it can be, as its log. The survivor nearest to crashing is at zero."""
    values = outcomes.outputs[:, column]
    values = values[np.isfinite(values)]
    warps = [Warp("none", 0.0, scale_of(values))]
    if one_signed(values) and np.abs(values).max() > 2 * np.abs(values).min():
        warps.append(Warp("log", 0.0, float(np.median(values))))
    return [
        Sign(column, warp, float(warped.min() if below else warped.max()), scale_of(warped) * (1 if below else -1))
        for warp in warps
        for warped in [warp(values)]
    ]


def fit_alone(family: Family, sign: Sign, outcomes: Outcomes, start: Array | None, steps: int) -> Peak[MarginModel]:
    """The sign as a plain output: the rival account, in which it has nothing to do with crashes."""
    prior = margin_prior(outcomes.rows.shape[1], family)
    return climb(partial(MarginModel, family, sign, outcomes), prior, start, steps)


def best_alone(signs: Sequence[Sign], outcomes: Outcomes, shapes: Sequence[str], structures: bool) -> Peak[MarginModel]:
    """The best rival account of one output, over its readings, the kernels and noise."""
    first = Family(shapes[0])
    fits = [fit_alone(first, sign, outcomes, None, 50) for sign in signs]
    best = max(fits, key=_score)
    # One search seldom finds both the exact peak and the one with a large nugget.
    fits.append(fit_alone(first, best.fit.sign, outcomes, np.array([2.3]), 15))
    best = max(fits, key=_score)
    fits += [fit_alone(Family(shape), best.fit.sign, outcomes, best.position, 15) for shape in shapes[1:]]
    if structures:
        best, seen = max(fits, key=_score), outcomes.rows[best.fit.seen]
        fits += [fit_alone(one, best.fit.sign, outcomes, best.position, 40) for one in best.fit.family.turned(seen)]
        fits += [fit_alone(one, signs[0], outcomes, None, 50) for one in sparse(seen)]
    return max(fits, key=_score)


def _score(peak: Peak[MarginModel]) -> float:
    return peak.height - peak.fit.family.selection_cost(peak.fit.posterior)


def shortlist(outcomes: Outcomes, columns: Sequence[int], family: Family) -> list[tuple[int, bool]]:
    """The most promising outputs, each with whether its low values crash.

    Each output is regressed on the survivors. It is promising if, at the crashes, that regression passes some level
    which the survivors' held-out predictions do not.
    """
    sample = outcomes.take(spread(len(outcomes), SCREEN_POINTS))
    scores = {}
    for column in sorted(set(columns) & set(usable_columns(sample))):
        model = fit_alone(family, readings(sample, column, below=True)[0], sample, None, 15).fit
        at = model.posterior.at(sample.features)
        mean, variance = at.mean, at.sd**2 + model.nugget
        mean[model.seen], variance[model.seen] = model.posterior.held_out()
        for below in (True, False):
            scores[column, below] = _separation(mean if below else -mean, variance, sample)
    ranked = sorted(scores, key=lambda candidate: -scores[candidate])[:SHORTLIST]
    return [candidate for candidate in ranked if scores[candidate] > scores[ranked[0]] - 2]


def _separation(mean: Array, variance: Array, outcomes: Outcomes) -> float:
    """The log probability of the labels if low values crash, averaged over crash levels and degrees of blur."""
    levels = np.quantile(mean, np.linspace(0, 1, 25))[:, None, None]
    z = (mean - levels) / np.sqrt(variance + np.array([[0.0], [0.1], [1.0]]))
    return float(logsumexp(log_ndtr(z) @ outcomes.successes + log_ndtr(-z) @ outcomes.crashes))
