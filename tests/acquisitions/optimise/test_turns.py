"""How runs are shared between the trust region and the global models."""

import numpy as np
import pytest

from shoalmap.acquisitions.settings import TrustRegionSettings
from shoalmap.acquisitions.strategies.trust_region.turns import Turns


def global_share(local_gain, global_gain):
    """Of the last 50 of 150 runs, where each side always gains the same."""
    turns, taken = Turns(TrustRegionSettings(), 4), []
    for _ in range(150):
        taken.append(turns.are_global(1)[0])
        turns.take(global_gain if taken[-1] else local_gain)
    return np.mean(taken[-50:])


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_the_side_that_gains_gets_the_runs(scale):
    assert global_share(scale, 0) == 0
    assert global_share(scale, scale) == pytest.approx(0.5, abs=0.05)
    assert global_share(scale / 100, scale) > 0.9


def test_where_neither_gains_the_trust_region_is_left_to_converge():
    assert global_share(0, 0) == 0
