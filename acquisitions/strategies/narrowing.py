"""Runs under uncertain inputs: each picks the design and the scenario that most narrow the goal's answer."""

from typing import TYPE_CHECKING

import numpy as np

from shoalmap.acquisitions import design
from shoalmap.acquisitions.goals.uncertain import UncertainGoal
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.acquisitions.criteria.narrowing import Narrowing


class NarrowAnswer(Strategy):
    def first_design(self, request: Request) -> Array:
        """A Latin hypercube that is drawn in about the medians, so that with many inputs it is not all in the tails."""
        space, count = self.problem.space, min(request.count, self.initial - len(request.taken))
        if count <= 0:
            return request.pending[:0]
        radius = np.clip(self.settings.reliability.first_radius / np.sqrt(max(len(space.scattered), 1)), 1.7, 3.5)
        cube = design.latin_hypercube(self.initial, space.dimension, np.random.default_rng(self.problem.seed))
        low, high = (
            space.drawn(np.full(space.dimension, end), np.full(len(space.scattered), (2 * end - 1) * radius))
            for end in (0.0, 1.0)
        )
        drawn = [space.columns[name].start for name in space.scattered if not space.inputs[name].chosen]
        cube[:, drawn] = (low + cube * (high - low))[:, drawn]
        rows = space.snap(cube)
        return design.farthest(rows[space.allowed(rows)], request.taken, count)

    def propose(self, request: Request) -> Array:
        # Imported here because the first design should not wait for scikit-learn.
        from shoalmap.acquisitions.criteria.narrowing import Narrowing

        goal, first = request.goal, len(request.pending)
        assert isinstance(goal, UncertainGoal)
        criteria: dict[bool, Narrowing] = {}
        while request.count:
            if not len(row := goal.audit(request.taken)):
                confirming = goal.confirms(len(request.taken))
                targets = goal.targets(confirming)
                if confirming not in criteria:
                    crashes = goal.modes.conditions[0] if goal.modes.crashes else None
                    criteria[confirming] = Narrowing(targets, crashes, self.problem.replicates)
                criteria[confirming].set_pending(request.pending[-self.settings.look_ahead.most_fantasies :])
                row = self._best(criteria[confirming], targets.nodes, confirming, request)
            if not len(row):
                break
            request = request.after(row)
        return request.pending[first:]

    def _best(self, criterion: "Narrowing", nodes: Array, confirming: bool, request: Request) -> Array:
        """The best of some nodes and of random steps from them. Runs go no further into the tails than nodes do."""
        space, random, settings = self.problem.space, request.random, self.settings.look_ahead
        inner = np.zeros(space.dimension)
        for name, where in space.columns.items():
            inner[where] = 0.15 * bool(space.inputs[name].distribution)
        low, high = np.minimum(nodes.min(axis=0), inner), np.maximum(nodes.max(axis=0), 1 - inner)
        if confirming:
            low, high = nodes.min(axis=0), nodes.max(axis=0)
        rows, scores = nodes[:0], np.empty(0)
        tried = random.permutation(nodes)[: settings.candidates]
        for size in (*settings.refinements, 0.0):
            tried = space.snap(np.clip(tried, low, high))
            tried = tried[space.allowed(tried) & (design.gaps(tried, request.taken) > design.SAME_POINT)]
            if len(tried):
                rows, scores = np.vstack([rows, tried]), np.append(scores, criterion(tried))
            parents = rows[np.argsort(-scores)[:4]] if len(rows) else nodes
            steps = random.standard_normal((settings.refined, space.dimension))
            tried = np.resize(parents, steps.shape) + steps * random.exponential(size, (len(steps), 1))
        return rows[np.argsort(-scores)[:1]]
