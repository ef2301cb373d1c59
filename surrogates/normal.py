"""Normal events: their covariances, by quadrature in single precision, and the moments after seeing one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx, log_ndtr

Floats = NDArray[Any]
"""Single or double precision."""


def _rule(order: int) -> list[tuple[float, float]]:
    """Nodes on [0, 1], and weights with the integral's 1 / (2 pi) in them."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return list(zip(((nodes + 1) / 2).tolist(), (weights / (4 * np.pi)).tolist(), strict=True))


_GENERAL, _EQUAL = _rule(5), _rule(2)
_LEAST_EXPONENT = -60.0
_FAR_TAIL = -1e4


def event_covariance(h: Floats, k: Floats, correlation: Floats) -> Floats:
    """P(X < h, Y < k) - Phi(h) Phi(k) for standard normals. It is within 2e-3 even at a correlation of 1.

    That is the integral, from 0 to asin(correlation), of exp(-(h^2 + k^2 - 2 h k sin t) / (2 cos^2 t)) / (2 pi).
    """
    h, k = h.astype(np.float32), k.astype(np.float32)
    angle = np.arcsin(np.clip(correlation, -1, 1), dtype=np.float32)
    product, squares = h * k, 0.5 * (h * h + k * k)
    total = np.zeros_like(angle)
    for node, weight in _GENERAL:
        sine = np.sin(node * angle)
        total += weight * np.exp(np.maximum((product * sine - squares) / (1 - sine * sine), _LEAST_EXPONENT))
    return total * angle


def event_variance(h: Floats, explained: Floats) -> Floats:
    """The variance of P(X < h | Y), where Y explains this share of X's variance: `event_covariance(h, h, share)`."""
    angle = np.arcsin(np.minimum(explained, 1), dtype=np.float32)
    square = np.maximum(-h * h, _LEAST_EXPONENT).astype(np.float32)
    total = np.zeros_like(angle)
    for node, weight in _EQUAL:
        total += weight * np.exp(square / (1 + np.sin(node * angle)))
    return total * angle


def probit_moments(z: Floats, log_mass: Floats, weight: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """What a label does to a standard normal: how far it moves the mean, and how much it takes from the variance.

    The label has the probability exp(`log_mass`), of which `weight` * Phi(z) depends on the normal.
    """
    # Written with erfcx, since the plain forms lose every digit for a label that the model holds impossible.
    hazard = np.sqrt(2 / np.pi) / erfcx(np.maximum(-z / np.sqrt(2), -20.0))
    gain = np.where(z < _FAR_TAIL, 1 / hazard, z + hazard)
    share = np.minimum(weight * np.exp(log_ndtr(z) - log_mass), 1.0)
    return share * hazard, share * hazard * np.maximum(gain - (1 - share) * hazard, 0.0)
