"""A cautious and an optimistic estimate of the best design. Runs are chosen to close the gap between their costs."""

from functools import cached_property

import numpy as np

from shoalmap.acquisitions.reliability.designs import Designs
from shoalmap.acquisitions.reliability.importance import Sample
from shoalmap.acquisitions.reliability.means import plain_scores
from shoalmap.acquisitions.reliability.search import Found, Search
from shoalmap.acquisitions.reliability.targets import Targets
from shoalmap.surrogates.arrays import Array, distinct
from shoalmap.surrogates.conditions import Within

DOUBT = 2.0
"""Deviations to each side, for a 95% interval."""
_APART = 0.25  # Local searches start at least this far from each other.


class OptimumBounds:
    def __init__(self, designs: Designs) -> None:
        self._designs, self._models = designs, designs.models
        sample, space = designs.sample(designs.settings.steering), designs.space
        self._searches = {doubt: Search(designs, sample, designs.bound, doubt) for doubt in (-DOUBT, DOUBT)}
        latest = designs.of(self._models.data.pooled.rows[-32:])
        self._pool = distinct(
            np.vstack([designs.spread(designs.settings.designs // 2), latest[space.allowed(latest)]])
        )[0]
        # The pool only suggests where to start, so half the scenarios will do.
        coarse = designs.sample(designs.settings.steering // 2)
        self._sureness = designs.judge(self._pool, coarse).sureness(designs.bound).min(axis=1)
        self._costs, self._sds = Search(designs, coarse, designs.bound, 0.0).costs(self._pool)
        self._scale = float(self._costs.std() or np.abs(self._costs).max() or 1.0)

    @cached_property
    def optimistic(self) -> list[Found]:
        """The best designs that may be feasible, each in its own part of the space, the best first."""
        return self._search(-DOUBT, self._starts(-DOUBT))

    @cached_property
    def cautious(self) -> Found | None:
        """The best design that is sure to be feasible, by its pessimistic cost."""
        starts = self._starts(DOUBT)[:1]
        starts += [rival.design for rival in self.optimistic[:1]]
        return next(iter(self._search(DOUBT, starts)), None)

    @property
    def gap(self) -> float:
        """Between the two costs, as a share."""
        if not self.cautious:
            return np.inf
        return self._share(self.cautious.cost - min(found.cost for found in (self.cautious, *self.optimistic)))

    def worse_by(self, design: Array, other: Array) -> float:
        """The share by which one design costs more than another."""
        costs = self._searches[DOUBT].costs(np.array([design, other]))[0]
        return self._share(float(costs[0] - costs[1]))

    def refined(self, design: Array, sample: Sample, bound: float) -> Found | None:
        return Search(self._designs, sample, bound, DOUBT).from_design(design, self._scale)

    def stakes(self) -> list[tuple[Array, float, float]]:
        """Designs, the cautious one first, each with the cost at stake in its feasibility and in its objective."""
        least = 1e-9 * self._scale
        if not self.cautious:
            likeliest = [(row, self._scale, least) for row in self._pool[np.argsort(-self._sureness)[:3]]]
            return likeliest + [(rival.design, self._scale, least) for rival in self.optimistic[:1]]
        mean = self.cautious.cost - DOUBT * self.cautious.sd
        rivals = [
            (rival.design, max(mean - rival.cost - DOUBT * rival.sd, 0.0) + least, DOUBT * rival.sd + least)
            for rival in self.optimistic
            if rival.cost < mean
        ]
        return [
            (
                self.cautious.design,
                max([least, *(stake / 2 for _, stake, _ in rivals)]),
                DOUBT * self.cautious.sd + least,
            ),
            *rivals,
        ]

    def cost_targets(self, design: Array, stake: float) -> Targets:
        """The design's mean cost, in the cases that may be its worst."""
        designs, ((name, factor),) = self._designs, self._models.problem.objectives.items()
        mean, sd, _ = designs.means(name, design[None], 32)
        worst = np.argsort(-(factor * mean + DOUBT * sd)[0])[:2]
        rows = designs.rows(design[None], plain_scores(self._models, 32))[0, worst].reshape(-1, len(design))
        sds = self._models.regressor(name).predict(rows, return_std=True)[1]
        return Targets(rows, {self._objective: (sds / (sds.sum() + 1e-300))[None]}, np.array([stake]))

    @cached_property
    def _objective(self) -> Within:
        """The objective as a limit at the best cost, which gives it the same joint posterior as any other."""
        ((name, factor),) = self._models.problem.objectives.items()
        level = factor * (self.cautious.cost if self.cautious else float(np.median(self._costs)))
        return Within(self._models.regressor(name), -np.inf, level, self._models.problem.replicates)

    def _share(self, cost: float) -> float:
        """Of the cautious cost, or of a tenth of all costs' spread if that is more."""
        return cost / max(abs(self.cautious.cost) if self.cautious else 0.0, 0.1 * self._scale)

    def _starts(self, doubt: float) -> list[Array]:
        """The best of the pool, and the best that is far from it. Where none is feasible, the nearest to being so."""
        order = np.lexsort([self._costs + doubt * self._sds, np.maximum(doubt - self._sureness, 0.0)])
        rows = self._pool[order]
        far = np.flatnonzero(np.linalg.norm(rows - rows[0], axis=1) > _APART)
        return [rows[0], *rows[far[:1]]]

    def _search(self, doubt: float, starts: list[Array]) -> list[Found]:
        found = (self._searches[doubt].from_design(start, self._scale) for start in starts)
        return sorted(filter(None, found), key=lambda one: one.cost)
