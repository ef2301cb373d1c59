"""Many designs, judged on the same scenarios. Arrays run over designs, then worst cases, then scenarios."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from shoalmap.acquisitions.design import allowed_sample
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.reliability.importance import Mixture, Sample, sampling_sd
from shoalmap.acquisitions.reliability.margins import FailureModes, Margins
from shoalmap.acquisitions.reliability.means import mean_over_seeds, plain_scores
from shoalmap.surrogates.arrays import Array, Indices, Mask, distinct

_ROWS_AT_ONCE = 2**16
_SUREST = 15.0  # The asinh of the most deviations that are told apart.


@dataclass(frozen=True)
class Judged:
    """Designs with their margins on one sample, whose weights add up to 1."""

    designs: Array
    sample: Sample
    margins: Margins
    flake: float

    @property
    def first_mode(self) -> Judged:
        return replace(self, margins=Margins(*(part[:1] for part in self.margins.parts)))

    def failing(self, doubt: Array | float = 0.0, shift: Array | float = 0.0) -> Array:
        """The failure probability of each design in each case."""
        return self.flake + (1 - self.flake) * self.margins.failing(doubt, shift) @ self.sample.weights

    def sureness(self, bound: float) -> Array:
        """By how many deviations the models must all be wrong for a case to pass `bound`. Negative if it is past it.

        Taking every error to be the same overstates the doubt a little, and needs no draws.
        """
        ends = np.full(self.margins.excess.shape[1:3], _SUREST)
        return np.sinh(_last_true(lambda at: self.failing(doubt=np.sinh(at)[..., None]) <= bound, -ends, ends, 12))

    def reserve(self, bound: float, doubt: float = 0.0) -> Array:
        """How much every excess may grow before a case passes `bound`. Unlike a probability, it never levels off."""
        excess, slack = self.margins.excess + doubt * self.margins.sd, 8 * self.margins.noise * (1 + self.margins.heavy)
        least, most = (-excess - slack).min(axis=(0, 3)), (slack - excess).max(axis=(0, 3))
        return _last_true(lambda at: self.failing(doubt, at[..., None]) <= bound, least, most, 22)


class Designs:
    """A design is a row of the unit cube whose inputs that are not chosen have their typical values."""

    def __init__(self, models: Models, modes: FailureModes) -> None:
        self.models, self.modes, self.space = models, modes, models.problem.space
        self.settings, problem = models.settings.reliability, models.problem
        self.bound = problem.max_failure or 1 - problem.min_success
        """The most that a feasible design may fail. With worst cases alone, only seeds are left to chance."""
        self.chosen, self._worst = np.zeros((2, self.space.dimension), bool)
        for name, where in self.space.columns.items():
            self.chosen[where], self._worst[where] = problem.inputs[name].chosen, problem.inputs[name].worst_case
        self._samples: dict[int, Sample] = {}

    def of(self, rows: Array) -> Array:
        """The nearest designs."""
        return self.space.snap(np.where(self.chosen, np.clip(rows, 0.0, 1.0), self.space.typical))

    def spread(self, count: int) -> Array:
        """Designs spread evenly over what the rules allow."""
        rows = np.tile(self.space.typical, (count, 1))
        rows[:, self.chosen] = qmc.Sobol(self.chosen.sum(), rng=self.models.random(20)).random(count)
        allowed = self.space.allowed(rows := self.of(rows))
        return (
            rows[allowed]
            if allowed.mean() > 0.4
            else self.of(allowed_sample(self.space, count, self.models.random(20)))
        )

    def in_cases(self, designs: Array) -> Array:
        return np.where(self._worst, self._cases, designs[:, None])

    def rows(self, designs: Array, scores: Array) -> Array:
        return self.space.drawn(self.in_cases(designs)[:, :, None], scores)

    def judge(self, designs: Array, sample: Sample) -> Judged:
        return Judged(designs, sample, self.modes.margins(self.rows(designs, sample.scores)), self.modes.flake)

    def sample(self, count: int, mixture: Mixture | None = None) -> Sample:
        """Scenarios, by default aimed at where designs on the border fail."""
        if not self.space.scattered:
            return Sample(np.empty((1, 0)), np.ones(1))
        if not mixture and count in self._samples:
            return self._samples[count]
        drawn = (mixture or self._mixture).sample(count, self.models.random(21, count))
        sample = Sample(drawn.scores, drawn.weights / drawn.weights.sum())
        return sample if mixture else self._samples.setdefault(count, sample)

    def chances(self, designs: Array) -> Array:
        """Each design's failure probability, the score of its being feasible, and the probability that a run crashes.

        Close calls get more scenarios.
        """
        found, open_ = np.zeros((3, len(designs))), np.arange(len(designs))
        for count in self.settings.stages:
            sample, close = self.sample(count), np.zeros(len(designs), bool)
            for part in self._parts(open_, len(sample)):
                judged = self.judge(designs[part], sample)
                failing, sureness = judged.failing().max(axis=1), judged.sureness(self.bound).min(axis=1)
                # By how many of its own deviations the sample would have to be wrong.
                terms = sample.weights * (judged.margins.failing() - judged.failing()[..., None])
                clear = np.abs(failing - self.bound) / (np.linalg.norm(terms, axis=-1).max(axis=1) + 1e-300)
                found[:2, part] = failing, sureness / np.hypot(1, sureness / np.clip(clear, 1e-9, 1e9))
                if self.modes.crashes:
                    found[2, part] = judged.first_mode.failing().max(axis=1)
                # More scenarios are no use where the models' doubt is the far larger one.
                close[part] = clear < np.minimum(1.25, 3 * np.abs(sureness))
            open_ = np.flatnonzero(close)
        return found

    def outline(self, designs: Array) -> Array:
        """For drawing: each design's failure probability, and its reserve, which crosses 0 smoothly at the border."""
        sample = self.sample(self.settings.stages[0])
        pieces = (self.judge(designs[part], sample) for part in self._parts(np.arange(len(designs)), len(sample)))
        return np.hstack([[one.failing().max(axis=1), one.reserve(self.bound).min(axis=1)] for one in pieces])

    def means(self, name: str, designs: Array, count: int) -> Array:
        """An output's mean over `count` scenarios in each case, the models' mean deviation, and that of the sample."""
        scores, pieces = plain_scores(self.models, count), []
        for part in self._parts(np.arange(len(designs)), len(scores)):
            rows = self.rows(designs[part], scores)
            found = mean_over_seeds(self.models, name, rows.reshape(-1, self.space.dimension))
            terms = found.reshape(2, *rows.shape[:-1]) / len(scores)
            pieces.append([*terms.sum(axis=-1), sampling_sd(terms[0])])
        return np.concatenate(pieces, axis=1)

    def worse(self, name: str) -> float:
        """1 if high values of an output are the worse ones, or -1 if low ones are."""
        limit = self.models.problem.limits.get(name)
        return self.models.problem.objectives.get(name, -1.0 if limit and limit.max is None else 1.0)

    def _parts(self, indices: Indices, scenarios: int) -> Iterator[Indices]:
        size = max(_ROWS_AT_ONCE // (scenarios * len(self._cases)), 1)
        return (indices[start : start + size] for start in range(0, max(len(indices), 1), size))

    @cached_property
    def _cases(self) -> Array:
        """Values of the worst_case inputs: their corners, and points spread between. Fewer if each needs a sample."""
        if not (dimension := int(self._worst.sum())):
            return self.space.typical[None]
        count = self.settings.cases // (8 if self.space.scattered else 1) // (2 if dimension == 1 else 1)
        inside = qmc.Sobol(dimension, scramble=False).random(count)
        ends = np.array(list(product((0.0, 1.0), repeat=dimension))) if 2**dimension <= count else inside.round()
        # The worst is often on a face, so some points are moved on to one.
        values = np.vstack([ends, np.clip(0.5 + (1.25 if dimension > 1 else 1) * (inside - 0.5), 0.0, 1.0)])
        rows = np.tile(self.space.typical, (len(values), 1))
        rows[:, self._worst] = values
        return distinct(self.space.snap(rows))[0]

    @cached_property
    def _mixture(self) -> Mixture:
        """Aimed at each of some designs' worst scenarios, as many of them as weigh about `bound`."""
        random, dimension = self.models.random(22), len(self.space.scattered)
        mixture = Mixture(np.empty((0, dimension)), np.empty(0), plain=0.3)
        designs = self.spread(32)
        rounds = 1 if ndtri(self.bound) > -2.5 else 3
        for _ in range(rounds):
            judged = self.judge(designs, self.sample(128 if len(designs) > 8 else 512, mixture))
            reserve = judged.reserve(self.bound).min(axis=1)
            near = np.argsort(np.abs(reserve))[:8]
            excess = judged.margins.at(near).excess.max(axis=(0, 2)) + reserve[near, None]
            failing = ndtr(excess / (0.1 * excess.std(axis=1, keepdims=True) + 1e-300)) * judged.sample.weights
            mass = (failing / (failing.sum(axis=1, keepdims=True) + 1e-300)).sum(axis=0)
            mixture, designs = mixture.moved(judged.sample.scores, mass, random), designs[near]
        return mixture


def _last_true(holds: Callable[[Array], Mask], low: Array, high: Array, steps: int) -> Array:
    """By bisection, where a test stops holding between `low` and `high`."""
    for _ in range(steps):
        middle = (low + high) / 2
        below = holds(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
