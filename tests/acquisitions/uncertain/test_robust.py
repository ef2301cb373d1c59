"""Robust regions and optima against their formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, uniform

from shoalmap import Learner, StudyError
from shoalmap.acquisitions.reliability.probability import Integral

LOAD = {"distribution": "normal", "mean": 1, "sd": 0.2}
SIZE = {"low": 0.5, "high": 3}
SIZES = pd.DataFrame({"size": np.linspace(0.5, 3, 51)})


def study(simulate, runs, **keys):
    learner = Learner(**{"limits": {"stress": {"max": 1}}, "budget": runs} | keys)
    while len(learner.history) < runs and not learner.stop_reason():
        for point in learner.ask(min(max(4, learner.initial - len(learner.history)), runs - len(learner.history))):
            learner.tell(point, simulate(**point))
    return learner


def bar(size, load=1.0, heat=0.0):
    return {"stress": (load + heat) / size, "mass": size + 0.1 * load}


@pytest.fixture(scope="module")
def mapped():
    return study(bar, 40, inputs={"size": SIZE, "load": LOAD}, max_failure=0.05, stop_at_error=0.02)


def test_designs_are_predicted_from_the_chosen_inputs_alone(mapped):
    predicted, truth = mapped.predict(SIZES, confidence=0.95), norm.sf(SIZES["size"], 1, 0.2)
    np.testing.assert_allclose(predicted.failure_probability, truth, atol=0.02)
    assert list(predicted.feasible) == list(truth <= 0.05) and predicted.safe.sum() >= predicted.feasible.sum() - 1
    np.testing.assert_allclose(predicted.mass, SIZES["size"] + 0.1, rtol=0.01)
    assert mapped.failure_probability({"size": 1.3}).estimate == pytest.approx(norm.sf(1.5), rel=0.03)
    assert all(point["size"] > 1.32 for point in mapped.safe_points(5))
    assert len(mapped.history) < 40 and mapped.result().values["feasible_share"] == pytest.approx(0.668, abs=0.01)


def test_a_whole_point_is_one_run(mapped):
    predicted = mapped.predict([{"size": 1.2, "load": 1.0}, {"size": 1.2, "load": 1.4}])
    assert list(predicted.feasible) == [True, False]
    np.testing.assert_allclose(predicted.failure_probability, norm.sf(1), rtol=0.1)
    assert mapped.predict([]).empty and Learner.from_problem(mapped.problem).safe_points(3) == []


def test_a_design_has_only_chosen_inputs(mapped):
    with pytest.raises(StudyError, match=r"name a design.*size"):
        mapped.failure_probability()
    with pytest.raises(StudyError, match="'load' is not chosen"):
        mapped.mean("mass", {"size": 1, "load": 1})


@pytest.mark.parametrize(
    ("inputs", "max_failure", "least"),
    [
        ({"size": SIZE | {"tolerance": {"sd": 0.1}}}, 0.01, 1 + 0.1 * norm.isf(0.01)),
        ({"size": SIZE, "load": LOAD}, 1e-5, 1 + 0.2 * norm.isf(1e-5)),
        ({"size": SIZE, "heat": {"low": 0, "high": 0.52, "worst_case": True}}, None, 1.52),
        pytest.param(
            {"size": SIZE, "load": LOAD, "heat": {"choices": [0, 0.5, 0.2], "worst_case": True}},
            0.1,
            1.756,
            marks=pytest.mark.long,
        ),
    ],
)
def test_the_least_size_under_each_kind_of_uncertainty(inputs, max_failure, least):
    region = study(bar, 28, inputs=inputs, max_failure=max_failure)
    assert list(region.predict(SIZES, outputs=()).feasible) == list(SIZES["size"] > least)
    optimum = study(bar, 48, inputs=inputs, max_failure=max_failure, minimize="mass")
    best = optimum.best()
    assert best.point.keys() == {"size"} and least <= best.point["size"] <= 1.01 * least
    assert best.outputs["mass"] == pytest.approx(best.point["size"] + 0.1, rel=1e-3)
    assert "confirm it" in optimum.stop_reason() and optimum.result().lines[-1].startswith("Confirmed")


def test_the_worst_case_may_lie_inside_its_range():
    def resonant(size, speed):
        return {"stress": (1 + 0.62 * np.exp(-(((speed - 0.6) / 0.25) ** 2))) / size}

    learner = study(resonant, 32, inputs={"size": SIZE, "speed": {"low": 0, "high": 1, "worst_case": True}})
    assert list(learner.predict(SIZES, outputs=()).feasible) == list(SIZES["size"] > 1.62)


def test_the_best_mean_is_not_the_best_at_the_median_and_obeys_the_rules():
    def gain(x, y, load):
        return {"gain": 5 + y - (x - 10 * (load - 1) ** 2) ** 2}

    unit = {"low": 0, "high": 1}
    keys = {"inputs": {"x": unit, "y": unit, "load": LOAD}, "limits": {}, "require": "y <= 0.5", "max_failure": 1e-4}
    best = study(gain, 56, **keys, maximize="gain").best()
    assert best.point == pytest.approx({"x": 0.4, "y": 0.5}, abs=0.04) and best.point["y"] <= 0.5
    assert best.outputs["gain"] == pytest.approx(5.5 - 0.32, rel=0.01)


@pytest.mark.parametrize("logs", [norm(0, 1.2), uniform(-3.5, 7)], ids=["lognormal", "bounded"])
def test_the_mean_of_a_skewed_output_is_not_its_median(logs):
    learner, random = Learner(inputs={"size": SIZE, "load": LOAD}, max_failure=0.05), np.random.default_rng(0)
    damages = np.exp(random.permutation(logs.ppf((np.arange(120) + 0.5) / 120)))
    for damage in damages:
        learner.tell({"size": random.uniform(0.5, 3), "load": random.normal(1, 0.2)}, {"damage": damage})
    found = learner.mean("damage", {"size": 1.5})
    assert found.estimate == pytest.approx(damages.mean(), rel=0.25) and 1 < found.low < damages.mean() < found.high
    assert learner.predict([{"size": 1.5}]).damage[0] == pytest.approx(found.estimate, rel=0.1)


def test_the_optimum_keeps_clear_of_crashes_and_the_last_runs_are_at_it():
    def crashing(size, load):
        return None if load > size else {"mass": size}

    learner = study(crashing, 56, inputs={"size": SIZE, "load": LOAD}, limits={}, max_failure=0.05, minimize="mass")
    least = 1 + 0.2 * norm.isf(0.05)
    assert least <= learner.best().point["size"] <= 1.1 * least and learner.best().runs >= 4
    assert learner.failure_probability().crashing > 0
    predicted = learner.predict(SIZES, outputs=())
    np.testing.assert_allclose(1 - predicted.p_runs, predicted.failure_probability, atol=1e-12)


def test_no_design_is_offered_when_none_is_feasible():
    learner = study(
        bar, 16, inputs={"size": {"low": 0.5, "high": 1.1}, "load": LOAD}, max_failure=0.01, minimize="mass"
    )
    assert learner.best() is None and learner.verdict().tone == "poor" and "none is yet" in learner.result().lines[0]


def test_runs_go_to_the_rare_scenarios_that_decide_a_design():
    def wavy(x, y, load):
        return {"stress": 0.5 * load + 0.4 * np.sin(5 * x + load) * np.cos(4 * y - x)}

    unit = {"low": 0, "high": 1}
    learner = study(wavy, 23, inputs={"x": unit, "y": unit, "load": LOAD | {"sd": 0.4}}, max_failure=0.01)
    scores = [(point["load"] - 1) / 0.4 for point in learner.history.points[learner.initial :]]
    assert np.median(np.abs(scores)) == pytest.approx(norm.isf(0.01), abs=0.6)


def test_the_deviation_of_a_mean_covers_its_sample():
    learner = study(
        lambda size, load: {"stress": size * np.exp(8 * load)}, 8, inputs={"size": SIZE, "load": LOAD}, max_failure=0.05
    )
    predicted = learner.predict(SIZES)
    assert (abs(predicted.stress - SIZES["size"] * np.exp(8 + 1.6**2 / 2)) < 2 * predicted.stress_sd).all()


def test_a_design_that_gives_way_to_its_interval_goes_no_further_than_it_must(monkeypatch):
    """The interval is made far too high for sizes below 1.4, although the search of the models allows 1.33."""
    learner = study(bar, 8, inputs={"size": SIZE, "load": LOAD}, max_failure=0.05, minimize="mass")
    found = Integral.found.func

    def widened(integral):
        return replace(found(integral), high=1.0 if integral.design[0] < (1.4 - 0.5) / 2.5 else 0.04)

    monkeypatch.setattr(Integral, "found", property(widened))
    size = learner.best().point["size"]
    assert 1.4 <= size < 1.45 and learner.estimated_error() > 0.04
