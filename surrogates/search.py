"""The search for hyperparameters: a Gaussian prior on their logarithms, and the way to the posterior's mode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Protocol, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import fmin_l_bfgs_b

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import DEGREE
from shoalmap.surrogates.posterior import Posterior

FISHER_DRAWS = (32, 64, 128, 256)
REACH = 5.0
"""How many prior deviations the search may go from the centre."""
OFF = (0.0, 0.0)
"""The median and log spread of a parameter that is held at zero."""


@dataclass(frozen=True)
class Prior:
    """Log parameters are `centre + basis @ position`, where the position is standard normal."""

    centre: Array
    basis: Array

    @classmethod
    def log_normal(cls, *parameters: tuple[float, float]) -> Self:
        """Independent parameters, each given as its median and log spread. A spread of 0 holds it still."""
        medians, spreads = np.array(parameters).T
        with np.errstate(divide="ignore"):
            return cls(np.log(medians), np.diag(spreads)[:, spreads > 0])

    @classmethod
    def length_scales(cls, dimension: int, median: float, shared: float, own: float) -> Self:
        """Length scales that vary together by one log spread and apart by another. They grow with the diagonal."""
        centre = np.full(dimension, np.log(median * np.sqrt(dimension / 2)))
        return cls(centre, np.column_stack([np.full(dimension, shared), own * np.eye(dimension)]))

    @classmethod
    def trend(cls, dimension: int, medians: Sequence[float] = (), shared: float = 0.0, own: float = 0.0) -> Self:
        """A trend whose first degrees have these median variances, summed over the inputs. The rest are off.

        Each degree varies by the `shared` log spread. By the `own` one, each input varies in strength and in curvature.
        """
        variances = np.pad(np.array(medians, float), (0, DEGREE - len(medians)))
        each_input = np.kron([[1.0, 0.0], [1.0, 1.0], [1.0, 1.5], [1.0, 2.0]], np.eye(dimension))
        basis = np.hstack([shared * np.repeat(np.eye(DEGREE), dimension, axis=0), own * each_input])
        basis[np.repeat(variances == 0, dimension)] = 0
        with np.errstate(divide="ignore"):
            return cls(np.repeat(np.log(variances / dimension), dimension), basis[:, basis.any(axis=0)])

    @classmethod
    def join(cls, *priors: Self) -> Self:
        return cls(np.concatenate([prior.centre for prior in priors]), block_diag(*(prior.basis for prior in priors)))

    def logs(self, position: Array) -> Array:
        return self.centre + self.basis @ position


class Model(Protocol):
    """A model at one setting of its hyperparameters."""

    @property
    def log_evidence(self) -> float: ...

    @property
    def form(self) -> Any:
        """What was settled before the search. Its `fit(data, start, steps)` searches again."""

    @property
    def posterior(self) -> Posterior: ...

    def gradient(self, sensitivity: Array | None = None) -> Array:
        """Of the log evidence, in the log parameters. A `sensitivity` stands in for the posterior's own."""


@dataclass(frozen=True)
class MapFit[ModelT: Model]:
    """A model at the most probable hyperparameters that a search found: the maximum a posteriori."""

    model: ModelT
    position: Array
    prior: Prior
    known_cost: float | None = None

    @property
    def log_posterior(self) -> float:
        """The log of evidence times prior."""
        return float(self.model.log_evidence - 0.5 * self.position @ self.position)

    @cached_property
    def occam_cost(self) -> float:
        return occam_cost(self.model, self.prior.basis) if self.known_cost is None else self.known_cost

    def refit(self, data: Any, steps: int) -> Self:
        """A few more steps on somewhat more data. That hardly changes the Occam cost, which is dear to work out."""
        return replace(self.model.form.fit(data, self, steps), known_cost=self.occam_cost)


def occam_cost(model: Model, basis: Array) -> float:
    """What a mode overstates of the log evidence with the hyperparameters along `basis` integrated out.

    By Laplace's approximation it is half the log determinant of I + F: the log of how much the data narrowed the prior.
    So a rich kernel pays for the freedom that it uses. F, Fisher's information, is the covariance of the evidence's
    gradient over data simulated from the model.
    """
    if not basis.size:
        return 0.0
    simulated = model.posterior.simulated_sensitivities(FISHER_DRAWS[-1])
    gradients: list[Array] = []
    for draws in FISHER_DRAWS:
        gradients += [model.gradient(one) @ basis for one in islice(simulated, draws - len(gradients))]
        information = np.linalg.svd(np.array(gradients) - np.mean(gradients, axis=0), compute_uv=False) ** 2 / (
            draws - 1
        )
        # So many draws can show only so many narrowed directions. If they show nearly that many, there are more.
        if (information > 1).sum() < 2 * draws / 3:
            break
    return 0.5 * float(np.log1p(information).sum())


def fit_map[ModelT: Model](
    fit_at: Callable[[Array], ModelT], prior: Prior, start: Array | None, steps: int
) -> MapFit[ModelT]:
    """Search by L-BFGS from the position `start`, or from the prior's centre, for about `steps` fits.

    A shorter `start` is that of a simpler model, whose parameters are this one's last.
    """
    start = np.empty(0) if start is None else start
    start = np.concatenate([np.zeros(prior.basis.shape[1] - len(start)), start])
    best = MapFit(fit_at(prior.logs(start)), start, prior)
    if not steps:
        return best
    # L-BFGS-B takes its first step at the length of the gradient. This scale makes that step a modest one.
    scale = float(np.sqrt(max(1.0, 2 * np.linalg.norm(best.model.gradient() @ prior.basis - start))))

    def descent(scaled: Array) -> tuple[float, Array]:
        nonlocal best
        position = start + scaled / scale
        fit = best if np.array_equal(position, best.position) else MapFit(fit_at(prior.logs(position)), position, prior)
        if fit.log_posterior > best.log_posterior:
            best = fit
        return -fit.log_posterior, (position - fit.model.gradient() @ prior.basis) / scale

    bounds = [((-REACH - at) * scale, (REACH - at) * scale) for at in start]
    fmin_l_bfgs_b(descent, np.zeros(len(start)), bounds=bounds, maxfun=steps, maxls=10, pgtol=0.1 / scale, factr=1e11)
    return best
