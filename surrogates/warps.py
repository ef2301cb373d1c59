"""Increasing maps under which an output may look more like a Gaussian process."""

from dataclasses import dataclass

import numpy as np

from shoalmap.surrogates.arrays import Array


@dataclass(frozen=True)
class Warp:
    """`none`, `log` of the distance from zero, or `asinh`, which is linear within `width` of `centre` and log beyond.

    For `log`, the sign of `width` says which side of zero the values lie on. `square` is the square of the distance
    from a point `width` below `centre`. It smooths an output that is a root, such as a length or an equivalent stress.
    """

    kind: str = "none"
    centre: float = 0.0
    width: float = 1.0

    @property
    def free_width(self) -> bool:
        """Whether the width changes the shape, and so must be fitted."""
        return self.kind in ("asinh", "square")

    def __call__(self, values: Array) -> Array:
        scaled = (values - self.centre) / self.width
        if self.kind == "square":
            return (scaled + 1) * np.abs(scaled + 1)
        if self.kind == "log":
            with np.errstate(divide="ignore"):
                return np.sign(self.width) * np.log(np.maximum(scaled, 0.0))
        return np.arcsinh(scaled) if self.kind == "asinh" else scaled

    def inverse(self, warped: Array) -> Array:
        if self.kind == "log":
            exponent = np.sign(self.width) * warped
            warped = np.exp(np.minimum(exponent, 100))
        elif self.kind == "asinh":
            warped = np.sinh(np.clip(warped, -100, 100))
        elif self.kind == "square":
            warped = np.sign(warped) * np.sqrt(np.abs(warped)) - 1
        return self.centre + self.width * warped

    def slope(self, values: Array) -> Array:
        if self.kind == "log":
            return 1 / np.abs(values - self.centre)
        if self.kind == "asinh":
            return 1 / np.hypot(values - self.centre, self.width)
        if self.kind == "square":
            return 2 * np.abs((values - self.centre) / self.width + 1) / self.width + 1e-300
        return np.full(len(values), 1 / self.width)


def one_signed(values: Array) -> bool:
    """Whether a `log` warp can take these values."""
    return bool((values > 0).all() or (values < 0).all())


def scale_of(values: Array) -> float:
    """The standard deviation, or a small stand-in for it when the values are all alike."""
    size = float(np.abs(values).max()) or 1.0
    return size * max(float((values / size).std()), 1e-9)


def log_inputs(rows: Array, origins: Array) -> Array:
    """The unit cube on a log scale, where column j is zero in the user's units at `origins[j] < 0`. NaN skips one."""
    with np.errstate(invalid="ignore"):
        logged = np.log(np.maximum(1 - rows / origins, 1e-3)) / np.log(1 - 1 / origins)
    return np.where(np.isnan(origins), rows, logged)
