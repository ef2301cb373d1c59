"""Learns the facets of the crash border, one run at a time.

How many facets there are, and which caused which crash, is not known. After each run the present hypothesis
meets a rival, made by one small change, and the one that better predicts runs left out stays.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.local.facet_ep import FacetEP, FacetFit
from shoalmap.surrogates.local.facets import Facets, pairs, relevance_of
from shoalmap.surrogates.local.neighbourhood import Neighbourhood
from shoalmap.surrogates.local.warning_signs import convincing_signs, sign_priors
from shoalmap.surrogates.settings import BorderSettings

NO_SIGN = -1


@dataclass(frozen=True)
class BorderHypothesis:
    """For each facet: the prior variance of its weights, the warning sign that it follows, and its sites."""

    variance: Array
    sign: Indices
    sites: Array

    def take(self, chosen: Indices) -> BorderHypothesis:
        return BorderHypothesis(self.variance[chosen], self.sign[chosen], self.sites[:, chosen])


Rival = tuple[BorderHypothesis, Indices | None]
"""A hypothesis, and the facet that it assigns each crash to to begin with."""


class Border:
    def __init__(self, dimension: int, seed: int, trust_sign: bool, settings: BorderSettings) -> None:
        self.dimension, self.seed, self.trust_sign, self.settings = dimension, seed, trust_sign, settings
        first, second = pairs(dimension)
        self.kinds = np.r_[0, np.ones(dimension, int), np.where(first == second, 2, 3)]
        """Of each weight: the constant, a slope, a square or a product."""
        self.ordinary = np.array([1e-3, 1 / dimension, 1.5 / dimension, 0.5 / dimension])[self.kinds]
        """The prior variances of a new facet: unit slope, gently curved, near the centre."""
        self.facets = Facets.none(dimension)
        self.fitted, self.score = np.empty(0, np.intp), 0.0
        """The runs that the facets rest on, and the log probability of each one's outcome given the others, summed."""
        self._stray = self.settings.stray
        self._hypothesis = BorderHypothesis(self.ordinary[None], np.array([NO_SIGN]), np.zeros((2, 1, 0)))

    @property
    def follows_signs(self) -> bool:
        return bool((self._hypothesis.sign != NO_SIGN).any())

    def learn(self, view: Neighbourhood, attempt: int = 0) -> None:
        """Take in the runs so far, starting from what the last call found. Each `attempt` tries another rival."""
        near = view.near[: self.settings.runs_per_input * (min(self.dimension, 10) + 1)]
        if view.runs.ran[near].all():
            self.facets = Facets.none(self.dimension)
            return
        random = np.random.default_rng([self.seed, len(view.runs), attempt])
        labels, hints = FacetEP(view.steps[near], view.runs.ran[near], self._stray), sign_priors(view, self.ordinary)
        sites = np.pad(self._hypothesis.sites, [(0, 0), (0, 0), (0, len(view.runs) - self._hypothesis.sites.shape[2])])
        hypothesis = replace(self._hypothesis, sites=sites[:, :, near])
        chosen, explained = convincing_signs(hints, labels, self.trust_sign)
        hypothesis = replace(hypothesis, sign=np.where(np.isin(hypothesis.sign, chosen), hypothesis.sign, NO_SIGN))
        fit = labels.fit(self._prior(hypothesis, hints), hypothesis.sites, self.settings.sweeps, random)
        hypothesis = replace(hypothesis, sites=fit.sites)
        if set(chosen) - set(hypothesis.sign):
            (rival, owners), favour = self._following(hypothesis, fit, chosen, explained), self.settings.sign_log_odds
        else:
            (rival, owners), favour = self._rival(hypothesis, fit, labels, random), self.settings.change_log_odds
        found = labels.fit(self._prior(rival, hints), rival.sites, self.settings.rival_sweeps, random, owners)
        if found.score + favour + self.settings.facet_log_odds * (len(found.facets) - len(fit.facets)) > fit.score:
            hypothesis, fit = rival, found
        self.facets, self.fitted, self.score = fit.facets, near, fit.score
        strays = (self._stray / (self._stray + np.exp(fit.log_outside).sum(axis=0))).sum()
        self._stray = float((strays + 20 * self.settings.stray) / (len(near) + 20))
        sites = np.zeros((2, len(fit.facets), len(view.runs)))
        sites[:, :, near] = fit.sites
        self._hypothesis = BorderHypothesis(self._adapted(fit.facets), hypothesis.sign, sites)

    def _prior(self, hypothesis: BorderHypothesis, hints: Array) -> Array:
        prior = np.stack(
            [-self.settings.convexity * (self.kinds == 2) * np.sqrt(hypothesis.variance), hypothesis.variance]
        )
        follows = hypothesis.sign != NO_SIGN
        prior[:, follows] = hints[:, hypothesis.sign[follows]]
        return prior

    def _adapted(self, facets: Facets) -> Array:
        """Prior variances moved toward what the weights have turned out to be.

        So a facet that is flat, or that depends far more on some inputs than on others, is learned from few runs.
        """
        power = facets.mean**2 + np.diagonal(facets.covariance, axis1=1, axis2=2)
        ratio = power / self.ordinary / (1 + self.settings.convexity**2 * (self.kinds == 2))
        ratio /= ratio[:, self.kinds == 1].mean(axis=1, keepdims=True)
        relevance, (first, second) = relevance_of((ratio * self.ordinary)[:, self.kinds == 1]), pairs(self.dimension)
        typical = np.ones_like(ratio)
        typical[:, self.kinds > 1] = relevance[:, first] * relevance[:, second]
        for among in (self.kinds == 2, self.kinds == 3):
            typical[:, among] *= ((ratio / typical)[:, among].sum(axis=1, keepdims=True) + 0.3) / (among.sum() + 0.3)
        ratio = np.where(self.kinds == 1, ratio**self.settings.slope_memory, (2 * typical + ratio) / 3)
        return np.asarray(np.clip(np.where(self.kinds == 0, 1.0, ratio), 1e-6, 100) * self.ordinary)

    def _rival(self, hypothesis: BorderHypothesis, fit: FacetFit, labels: FacetEP, random: Generator) -> Rival:
        """One change, to a facet that caused a crash near the centre."""
        count, owners = len(fit.facets), fit.owners
        facet = owners[min(int(random.exponential(len(owners) / 4)), len(owners) - 1)]
        moves = ["split", "found"] * (count < min(self.dimension + 3, self.settings.most_facets))
        moves += ["drop", "resplit", "release", "release"] * (count > 1)
        match moves[random.integers(len(moves))]:
            case "drop":
                gone = np.argmin(np.bincount(owners, minlength=count) * random.exponential(size=count))
                return hypothesis.take(np.delete(np.arange(count), gone)), None
            case "release":
                # The facet keeps only the crashes that no other could well have caused.
                claims = fit.log_outside.copy()
                claims[facet] = np.where(owners == facet, np.log(0.02), -np.inf)
                return replace(
                    hypothesis, sites=hypothesis.sites * (np.arange(count) != facet)[:, None]
                ), claims.argmax(0)
            case "found":
                surprise = random.gumbel(size=len(owners)) - np.log(np.exp(fit.log_outside).sum(axis=0))
                return self._renewed(hypothesis, [count]), np.where(surprise == surprise.max(), count, owners)
            case "split":
                other = count
            case _:
                other = (facet + 1 + random.integers(count - 1)) % count
        shared = (owners == facet) | (owners == other)
        sides = np.where(self._sides(labels, hypothesis.sites[0, facet], shared, random), other, facet)
        return self._renewed(hypothesis, [facet, other]), np.where(shared, sides, owners)

    def _following(self, hypothesis: BorderHypothesis, fit: FacetFit, chosen: list[int], explained: Indices) -> Rival:
        """A facet for each chosen warning sign, and the old facets for the crashes that those leave unexplained."""
        owners = explained.copy()
        kept, places = np.unique(fit.owners[explained < 0], return_inverse=True)
        owners[explained < 0] = len(chosen) + places
        rival = self._renewed(hypothesis.take(np.r_[np.zeros(len(chosen), int), kept]), list(range(len(chosen))))
        rival.sign[: len(chosen)] = chosen
        return rival, owners

    def _renewed(self, hypothesis: BorderHypothesis, facets: list[int]) -> BorderHypothesis:
        """A copy in which these facets start again from the prior. One past the last is a new facet."""
        count = len(hypothesis.sign)
        renewed = hypothesis.take(np.arange(max(count, max(facets) + 1)) % count)
        renewed.variance[facets], renewed.sign[facets], renewed.sites[:, facets] = self.ordinary, NO_SIGN, 0
        return renewed

    def _sides(self, labels: FacetEP, precisions: Array, shared: Array, random: Generator) -> Array:
        """Parts the crashes between one of the `shared` and its opposite, where the facet's runs form a round cloud."""
        linear = labels.basis[:, : self.dimension + 1]
        eye = np.eye(self.dimension + 1)
        factor = np.linalg.cholesky((linear.T * precisions) @ linear * (1 + 1e-9 * eye) + eye)
        directions = np.linalg.solve(factor, linear[~labels.ran].T).T
        directions /= np.linalg.norm(directions, axis=1)[:, None]
        one = directions[random.choice(np.flatnonzero(shared))]
        opposite = np.where(shared, directions @ one + 0.1 * random.normal(size=len(shared)), np.inf).argmin()
        return np.asarray(directions @ (one - directions[opposite]) > 0)
