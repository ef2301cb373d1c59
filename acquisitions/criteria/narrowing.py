"""The criterion under uncertain inputs: how much a run would narrow the doubt about some targets."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtr

from shoalmap.acquisitions.reliability.targets import Targets
from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.conditions import Belief, Condition, View


@dataclass(frozen=True)
class _Pending:
    """The pending runs, as one condition sees them."""

    view: View
    factor: Array
    with_targets: Array


class Narrowing:
    """The sum over targets of stake times the fall in deviation, were targets and runs jointly Gaussian.

    A deviation does not depend on what a run shows, so pending runs need no imagined outcomes.
    """

    def __init__(self, targets: Targets, crashes: Condition | None, replicates: int) -> None:
        self._targets, self._crashes, self._replicates = targets, crashes, replicates
        self._nodes = {condition: self._view(condition, targets.nodes) for condition in targets.loadings}
        self._first = self._variance = 1e-300 + np.sum(
            [
                np.abs(((loadings @ one.correlation(self._nodes[one], self._nodes[one])) * loadings).sum(axis=1))
                for one, loadings in targets.loadings.items()
            ],
            axis=0,
        )
        self._pending: dict[Condition, _Pending] = {}

    def set_pending(self, rows: Array) -> None:
        self._pending, self._variance = {}, self._first
        for condition, (view, _, noise) in self._look(rows).items() if len(rows) else ():
            sizes, axes = np.linalg.eigh(condition.correlation(view, view))
            # Rounding can leave a sure model's correlations a little short of positive definite.
            factor = cholesky((axes * np.maximum(sizes, 1e-6)) @ axes.T + np.diag(noise), lower=True)
            with_targets = solve_triangular(factor, self._with_targets(condition, view), lower=True)
            self._pending[condition] = _Pending(view, factor, with_targets)
            self._variance = np.maximum(self._variance - np.square(with_targets).sum(axis=0), 1e-6 * self._first)

    def __call__(self, rows: Array) -> Array:
        explained = np.zeros((len(rows), len(self._variance)))
        for condition, (view, shown, _) in self._look(rows).items():
            covariance, left = self._with_targets(condition, view), np.ones(len(rows))
            if pending := self._pending.get(condition):
                known = solve_triangular(pending.factor, condition.correlation(pending.view, view), lower=True)
                covariance -= known.T @ pending.with_targets
                left = np.maximum(1 - np.square(known).sum(axis=0), 0.0)
            for chance, noise in shown:
                explained += covariance**2 * (chance / (left + noise + 1e-4))[:, None]
        narrower = np.sqrt(self._variance) - np.sqrt(np.maximum(self._variance - explained, 0.0))
        return narrower @ (self._targets.stakes / np.sqrt(self._first))

    def _view(self, condition: Condition, rows: Array) -> View:
        """Without an output's disagreement between hypotheses, which draws run after run to one spot on a border."""
        view = condition.view(rows)
        if condition is self._crashes:
            return view
        return replace(view, disagreement=np.zeros_like(view.disagreement), scale=np.ones(len(rows)))

    def _with_targets(self, condition: Condition, view: View) -> Array:
        return condition.correlation(view, self._nodes[condition]) @ self._targets.loadings[condition].T

    def _look(self, rows: Array) -> dict[Condition, tuple[View, list[tuple[Array, Array]], Array]]:
        """For each condition: its view, the chance and the noise of what a run may show, and one noise for it all."""
        views = {one: self._view(one, rows) for one in dict.fromkeys([*self._nodes, self._crashes]) if one}
        survives = np.ones(len(rows))
        if self._crashes and (label := views[self._crashes].belief.label):
            survives = (1 - label.flake) * ndtr(-label.threshold / np.sqrt(1 + label.noise))
        looks = {}
        for condition in self._nodes:
            shown = self._shown(views[condition].belief, survives)
            share = np.sum([chance / (1 + noise) for chance, noise in shown], axis=0)
            looks[condition] = views[condition], shown, 1 / np.clip(share, 1e-9, 1.0) - 1
        return looks

    def _shown(self, belief: Belief, survives: Array) -> list[tuple[Array, Array]]:
        """Only a run that survives shows a value. A label counts as a value whose noise makes it tell as much."""
        shown = [] if belief.value_noise is None else [(survives, belief.value_noise)]
        if label := belief.label:
            total = 1 + label.noise / self._replicates
            z = np.clip(label.threshold / np.sqrt(total), -6, 6)
            share = np.exp(-z * z) / (2 * np.pi * ndtr(z) * ndtr(-z) * total)
            told = 0.0 if belief.value_noise is None else survives / (1 + belief.value_noise)
            shown.append((np.ones(len(z)) - told, 1 / share - 1))
        return shown
