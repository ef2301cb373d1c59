"""The kinds of kernel that a hypothesis may use."""

from dataclasses import dataclass

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import Kernel
from shoalmap.surrogates.kernels.rotated import RotatedKernel, rotation_prior
from shoalmap.surrogates.search import Prior


@dataclass(frozen=True)
class Family:
    """A stationary shape, by name, and the class of kernel that is built around it."""

    shape: str
    kind: type[Kernel] = Kernel

    def kernel(self, dimension: int, logs: Array) -> Kernel:
        return self.kind.from_logs(self.shape, dimension, logs)

    def with_rotation(self, dimension: int, prior: Prior) -> Prior:
        """A model's prior, whose first parameters are a kernel's, with the rotation before them if there is one."""
        return Prior.join(rotation_prior(dimension), prior) if self.kind is RotatedKernel else prior
