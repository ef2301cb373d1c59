"""One hypothesis about crashes: a run succeeds where a latent Gaussian process is positive.

With a warning sign, the latent is the sum of two processes: the sign's margin, which surviving runs show, and an offset
that only labels show. For an exact sign the offset is a constant, which is the unknown crash level.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.classifier.propagation import Labels, propagate
from shoalmap.surrogates.kernels import expand, parameter_count
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.kernels.sparse import SparseKernel, sparse_prior
from shoalmap.surrogates.posterior import Latent, Posterior, Term, prior_covariance
from shoalmap.surrogates.search import OFF, MapFit, Prior, fit_map
from shoalmap.surrogates.warps import Warp

HARD_NOISE = 1e-7
TOLERANCE = 0.04

_LENGTH_SCALE = 0.45
"""The prior's median in two dimensions. It grows with the cube's diagonal."""


@dataclass(frozen=True)
class Outcomes:
    """What happened at distinct points."""

    rows: Array
    successes: Array
    crashes: Array
    outputs: Array
    """One column for each output: its mean over the surviving runs, or NaN."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Indices) -> Self:
        return type(self)(self.rows[chosen], self.successes[chosen], self.crashes[chosen], self.outputs[chosen])

    @cached_property
    def features(self) -> Array:
        return expand(self.rows)

    @cached_property
    def contradictory(self) -> bool:
        return bool((self.successes * self.crashes).any())


@dataclass(frozen=True)
class Sign:
    """An output read as a margin: larger is safer, and one unit is about its spread."""

    column: int
    warp: Warp
    zero: float
    unit: float
    """Negative when high values crash."""

    def margins(self, outcomes: Outcomes) -> Array:
        return (self.warp(outcomes.outputs[:, self.column]) - self.zero) / self.unit

    def output(self, margin: float) -> float:
        return float(self.warp.inverse(np.array(self.zero + self.unit * margin)))


@dataclass(frozen=True)
class LabelForm:
    """What is settled before the hyperparameters are searched."""

    family: Family
    """With a sign, that of its margin."""
    chance: str = "none"
    """`none`, `border` for seeds that matter near the border, or `anywhere` for crashes that strike at random too."""
    border: str = "winding"
    """The shape to expect, `flat`, `curved`, `winding` or `islands`. One search cannot keep them all open."""
    sign: Sign | None = None
    exact: bool = False
    """Whether the sign alone decides."""
    log_odds: float = 0.0

    def fit(self, outcomes: Outcomes, start: MapFit[Any] | None, steps: int) -> MapFit[LabelModel]:
        """Search from the prior's centre, from a fit of the sign alone, or from an earlier fit and its sites."""
        prior = _prior(outcomes.rows.shape[1], replace(self, sign=None, log_odds=0.0), signed=bool(self.sign))
        sites = np.zeros((2, len(outcomes), 2))
        if start and isinstance(start.model, LabelModel):
            earlier = start.model.data.rows
            if np.array_equal(earlier, outcomes.rows[: len(earlier)]):
                sites[:, : len(earlier)] = start.model.sites

        def fit_at(logs: Array) -> LabelModel:
            nonlocal sites
            model = LabelModel(self, outcomes, logs, sites)
            sites = model.sites
            return model

        return fit_map(fit_at, prior, start.position if start else None, steps)


@cache
def _prior(dimension: int, form: LabelForm, signed: bool) -> Prior:
    """Over the labels' own kernel, their noise, the flake and, with a sign, its kernel and nugget."""
    noise = {"none": (HARD_NOISE, 0.0), "border": (0.1, 1.2), "anywhere": (1e-4, 2.0)}[form.chance]
    luck = Prior.log_normal(noise, (0.05, 0.55) if form.chance == "anywhere" else OFF)
    if not signed and form.family.kind is SparseKernel:
        return Prior.join(sparse_prior(dimension, 3.0, 1.0), luck)
    if not signed:
        return form.family.with_rotation(dimension, Prior.join(_border_prior(dimension, form.border), luck))
    if form.exact:
        offset = Prior.log_normal(*[(1.0, 0.0)] * dimension, OFF, (1.0, 0.0))
    else:
        scales = Prior.length_scales(dimension, _LENGTH_SCALE, 0.5, 1.1)
        offset = Prior.join(scales, Prior.log_normal((0.5, 1.0), (2.0, 0.0)))
    return Prior.join(offset, Prior.trend(dimension), luck, margin_prior(dimension, form.family))


