"""The crash border near the best design, as a few smooth facets. A run survives only inside all of them.

An optimum often sits in a corner where several causes of crashes meet, and one smooth classifier rounds that corner
off. Here each facet is a quadratic with Gaussian weights, seen only through signs: every facet is positive where a
run survived, and at least one is negative where it crashed. Expectation propagation shares each crash among them.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import log_ndtr

from shoalmap.acquisitions.optimise.knobs import T
from shoalmap.acquisitions.optimise.runs import Indices, Mask
from shoalmap.study.space import Array

FULL_QUADRATIC_UP_TO = 10
SHARPEST = 1e-7


@cache
def _pairs(dimension: int) -> tuple[Indices, Indices]:
    """The two inputs of each second-order term: the squares and then, in few dimensions, the products."""
    first, second = np.triu_indices(dimension if dimension <= FULL_QUADRATIC_UP_TO else 0, 1)
    return np.r_[np.arange(dimension), first], np.r_[np.arange(dimension), second]


def features(steps: Array) -> Array:
    first, second = _pairs(steps.shape[-1])
    return np.concatenate([np.ones((*steps.shape[:-1], 1)), steps, steps[..., first] * steps[..., second]], axis=-1)


@dataclass(frozen=True)
class Facets:
    """The weights of each facet, as a function of the step from the centre."""

    mean: Array
    covariance: Array
    roughness: Array
    dimension: int

    def __len__(self) -> int:
        return len(self.mean)

    def moments(self, steps: Array) -> tuple[Array, Array]:
        """Mean and deviation of each facet (rows) at each step (columns)."""
        basis = features(steps)
        variance = np.abs(((basis @ self.covariance) * basis).sum(axis=-1))
        return self.mean @ basis.T, np.sqrt(variance + SHARPEST**2 + self.roughness[:, None] * (steps**2).sum(axis=1) ** 3)

    def p_runs(self, steps: Array) -> Array:
        mean, deviation = self.moments(steps)
        return np.asarray(np.exp(log_ndtr(mean / deviation).sum(axis=0)))

    def margins(self, step: Array) -> tuple[Array, Array]:
        """The mean of each facet at one step, and its gradient."""
        constant, linear, quadratic = self._terms
        bend = quadratic @ step
        return constant + (linear + bend) @ step, linear + 2 * bend

    @cached_property
    def _terms(self) -> tuple[Array, Array, Array]:
        first, second = _pairs(self.dimension)
        upper = np.zeros((len(self), self.dimension, self.dimension))
        upper[:, first, second] = self.mean[:, 1 + self.dimension :]
        return self.mean[:, 0], self.mean[:, 1 : 1 + self.dimension], (upper + upper.transpose(0, 2, 1)) / 2

    def narrowed(self, amounts: Array) -> "Facets":
        return replace(self, mean=np.column_stack([self.mean[:, 0] - amounts, self.mean[:, 1:]]))

    def drawn(self, random: np.random.Generator, spread: float) -> "Facets":
        """Facets that may be the true ones: a draw from the posterior, widened by `spread`."""
        deviations = np.sqrt(np.abs(np.diagonal(self.covariance, axis1=1, axis2=2)))
        amounts, axes = np.linalg.eigh(self.covariance / deviations[:, None, :] / deviations[:, :, None])
        draw = axes @ (np.sqrt(np.abs(amounts)) * random.normal(size=amounts.shape))[:, :, None]
        return replace(self, mean=self.mean + spread * deviations * draw[:, :, 0])

    @classmethod
    def none(cls, dimension: int) -> "Facets":
        size = len(features(np.zeros(dimension)))
        return cls(np.empty((0, size)), np.empty((0, size, size)), np.empty(0), dimension)


@dataclass(frozen=True)
class Signs:
    basis: Array
    sixth: Array
    ran: Mask
    groups: Indices
    base: Array
    stray: float


@dataclass(frozen=True)
class Guess:
    prior: Array
    roughness: Array
    sites: Array


@dataclass(frozen=True)
class Fit:
    guess: Guess
    facets: Facets
    log_outside: Array
    evidence: float


def propagate(signs, guess, sweeps, blame=None):
    sign = np.where(signs.ran, 1.0, -1.0)
    crashed = ~signs.ran
    basis, sites = signs.basis, guess.sites
    noise = T.get('fl', 0) ** 2 + SHARPEST**2 + guess.roughness[:, None] * signs.sixth
    prior_matrix = np.eye(basis.shape[1]) / guess.prior[:, None, :]
    prior_pull = -T.get("convex", 0.5) * (signs.groups == 2) / np.sqrt(guess.prior)
    share = np.ones(sites.shape[1:])
    T["u"] = np.random.default_rng(len(sign)).gumbel(size=(len(share), crashed.sum()))
    for sweep in range(sweeps + 1):
        matrix = (basis.T * sites[0][:, None, :]) @ basis + prior_matrix
        covariance = np.linalg.inv(matrix)
        pull = sites[1] @ basis + prior_pull
        weights = (covariance @ pull[:, :, None])[:, :, 0]
        variance = np.abs(np.einsum("knp,np->kn", basis @ covariance, basis))
        rest = np.maximum(1 - sites[0] * variance, 1e-6)
        mean, variance = (weights @ basis.T - variance * sites[1]) / rest, variance / rest
        deviation = np.sqrt(variance + noise)
        margin = np.clip(sign * mean / deviation, -30, 30)
        log_agrees = log_ndtr(margin)
        if sweep == sweeps:
            break
        share[:, crashed] = _blame(log_agrees[:, crashed], signs.stray) if blame is None or sweep >= T.get("hard", 5) else blame
        hazard = np.exp(-(margin**2) / 2 - log_agrees) / np.sqrt(2 * np.pi)
        slope = share * sign * hazard / deviation
        bend = share * hazard * np.maximum(margin + hazard * (share if T.get("exact", 1) else 1), 0) / deviation**2
        updated = np.stack([bend, slope + bend * mean]) / np.maximum(1 - bend * variance, 1e-3)
        sites = sites + T.get("damp", 0.6) * (updated - sites)
    tau, nu = sites
    own = (np.log(rest) + rest * (-tau * mean**2 + 2 * nu * mean + nu**2 * variance)) / 2
    whole = -np.linalg.slogdet(matrix)[1].sum() - np.log(guess.prior).sum() + (pull * weights).sum() - (prior_pull**2 * guess.prior).sum()
    labels = log_agrees[:, signs.ran].sum() + np.log(1 + signs.stray - (1 - np.exp(log_agrees[:, crashed])).prod(axis=0)).sum()
    evidence = labels + whole / 2 - own.sum()
    if T.get("loo"):
        evidence = labels
    evidence += T.get("bonus", 2.0) * len(weights) - (np.log(guess.roughness / T.get("rem", 1.0) ** 2) ** 2).sum() / 32
    return Fit(Guess(guess.prior, guess.roughness, sites), Facets(weights, covariance, guess.roughness, int((signs.groups == 1).sum())), log_agrees[:, crashed], evidence)


class Border:
    def __init__(self, dimension: int) -> None:
        first, second = _pairs(dimension)
        self.dimension = dimension
        self.groups = np.r_[0, np.ones(dimension, int), np.where(first == second, 2, 3)]
        self.base = np.array([T.get("off", 0.1), 1, T.get("qd", 3.0) ** 2, T.get("qc", 2.0) ** 2])[self.groups] / np.where(
            self.groups > 0, dimension, 1
        )
        self.guess = Guess(np.empty((0, len(self.base))), np.empty(0), np.zeros((2, 0, 0)))
        self.facets = Facets.none(dimension)

    def learn(self, steps: Array, ran: Mask, near: Indices) -> None:
        near = near[: T.get("W", 30) * (min(self.dimension, 10) + 1)]
        if ran[near].all():
            return
        rng = np.random.default_rng(len(ran))
        sites = np.zeros((2, len(self.guess.prior), len(ran)))
        sites[:, :, : self.guess.sites.shape[2]] = self.guess.sites
        signs = Signs(features(steps[near]), (steps[near] ** 2).sum(axis=1) ** 3, ran[near], self.groups, self.base, T.get("stray", 1e-5))
        guess = replace(self.guess, sites=sites[:, :, near])
        if not len(guess.prior):
            guess = Guess(self.base[None], np.array([T.get("rem", 1.0) ** 2]), np.zeros((2, 1, len(near))))
        fit = propagate(signs, guess, T.get("sweeps", 4))
        if not ran[-1] or T.get("always"):
          for _ in range(T.get("tries", 1)):
            moves = T.get("moves", "ssrrdb")
            kind = moves[rng.integers(len(moves))]
            rival = self.rival(signs, fit, rng, kind)
            if rival is not None:
                T['log'] = '%s %.1f>%.1f' % (kind, fit.evidence, rival.evidence)
                T.setdefault("acc", {}).setdefault(kind, [0, 0])[0] += 1
                if rival.evidence > fit.evidence + T.get("hyst", 0):
                    fit = rival
                    T["acc"][kind][1] += 1
        self.facets = fit.facets
        sites = np.zeros((2, len(fit.facets), len(ran)))
        sites[:, :, near] = fit.guess.sites
        self.guess = Guess(self._adapted(fit), fit.guess.roughness, sites)

    def rival(self, signs, fit, rng, kind):
        guess, count = fit.guess, len(fit.facets)
        crashed = ~signs.ran
        owner = fit.log_outside.argmax(axis=0)
        sweeps = T.get("rs", 10)
        near = min(int(rng.exponential(len(owner) / 4)), len(owner) - 1)
        facet = owner[near]
        if kind in "rd" and count == 1:
            kind = "s"
        if kind in "sb" and count >= min(self.dimension + 2, 10):
            kind = "d"
        if kind == "h":
            roughness = guess.roughness.copy()
            roughness[facet] *= 10.0 ** rng.choice([-1, 1])
            return propagate(signs, replace(guess, roughness=roughness), 4)
        if kind == "d":
            gone = np.argmin(np.bincount(owner, minlength=count) * rng.exponential(size=count) )
            keep = np.arange(count) != gone
            return propagate(signs, Guess(guess.prior[keep], guess.roughness[keep], guess.sites[:, keep]), sweeps)
        order = np.r_[np.arange(count), facet]
        if kind == "r":
            other = (facet + 1 + rng.integers(count - 1)) % count
            owner = np.where(owner == other, facet, owner)
            order = order[order != other]
            owner = owner - (owner > other)
            parent = facet - (facet > other)
        else:
            parent = facet
        mine = owner == parent
        prior, sites = guess.prior[order], guess.sites[:, order]
        roughness = guess.roughness[order]
        if kind == "b":
            surprise = np.log(np.exp(fit.log_outside).sum(axis=0))
            side = np.arange(len(owner)) == np.argmin(surprise + rng.gumbel(size=len(owner)))
            sites[:, -1] = 0
            prior[-1] = self.base
        else:
            if mine.sum() < 2:
                return None
            linear = signs.basis[:, : self.dimension + 1]
            weight = guess.sites[0, facet] + (guess.sites[0, other] if kind == "r" else 0)
            whiten = np.linalg.cholesky((linear.T * weight) @ linear + np.eye(self.dimension + 1))
            white = np.linalg.solve(whiten, linear[crashed].T).T
            white /= np.linalg.norm(white, axis=1)[:, None]
            if T.get("cut", "pair") == "pair":
                a = rng.choice(np.flatnonzero(mine))
                b = np.argmin(np.where(mine, white @ white[a] + rng.normal(size=len(mine)) * 0.1, np.inf))
                score = white @ (white[a] - white[b])
            else:
                score = white @ rng.normal(size=self.dimension + 1)
            side = mine & (score > 0)
            if T.get("reset", 1):
                prior[[parent, -1]] = self.base
        owner = np.where(side, len(order) - 1, owner)
        blame = (np.arange(len(order))[:, None] == owner) * 1.0
        for at in (parent, -1):
            sites[:, at, crashed] *= blame[at]
            sites[:, at] *= T.get("loosen", 1.0)
        return propagate(signs, Guess(prior, roughness, sites), sweeps, blame)

    def _adapted(self, fit):
        if not T.get("adapt", 1):
            return fit.guess.prior
        power = fit.facets.mean**2 + np.diagonal(fit.facets.covariance, axis1=1, axis2=2)
        ratio = power / self.base / (1 + T.get("convex", 0.5) ** 2 * (self.groups == 2))
        target = np.ones_like(ratio)
        scale = ratio[:, self.groups == 1].mean(axis=1, keepdims=True)
        for group in (2, 3):
            if (among := self.groups == group).any():
                k = T.get("hyper", 0.3)
                target[:, among] = (ratio[:, among].sum(axis=1, keepdims=True) / scale + k) / (among.sum() + k)
        if nu := T.get("nu", 2):
            target[:, 1:] = (nu * target[:, 1:] + ratio[:, 1:] / scale) / (nu + 1)
        return np.clip(target, 1e-4, 100) * self.base


def _blame(log_outside: Array, stray: float) -> Array:
    """For each facet and crash, the probability that this facet alone caused it."""
    outside = np.exp(log_outside)
    if T.get("blame") == "hard":
        score = log_outside + T.get("temp", 1) * T["u"] + T.get("crp", 0) * np.log(outside.sum(axis=1, keepdims=True))
        return (score == score.max(axis=0)) * (outside.sum(axis=0) / (outside.sum(axis=0) + stray))
    if T.get("blame") == "norm":
        return outside / (outside.sum(axis=0) + stray)
    inside = np.maximum(1 - outside, 1e-12)
    together = inside.prod(axis=0)
    return np.asarray(outside * (together / inside) / (1 + stray - together))
