"""What the surrogates share: one search over kernels, and an average of the hypotheses that it leaves standing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from shoalmap.surrogates.arrays import Array, chunks
from shoalmap.surrogates.kernels import SHAPES, SQUARED_EXPONENTIAL
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.kernels.rotated import RotatedKernel
from shoalmap.surrogates.kernels.sparse import SparseKernel
from shoalmap.surrogates.search import MapFit, Model
from shoalmap.surrogates.settings import SurrogateSettings

CONTENDING = 8.0
"""Log odds that a few more runs could make up."""


class Surrogate[ModelT: Model](BaseEstimator, ABC):
    """A weighted set of Gaussian processes. `conditions` gives its joint posterior, and `fantasy` conditions that."""

    kernels: Sequence[str] | None
    structures: bool
    models_: list[ModelT]
    weights_: Array

    @abstractmethod
    def fit(self, X: Any, y: Any) -> Self:
        """Search afresh."""

    @abstractmethod
    def updated(self, X: Any, y: Any) -> Self:
        """A new estimator for somewhat more data, which starts from this one's search. Far quicker than `fit`."""

    @property
    def leading(self) -> ModelT:
        """The weightiest hypothesis. Unlike the average, it is Gaussian."""
        return self.models_[0]

    def _average(self, rows: Array, answer: Callable[[ModelT, Array], Array]) -> Array:
        """The weighted mean of a probability, or of several, with the rows along the last axis."""
        pieces = [np.tensordot(self.weights_, [answer(one, part) for one in self.models_], 1) for part in chunks(rows)]
        return np.clip(np.concatenate(pieces, axis=-1), 0.0, 1.0)

    def _rows(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float, ensure_min_samples=0)

    def _with_arguments[SettingsT: SurrogateSettings](self, settings: SettingsT) -> SettingsT:
        kernels = settings.kernels if self.kernels is None else tuple(self.kernels)
        if not kernels or not set(kernels) <= set(SHAPES):
            raise ValueError(f"kernels: found {self.kernels or kernels!r}. List one or more of: {', '.join(SHAPES)}.")
        settings = replace(settings, kernels=kernels)
        return settings if self.structures else replace(settings, rotated_inputs=0, sparse_inputs=0)


@dataclass
class KernelSearch:
    """Fits of one data set, to which those with other kernels are added. Each model has its `form` and its `data`."""

    settings: SurrogateSettings
    score: Callable[[MapFit[Any]], float]
    """The log odds before the Occam cost, which is much the same for all plain kernels."""
    fits: list[MapFit[Any]]

    @property
    def best(self) -> MapFit[Any]:
        return max(self.fits, key=self.score)

    def shortlist(self) -> list[MapFit[Any]]:
        """The fits that still contend once their Occam cost is paid, the best first. Hopeless ones are not costed."""
        scores: list[float] = []
        ranked = sorted(self.fits, key=self.score, reverse=True)
        for fit in ranked:
            if self.score(fit) > max(scores, default=-np.inf) - CONTENDING or not scores:
                scores.append(self.score(fit) - fit.occam_cost)
        return [ranked[at] for at in contenders(scores, len(scores))]

    def try_shapes(self, like: MapFit[Any], steps: int) -> None:
        for shape in self.settings.kernels[1:]:
            self._try(Family(shape), like, like, steps)

    def try_rotated(self, rows: Array, steps: int) -> None:
        """The best kernel along learned axes, if the `rows` could bear it out."""
        best = self.best
        if rows.shape[1] > 1 and _enough(rows, self.settings.rotated_inputs):
            self._try(Family(best.model.form.family.shape, RotatedKernel), best, best, steps)

    def try_sparse(self, like: MapFit[Any], rows: Array, steps: int) -> None:
        if _enough(rows, self.settings.sparse_inputs):
            self._try(Family(SQUARED_EXPONENTIAL, SparseKernel), like, None, steps)

    def _try(self, family: Family, like: MapFit[Any], start: MapFit[Any] | None, steps: int) -> None:
        self.fits.append(replace(like.model.form, family=family).fit(like.model.data, start, steps))


def _enough(rows: Array, most_inputs: int) -> bool:
    count, dimension = rows.shape
    return dimension <= most_inputs and count > 3 * dimension + 4


def weigh(scores: Sequence[float], most: int) -> tuple[list[int], Array]:
    """Which of some models carry weight, the weightiest first, and their weights, from their log posterior odds."""
    odds = np.exp(np.array(scores) - max(scores))
    kept = [int(at) for at in np.argsort(-odds, kind="stable")[:most] if odds[at] > 0.02]
    return kept, odds[kept] / odds[kept].sum()


def contenders(scores: Sequence[float], most: int) -> list[int]:
    """Which models are near enough to the best that a few more runs could give them weight."""
    ranked = np.argsort(np.negative(scores), kind="stable")[:most]
    return [int(at) for at in ranked if scores[at] > max(scores) - CONTENDING]
