"""The kinds of kernel that a hypothesis may use, and what the richer ones must pay for their freedom."""

from dataclasses import dataclass

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import Kernel
from shoalmap.surrogates.kernels.rotated import RotatedKernel, rotation_prior
from shoalmap.surrogates.kernels.sparse import SparseKernel
from shoalmap.surrogates.posterior import Posterior
from shoalmap.surrogates.search import Prior


@dataclass(frozen=True)
class Family:
    """A stationary shape, by name, and the class of kernel that is built around it."""

    shape: str
    kind: type[Kernel] = Kernel
    price: float = 0.0
    """In log evidence, for each parameter that a richer kernel adds."""

    def kernel(self, dimension: int, logs: Array) -> Kernel:
        return self.kind.from_logs(self.shape, dimension, logs)

    def with_rotation(self, dimension: int, prior: Prior) -> Prior:
        """A model's prior, whose first parameters are a kernel's, with the rotation before them if there is one."""
        return Prior.join(rotation_prior(dimension), prior) if self.kind is RotatedKernel else prior

    def selection_cost(self, posterior: Posterior) -> float:
        """What the evidence at the mode owes to having so many parameters to fit. Unpaid, overfitting would win."""
        kernel = posterior.terms[0].kernel
        if isinstance(kernel, RotatedKernel):
            return self.price * len(kernel.rotation) * (len(kernel.rotation) - 1) / 2
        if isinstance(kernel, SparseKernel):
            terms = kernel.polynomials(posterior.features)
            return float(self.price * np.log(terms.shape[1]) * np.square(posterior.whiten(terms)).sum())
        return 0.0
