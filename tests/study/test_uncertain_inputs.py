"""Distributions, tolerances and worst cases: their numbers against SciPy, and what a wrong key is told."""

import numpy as np
import pytest
from scipy import stats

from shoalmap import StudyError
from shoalmap.study.spec.problem import Problem

NORMAL = {"distribution": "normal", "mean": 1, "sd": 0.2}
RANGE = {"low": 1, "high": 2}


def space_of(spec):
    return Problem.parse({"inputs": {"x": spec}} | ({"max_failure": 0.1} if "tolerance" in spec else {}), "test").space


def drawn(spec, scores):
    space = space_of(spec)
    return space.decode_columns(space.drawn(space.typical, np.reshape(scores, (-1, 1))))["x"]


@pytest.mark.parametrize("name", ["normal", "LogNormal", "gumbel"])
@pytest.mark.parametrize("sd", [0.3, 3])
def test_mean_and_sd_are_those_of_the_input_itself(name, sd):
    scores, weights = np.polynomial.hermite_e.hermegauss(60)
    values, weights = drawn({"distribution": name, "mean": 3, "sd": sd}, scores), weights / weights.sum()
    assert weights @ values == pytest.approx(3, rel=1e-4)
    assert np.sqrt(weights @ (values - 3) ** 2) == pytest.approx(sd, rel=1e-4)


@pytest.mark.parametrize(
    ("spec", "twin"),
    [
        (NORMAL, stats.norm(1, 0.2)),
        (NORMAL | {"low": 0.9}, stats.truncnorm(-0.5, np.inf, 1, 0.2)),
        ({"distribution": "weibull", "shape": 2, "scale": 11.3}, stats.weibull_min(2, scale=11.3)),
        (
            {"distribution": "weibull", "shape": 2, "scale": 11.3, "low": 4, "high": 25},
            stats.truncweibull_min(2, 4 / 11.3, 25 / 11.3, scale=11.3),
        ),
        ({"distribution": "uniform", "low": -8, "high": 8}, stats.uniform(-8, 16)),
        ({"distribution": "beta", "a": 7.5, "b": 1.9, "low": 5, "high": 15}, stats.beta(7.5, 1.9, 5, 10)),
        (RANGE | {"tolerance": {"sd": 0.2}}, stats.norm(1.5, 0.2)),
    ],
)
def test_quantiles_are_right_far_into_the_tails(spec, twin):
    scores = np.array([-6.01, -3.3, -0.7, 0.1, 2.2, 6.01])
    np.testing.assert_allclose(drawn(spec, scores), twin.ppf(stats.norm.cdf(scores)), rtol=1e-4)


def test_a_rare_value_is_a_run_like_any_other_but_a_truncation_holds():
    space = space_of(NORMAL | {"low": 0.5})
    assert space.fits({"x": 2.3}) and not space.fits({"x": 0.49})
    assert space.decode(space.snap(space.encode([{"x": 2.3}, {"x": 0.0}]))) == [{"x": pytest.approx(2.3)}, {"x": 0.5}]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (NORMAL | {"distribution": "gauss"}, "inputs.x.distribution: found 'gauss'.*'normal', 'lognormal'"),
        ({"distribution": "normal", "mean": 1}, "sd is missing. A normal distribution takes mean and sd"),
        ({"distribution": "weibull", "mean": 1, "sd": 1}, "mean does not apply.*takes shape and scale"),
        ({"distribution": "beta", "a": 1, "b": 2}, "low is missing"),
        (NORMAL | {"sd": 0}, "sd is 0.*use value"),
        (NORMAL | {"distribution": "lognormal", "mean": -1}, "mean is -1, but a lognormal"),
        (NORMAL | {"low": 2, "high": 1}, "Swap"),
        (NORMAL | {"low": 100}, "keep less than.*units"),
        (NORMAL | {"sd": 1e308}, "Check mean and sd"),
        (NORMAL | {"sd": 1e-30}, "Check mean and sd"),
        ({"distribution": "weibull", "shape": 1e-3, "scale": 1}, "Check shape and scale"),
        (NORMAL | {"integer": True}, "distribution and integer do not go together"),
        (NORMAL | {"worst_case": True}, "distribution and worst_case do not go together"),
        (RANGE | {"sd": 0.1}, "sd belongs to a distribution.*tolerance"),
        (RANGE | {"tolerance": 0.1}, r"inputs.x.tolerance: found 0.1.*\{sd: 0.01\}"),
        (RANGE | {"tolerance": {"sd": -1}}, "tolerance.sd: found -1"),
        (RANGE | {"tolerance": {"sd": 0.1}, "integer": True}, "not of whole numbers"),
        (RANGE | {"tolerance": {"sd": 0.5}, "log": True}, "Remove log"),
        ({"value": 1, "tolerance": {"sd": 0.1}}, "distribution: normal"),
        ({"value": 1, "worst_case": True}, "worst_case needs several values"),
    ],
)
def test_a_wrong_input_is_told_its_mend(spec, message):
    with pytest.raises(StudyError, match=message):
        space_of(spec)


MIXED = {"inputs": {"x": RANGE, "load": NORMAL}, "max_failure": 0.1}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (MIXED | {"max_failure": None}, "max_failure: this key is missing"),
        (MIXED | {"max_failure": 5}, "max_failure: found 5"),
        (MIXED | {"max_failure": 1e-9}, "limit among designs"),
        (MIXED | {"inputs": {"x": RANGE}}, "no probability to bound"),
        (MIXED | {"min_success": 0.9}, "min_success: .*max_failure"),
        (MIXED | {"minimize": "mass", "start": {"x": 1, "load": 1}}, "start: this does not apply"),
        (MIXED | {"minimize": "mass", "maximize": "life"}, "one objective"),
        (MIXED | {"minimize": "mass", "crash_handling": "penalty"}, "crash_handling: this does not apply"),
        (MIXED | {"require": "x > load"}, "names load, which is not chosen"),
        ({"inputs": {"load": NORMAL}, "maximize": "life"}, "maximize: no input is chosen"),
        ({"inputs": {"load": NORMAL, "x": RANGE | {"worst_case": True}}}, "inputs.x: worst_case judges designs"),
    ],
)
def test_an_impossible_mix_of_keys_is_told_its_mend(keys, message):
    with pytest.raises(StudyError, match=message):
        Problem.parse(keys, "test")