def _border_prior(dimension: int, border: str) -> Prior:
    """Over the length scales, the variances of the stationary part and of the constant, and the trend."""
    scales, stationary, trend = {
        "flat": ((0.6, 0.3, 0.5), (1e-4, 2.5), ((0.3, 1e-4, 1e-6, 1e-7), 1.5, 3.0)),
        "curved": ((_LENGTH_SCALE, 0.3, 0.7), (0.03, 1.5), ((1.0, 0.1, 0.003, 0.0003), 1.0, 1.5)),
        "winding": ((_LENGTH_SCALE, 0.5, 1.1), (1.0, 0.0), ((0.1, 0.03, 0.003, 0.0003), 1.5, 1.5)),
        "islands": ((0.45 * _LENGTH_SCALE, 0.3, 0.4), (1.0, 0.0), ((), 0.0, 0.0)),
    }[border]
    variances = Prior.log_normal(stationary, (1.0, 0.0))
    return Prior.join(Prior.length_scales(dimension, *scales), variances, Prior.trend(dimension, *trend))


@cache
def margin_prior(dimension: int, family: Family) -> Prior:
    """Over a warning sign's kernel and nugget."""
    if family.kind is SparseKernel:
        return Prior.join(sparse_prior(dimension, 10.0, 10.0), Prior.log_normal((1e-7, 4.0)))
    prior = Prior.join(
        Prior.length_scales(dimension, 0.4, 0.6, 1.1),
        Prior.log_normal((4.0, 2.5), (10.0, 0.0)),
        Prior.trend(dimension, (0.3, 0.1, 0.01, 0.001), 2.5),
        Prior.log_normal((1e-5, 4.0)),
    )
    return family.with_rotation(dimension, prior)


@dataclass(frozen=True)
class MarginForm:
    """A sign as a plain output: the rival hypothesis, in which it has nothing to do with crashes."""

    family: Family
    sign: Sign

    def fit(self, outcomes: Outcomes, start: MapFit[MarginModel] | None, steps: int) -> MapFit[MarginModel]:
        prior = margin_prior(outcomes.rows.shape[1], self.family)
        return fit_map(partial(MarginModel, self, outcomes), prior, start.position if start else None, steps)


class MarginModel:
    """A sign's margins regressed alone, with no word from the labels."""

    def __init__(self, form: MarginForm, outcomes: Outcomes, logs: Array) -> None:
        family, sign, margins = form.family, form.sign, form.sign.margins(outcomes)
        self.form, self.data, self.seen = form, outcomes, np.isfinite(margins)
        self.nugget, self.counts = float(np.exp(logs[-1])), outcomes.successes[self.seen]
        self.term = Term(family.kernel(outcomes.rows.shape[1], logs[:-1]))
        self.posterior = Posterior(
            [self.term], outcomes.features[self.seen], margins[self.seen], self.counts / self.nugget
        )
        slopes = sign.warp.slope(outcomes.outputs[self.seen, sign.column]) / abs(sign.unit)
        self.log_evidence = self.posterior.log_evidence + float(np.log(slopes).sum())

    def gradient(self, sensitivity: Array | None = None, posterior: Posterior | None = None) -> Array:
        """Of the evidence of the margins, or of a `posterior` whose first sites they are."""
        posterior = posterior or self.posterior
        sensitivity = posterior.sensitivity if sensitivity is None else sensitivity
        by_noise = sensitivity.diagonal()[: len(self.counts)]
        return np.append(posterior.gradient(self.term, sensitivity), self.nugget * by_noise @ (1 / self.counts))


