"""Choose a batch greedily: each point is the best on average over a few imagined histories of those before it."""

import math
import time
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from shoalmap.acquisitions.criteria.context import Criterion, CriterionContext, Link
from shoalmap.acquisitions.design import SAME_POINT, gaps
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.study.space.space import Array
from shoalmap.surrogates.conditions import View, join_views
from shoalmap.surrogates.fantasy import Fantasy
from shoalmap.surrogates.normal import Floats


@dataclass
class _Points:
    """Rows as each condition sees them now, with the correlations worked out so far."""

    rows: Array
    views: list[View]
    with_imagined: list[Array]
    with_nodes: dict[int, Floats] = field(default_factory=dict)


class Batch:
    """Proposes points one after another."""

    def __init__(self, goal: Goal, random: Generator) -> None:
        self._problem, self._settings, self._random = goal.problem, goal.settings.look_ahead, random
        self._conditions, self._measure = goal.models.feasibility.conditions, goal.nodes
        self._taken = goal.data.pooled.rows
        self._imagined: list[View] = []
        self._histories = [[Fantasy() for _ in self._conditions]]
        self._nodes = self._look(goal.nodes.nodes)

    def choose(self, criterion: Criterion, pending: Array, count: int, deadline: float = math.inf) -> Array:
        """Up to `count` new points. There are fewer only if the candidates run out, or the monotonic clock does."""
        self._taken = np.vstack([self._taken, pending])
        candidates = self._look(self._candidates(self._settings.candidates + 4 * count))
        for row in pending[-self._settings.most_fantasies :]:
            if time.monotonic() < deadline:
                self._imagine(row, candidates)
        fresh = np.ones(len(candidates.rows), bool)
        chosen: list[Array] = []
        while len(chosen) < count and fresh.any() and time.monotonic() < deadline:
            if chosen:
                self._imagine(chosen[-1], candidates)
            scores = self._score(criterion, candidates)
            chosen.append(self._refine(criterion, candidates.rows[fresh], scores[fresh]))
            self._taken = np.vstack([self._taken, chosen[-1]])
            fresh &= gaps(candidates.rows, self._taken[-1:]) > SAME_POINT
        return np.reshape(chosen, (-1, self._taken.shape[1]))

    def _candidates(self, count: int) -> Array:
        """Mostly doubtful points. Some are anywhere, and some pushed out toward the faces, where slopes show best."""
        nodes = self._random.permutation(self._measure.nodes)
        near, pushed = nodes[: 5 * count // 8], 0.5 + 1.5 * (nodes[-(count // 4) :] - 0.5)
        return self._usable(np.vstack([near, pushed, self._measure.uniform[: count // 8]]))

    def _refine(self, criterion: Criterion, rows: Array, scores: Array) -> Array:
        count = self._settings.refined
        for size in self._settings.refinements:
            parents = np.resize(np.argsort(-scores)[:4], count)
            steps = self._random.standard_normal((count, rows.shape[1])) * self._random.exponential(size, (count, 1))
            tried = self._usable(rows[parents] + steps)
            if len(tried):
                rows, scores = np.vstack([rows, tried]), np.append(scores, self._score(criterion, self._look(tried)))
        return rows[scores.argmax()]

    def _usable(self, rows: Array) -> Array:
        rows = self._problem.space.snap(rows)
        return rows[self._problem.space.allowed(rows) & (gaps(rows, self._taken) > SAME_POINT)]

    def _look(self, rows: Array) -> _Points:
        views = [condition.view(rows) for condition in self._conditions]
        if not self._imagined:
            return _Points(rows, views, [np.empty((0, len(rows))) for _ in views])
        triples = zip(self._conditions, self._imagined, views, strict=True)
        return _Points(rows, views, [condition.correlation(imagined, view) for condition, imagined, view in triples])

    def _imagine(self, row: Array, candidates: _Points) -> None:
        point, count = self._look(row[None]), self._settings.histories
        # One draw from each stratum, so that so few histories still span the outcomes.
        strata = self._random.random((count, len(point.views), 2)).argsort(axis=0)
        luck = (strata + self._random.uniform(0.05, 0.95, strata.shape)) / count
        histories = []
        for at in range(count):
            history, survived = list(self._histories[at % len(self._histories)]), True
            for which, view in enumerate(point.views):
                history[which], survived = history[which].after(
                    view.belief, point.with_imagined[which], survived, luck[at, which], self._problem.replicates
                )
            histories.append(history)
        self._histories = histories
        for which, (condition, view) in enumerate(zip(self._conditions, point.views, strict=True)):
            for points in (self._nodes, candidates):
                latest = condition.correlation(view, points.views[which])
                points.with_imagined[which] = np.vstack([points.with_imagined[which], latest])
        self._imagined = (
            list(map(join_views, self._imagined, point.views, strict=True)) if self._imagined else point.views
        )

    def _score(self, criterion: Criterion, points: _Points) -> Array:
        weights, error = self._measure.weights, self._measure.error
        links = ([self._link(points, *pair) for pair in enumerate(history)] for history in self._histories)
        return np.mean([criterion(CriterionContext(points.rows, one, weights, self._taken, error)) for one in links], 0)

    def _link(self, points: _Points, which: int, fantasy: Fantasy) -> Link:
        here, loadings, sd = fantasy.update(points.views[which].belief, points.with_imagined[which])
        there, node_loadings, node_sd = fantasy.update(
            self._nodes.views[which].belief, self._nodes.with_imagined[which]
        )

        def correlate() -> Floats:
            if which not in points.with_nodes:
                condition = self._conditions[which]
                points.with_nodes[which] = condition.correlation(points.views[which], self._nodes.views[which])
            correlation = points.with_nodes[which]
            if len(loadings):
                correlation = (correlation - loadings.T @ node_loadings) / np.outer(sd, node_sd)
            return correlation.astype(np.float32)

        return Link(here, there, correlate, self._problem.replicates)
