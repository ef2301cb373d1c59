"""The global models' constrained optimum, on a problem whose answer is known."""

import numpy as np
import pytest

from shoalmap import Learner
from shoalmap.acquisitions.strategies.polish import polished

START = np.array([0.8, 0.6, 0.7])


@pytest.fixture(scope="module")
def models():
    inputs = {name: {"low": 0, "high": 1} for name in "xyz"}
    learner = Learner(inputs=inputs, minimize="f", limits={"area": {"min": 0.25}})
    for x, y, z in np.random.default_rng(0).random((23, 3)):
        learner.tell({"x": x, "y": y, "z": z}, {"f": x + y - z, "area": x * y})
    return learner.goal.models


def test_it_lands_on_the_limit_and_the_bound(models):
    assert polished(models, START, 10, optimism=0, caution=0) == pytest.approx([0.5, 0.5, 1], abs=5e-3)


def test_it_goes_downhill_no_further_than_its_reach(models):
    step = polished(models, START, 0.1, optimism=0, caution=0) - START
    assert step == pytest.approx(0.1 * np.array([-1, -1, 1]) / 3**0.5, abs=1e-3)