class LabelModel:
    """The latent's posterior by expectation propagation."""

    def __init__(self, form: LabelForm, outcomes: Outcomes, logs: Array, sites: Array) -> None:
        self.form, self.data = form, outcomes
        features, dimension = outcomes.features, outcomes.rows.shape[1]
        split = parameter_count(dimension) if form.sign else len(logs) - 2
        own_family = Family(form.family.shape) if form.sign else form.family
        self.kernel = kernel = own_family.kernel(dimension, logs[:split])
        self.noise, self.flake = np.exp(logs[split : split + 2]).tolist()
        alone = MarginForm(form.family, form.sign) if form.sign else None
        self.margin = MarginModel(alone, outcomes, logs[split + 2 :]) if alone else None
        if self.margin:
            shown = self.margin.posterior
            self._terms = [self.margin.term, Term(kernel, len(shown.features))]
            self._features = np.vstack([shown.features, features])
            self._covariance = prior_covariance(self._terms, self._features)
            cross, own = np.split(self._covariance[:, len(shown.features) :], [len(shown.features)])
            explained = shown.whiten(cross)
            mean, covariance = shown.weights @ cross, own - explained.T @ explained
        else:
            self._terms, self._features = [Term(kernel)], features
            mean = np.zeros(len(features))
            self._covariance = covariance = prior_covariance(self._terms, features)

        counts = np.column_stack([outcomes.successes, outcomes.crashes])
        points, crashed = np.nonzero(counts)
        # Where nothing is left to chance, a repeat says nothing new.
        repeats = np.ones(len(points)) if form.chance == "none" else counts[points, crashed]
        labels = Labels(points, np.where(crashed, -1.0, 1.0), repeats)
        self.found = propagate(mean, covariance, labels, self.noise, self.flake, sites[:, points, crashed], TOLERANCE)
        self.sites = np.zeros_like(sites)
        self.sites[:, points, crashed] = self.found.sites
        self.log_evidence = self.found.log_evidence + (self.margin.log_evidence if self.margin else 0.0)

    @cached_property
    def posterior(self) -> Posterior:
        means, precisions = self.found.means, self.found.precisions
        if self.margin:
            means = np.append(self.margin.posterior.means, means)
            precisions = np.append(self.margin.posterior.precisions, precisions)
        return Posterior(self._terms, self._features, means, precisions, self._covariance)

    def gradient(self, sensitivity: Array | None = None) -> Array:
        """Once the sites have settled, the evidence has the gradient of their Gaussian likelihood."""
        sensitivity = self.posterior.sensitivity if sensitivity is None else sensitivity
        by_margin = self.margin.gradient(sensitivity, self.posterior) if self.margin else np.empty(0)
        by_chance = [self.found.by_log_noise, self.found.by_log_flake]
        return np.concatenate([self.posterior.gradient(self._terms[-1], sensitivity), by_chance, by_margin])

    def wiggle_cost(self, finest_scale: float) -> float:
        """What is taken from the log posterior for length scales below this one."""
        return float(((finest_scale / self.kernel.length_scales) ** 4).sum())

    def at(self, rows: Array) -> Latent:
        return self.posterior.at(expand(rows))

    def success(self, rows: Array, min_success: float) -> Array:
        """Two rows: the probability that one run succeeds, and that at least this share of all seeds would."""
        threshold = self.threshold(min_success)
        mean, sd = self.posterior.against(expand(rows), np.array([[0.0], [threshold]]), self.noise)
        return np.array([self.p_runs(mean, sd), ndtr((mean - threshold) / sd)])

    def p_runs(self, mean: Array, sd: Array) -> Array:
        return (1 - self.flake) * ndtr(mean / np.sqrt(sd**2 + self.noise))

    def threshold(self, min_success: float) -> float:
        """The latent value above which at least this share of seeds succeeds."""
        if self.form.chance == "none":
            return 0.0
        return float(np.sqrt(self.noise) * ndtri(min(min_success / (1 - self.flake), 1 - 1e-12)))

    def shown_share(self, latent: Latent) -> Array:
        """The share of the latent's variance that the sign of one surviving run would explain."""
        if not self.margin:
            return np.zeros(len(latent.features))
        margin = self.posterior.at(latent.features, [self.margin.term])
        shared = self.margin.term.kernel.diagonal(latent.features) - (margin.explained * latent.explained).sum(axis=0)
        return np.minimum(shared**2 / (latent.sd**2 * (margin.sd**2 + self.margin.nugget)), 1.0)

    def held_out(self) -> Array:
        """The probability that a run at each point succeeds, with that point's labels and sign left out."""
        mean, variance = self.found.cavity_means.copy(), self.found.cavity_variances.copy()
        if self.margin:
            seen = self.margin.seen
            mean[seen], variance[seen] = self.posterior.held_out_with_partner(
                len(self.margin.counts) + np.flatnonzero(seen), np.arange(seen.sum()), mean[seen], variance[seen]
            )
        return self.p_runs(mean, np.sqrt(variance))

    @cached_property
    def held_out_log_score(self) -> float:
        runs = np.clip(self.held_out(), 1e-6, 1 - 1e-6)
        return float(self.data.successes @ np.log(runs) + self.data.crashes @ np.log1p(-runs))

    def crash_level(self) -> float:
        """The sign's value where the latent is zero, with the offset taken at the runs nearest the border."""
        assert self.margin and self.form.sign
        whole = self.at(self.data.rows)
        offsets = whole.mean - self.posterior.at(whole.features, [self.margin.term]).mean
        nearest = np.argsort(np.abs(whole.mean))[: max(3, len(offsets) // 4)]
        return self.form.sign.output(-float(np.median(offsets[nearest])))
