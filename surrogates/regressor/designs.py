"""The untrained networks of an ensemble. They differ in design and in their starts, so their mistakes differ too."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle, product

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels.envelope import Envelope
from shoalmap.surrogates.kernels.layers import Layers
from shoalmap.surrogates.regressor.network_model import NetworkFit, NetworkModel
from shoalmap.surrogates.regressor.value_model import ValueModel, Values

ROUNDINGS = (0.2, 0.5)
LAYERS = (((12, 12, 12), 0.4), ((18, 18), 1.0), ((12, 12, 12), 1.0), ((18, 18), 0.4))
"""The widths, and `NetworkFit.far_slack`."""
SIGNS = ((1,), (-1,), (1, -1))
"""An envelope is a maximum, a minimum, or the sum of one of each."""
ENVELOPES = ((1, 0.2, 0.5), (1, 0.2, 1.0), (2, 0.6, 0.5), (1, 0.6, 1.0), (1, 0.2, 0.5), (2, 0.2, 1.0), (1, 0.6, 0.5))
"""How many times the signs are repeated, `NetworkFit.far_slack`, and the stretch of the residual process."""


def layered(like: ValueModel, levels: Array, values: Values) -> Iterator[NetworkFit]:
    for seed, (rounding, (widths, far_slack)) in enumerate(cycle(product(ROUNDINGS, LAYERS))):
        network = Layers.random(values.rows.shape[1], widths, rounding, np.random.default_rng(seed))
        yield NetworkFit.untrained(like, levels, network, far_slack, 0.0)


def envelopes(like: ValueModel, levels: Array, values: Values) -> Iterator[NetworkFit]:
    """With the signs that make the values most probable."""

    def design(signs: Sequence[int], seed: int) -> NetworkFit:
        repeats, far_slack, stretch = ENVELOPES[seed % len(ENVELOPES)]
        network = Envelope.random(values.rows.shape[1], [*signs] * repeats, np.random.default_rng(seed))
        return NetworkFit.untrained(like, levels, network, far_slack, stretch)

    best = max(SIGNS, key=lambda one: NetworkModel(design(one, 0).trained(values, 20), values).posterior.log_evidence)
    return (design(best, seed) for seed in count())
