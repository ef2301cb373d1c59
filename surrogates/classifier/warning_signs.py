"""Find outputs of the surviving runs that may foretell crashes. The classifier then weighs them by evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, logsumexp

from shoalmap.surrogates.arrays import Array, spread
from shoalmap.surrogates.averaging import KernelSearch
from shoalmap.surrogates.classifier.label_model import MarginForm, MarginModel, Outcomes, Sign
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.search import MapFit
from shoalmap.surrogates.settings import SurrogateSettings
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


def best_alone(signs: Sequence[Sign], outcomes: Outcomes, settings: SurrogateSettings) -> MapFit[MarginModel]:
    """The best fit of one output that ignores the labels, over its readings, the kernels and noise."""
    fits = [MarginForm(Family(settings.kernels[0]), sign).fit(outcomes, None, 50) for sign in signs]
    search = KernelSearch(settings, lambda fit: fit.log_posterior, fits)
    # One search seldom finds both the exact mode and the one with a large nugget, which is the last parameter.
    fits.append(search.best.model.form.fit(outcomes, replace(search.best, position=np.array([2.3])), 15))
    search.try_shapes(search.best, 15)
    seen = outcomes.rows[search.best.model.seen]
    search.try_rotated(seen, 40)
    search.try_sparse(fits[0], seen, 50)
    return search.shortlist()[0]


def shortlist(outcomes: Outcomes, columns: Sequence[int], family: Family) -> list[tuple[int, bool]]:
    """The most promising outputs, each with whether its low values crash.

    Each output is regressed on the survivors. It is promising if, at the crashes, that regression passes some level
    which the survivors' held-out predictions do not.
    """
    sample = outcomes.take(spread(len(outcomes), SCREEN_POINTS))
    scores = {}
    for column in sorted(set(columns) & set(usable_columns(sample))):
        model = MarginForm(family, readings(sample, column, below=True)[0]).fit(sample, None, 15).model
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
