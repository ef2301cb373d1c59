"""The kinds of kernel that a hypothesis may use, and what the richer ones must pay for their freedom."""

from dataclasses import dataclass

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import SQUARED_EXPONENTIAL, Kernel
from shoalmap.surrogates.posterior import Posterior
from shoalmap.surrogates.search import Prior
from shoalmap.surrogates.sparse_kernel import SparseKernel
from shoalmap.surrogates.turned_kernel import TurnedKernel, turn_prior

MOST_TURNED, MOST_SPARSE = 10, 20
"""Inputs."""
TURN_COST = 0.8
"""Log evidence, for each pair of inputs."""
TERM_COST = 0.2
"""Log evidence, for each polynomial term in use and each e-fold of terms on offer."""


@dataclass(frozen=True)
class Family:
    """A stationary shape, by name, and the class of kernel that is built around it."""

    shape: str
    kind: type[Kernel] = Kernel

    def kernel(self, dimension: int, logs: Array) -> Kernel:
        return self.kind.from_logs(self.shape, dimension, logs)

    def with_turn(self, dimension: int, prior: Prior) -> Prior:
        """A model's prior, whose first parameters are a kernel's, with the turn before them if there is one."""
        return Prior.join(turn_prior(dimension), prior) if self.kind is TurnedKernel else prior

    def turned(self, rows: Array) -> list["Family"]:
        """This shape turned, if these rows could bear it out."""
        return [Family(self.shape, TurnedKernel)] if rows.shape[1] > 1 and _enough(rows, MOST_TURNED) else []

    def selection_cost(self, posterior: Posterior) -> float:
        """What the evidence at a peak owes to having so many parameters to fit. Unpaid, overfitting would win."""
        kernel = posterior.terms[0].kernel
        if isinstance(kernel, TurnedKernel):
            return TURN_COST * len(kernel.turn) * (len(kernel.turn) - 1) / 2
        if isinstance(kernel, SparseKernel):
            terms = kernel.polynomials(posterior.features)
            return float(TERM_COST * np.log(terms.shape[1]) * np.square(posterior.whiten(terms)).sum())
        return 0.0


SPARSE = Family(SQUARED_EXPONENTIAL, SparseKernel)


def sparse(rows: Array) -> list[Family]:
    """The sparse family, if these rows could bear it out."""
    return [SPARSE] if _enough(rows, MOST_SPARSE) else []


def _enough(rows: Array, most_inputs: int) -> bool:
    count, dimension = rows.shape
    return dimension <= most_inputs and count > 3 * dimension + 4
