"""Outputs as real solvers give them: flags, rounded numbers, ripples and kinks."""

import numpy as np
import pytest

from shoalmap import Learner

START = {"x": 0.1, "y": 0.2}


@pytest.mark.parametrize(
    ("violation", "limit"),
    [
        (lambda excess: float(excess > 0), {"max": 0}),
        (lambda excess: float(excess <= 0), {"min": 0.5}),
        (lambda excess: max(excess, 0), {"max": 0}),
    ],
    ids=["failed", "passed", "cut off"],
)
def test_the_search_slides_along_a_yes_or_no_limit(study, violation, limit):
    def simulate(x, y):
        return {"f": (x - 1) ** 2 + 3 * (y - 0.9) ** 2, "flag": violation(x + y - 1)}

    learner, _ = study(simulate, 50, start=START, limits={"flag": limit}, strategy="trust_region")
    assert learner.best().outputs["f"] == pytest.approx(0.6075, abs=2e-3)


@pytest.mark.parametrize(
    "roughen",
    [lambda f, x, y: round(f, 2), lambda f, x, y: f + 0.003 * np.sin(900 * x) * np.sin(700 * y)],
    ids=["rounded", "rippled"],
)
def test_a_search_that_gains_little_on_rough_outputs_gives_way_to_the_global_one(study, roughen):
    def simulate(x, y):
        near, far = np.exp(-8 * ((x - 0.2) ** 2 + (y - 0.3) ** 2)), np.exp(-8 * ((x - 0.9) ** 2 + (y - 0.9) ** 2))
        return {"f": roughen(-near - 2 * far, x, y)}

    learner, _ = study(simulate, 30, start=START)
    assert learner.best().outputs["f"] < -1.9


def test_a_kink_is_still_closed_in_on_and_a_resumed_study_agrees(study):
    def simulate(x, y):
        return {"f": abs(x - 0.6) + 2 * abs(y - 0.4)}

    learner, whole = study(simulate, 70, start=START)
    assert learner.best().outputs["f"] < 2e-3
    assert study(simulate, 44, told=whole[:40], start=START)[1] == whole[:44]


@pytest.mark.parametrize("seed", range(4))
def test_a_kink_is_not_taken_for_noise(seed):
    """Estimates in place of the values would rule out every run near the limit."""
    random = np.random.default_rng(seed)
    near = [0.3, 0.7] + random.normal(size=(40, 2)) * 10 ** random.uniform(-4, -2, (40, 1))
    unit = {"low": 0, "high": 1}
    learner = Learner(inputs={"x": unit, "y": unit}, maximize="f", limits={"excess": {"max": 0}})
    for x, y in np.vstack([random.uniform(0, 0.6, (10, 2)), near + 1e-4]):
        learner.tell({"x": x, "y": y}, {"f": x + y, "excess": max(x + y - 1, 0)})
    assert not learner.best().estimated
    assert learner.best().outputs["f"] == pytest.approx(1, abs=1e-3)
