"""Failure probabilities and means against their formulas."""

import numpy as np
import pytest
from scipy.stats import norm

from shoalmap import Learner, StudyError
from shoalmap.acquisitions.results import Mean

STANDARD = {"distribution": "normal", "mean": 0, "sd": 1}


def study(simulate, runs, dimension=2, **keys):
    learner = Learner(**{"inputs": {f"x{at}": STANDARD for at in range(dimension)}, "limits": {"g": {"min": 0}}} | keys)
    while len(learner.history) < runs and not learner.stop_reason():
        for point in learner.ask(max(4, runs // 20, learner.initial - len(learner.history))):
            for _ in range(learner.problem.replicates):
                learner.tell(point, simulate(*point.values()))
    return learner


def is_about(found, truth, within):
    """The estimate is near, and the interval is neither wide nor far from holding the truth."""
    width = found.high - found.low
    near = found.estimate == pytest.approx(truth, rel=within)
    return near and found.low - width / 2 <= truth <= found.high + width / 2 and width < 4 * within * truth


@pytest.mark.parametrize(("dimension", "index"), [(1, -1.0), (2, 2.0), (2, 6.0), (12, 6.0)])
def test_a_plane_however_far_and_its_nearest_point(dimension, index):
    found = study(lambda *x: {"g": index - sum(x) / dimension**0.5}, 3 * dimension + 8, dimension).failure_probability()
    assert is_about(found, norm.sf(index), 0.06) and found.crashing == 0
    assert list(found.point.values()) == pytest.approx([max(index, 0) / dimension**0.5] * dimension, abs=0.1)


def test_separate_regions_and_both_ends_of_a_limit_are_counted():
    learner = study(lambda x, y: {"g": x, "h": y * y}, 24, limits={"g": {"min": -3, "max": 3.2}, "h": {"max": 9}})
    holds = (1 - norm.sf(3) - norm.sf(3.2)) * (1 - 2 * norm.sf(3))
    assert is_about(learner.failure_probability(), 1 - holds, 0.03)


def test_crashes_count_as_failures_and_their_part_is_given():
    learner = study(lambda x, y: None if y > 1.5 else {"g": 2 - x, "load": 10 + y}, 60, warning_sign="none")
    found = learner.failure_probability()
    assert is_about(found, 1 - norm.cdf(2) * norm.cdf(1.5), 0.1)
    assert found.crashing == pytest.approx(norm.sf(1.5), rel=0.12)
    assert is_about(learner.mean("load"), 10 - norm.pdf(1.5) / norm.cdf(1.5), 0.003)


@pytest.mark.parametrize("replicates", [1, 3])
def test_the_scatter_between_seeds_counts(replicates):
    random = np.random.default_rng(0)
    learner = study(lambda x: {"g": 2 - x + random.normal()}, 120, 1, replicates=replicates, initial=96 // replicates)
    found = learner.failure_probability()
    assert is_about(found, norm.sf(2 / 2**0.5), 0.45) and found.low > norm.sf(2)


def test_crashes_that_depend_on_the_seed():
    random = np.random.default_rng(0)
    learner = study(lambda x: None if x + random.normal() > 1.5 else {}, 240, 1, limits={}, replicates=4, initial=24)
    found = learner.failure_probability()
    assert is_about(found, norm.sf(1.5 / 2**0.5), 0.35) and found.crashing == pytest.approx(found.estimate)


def test_it_stops_once_the_interval_is_narrow_and_the_mean_is_known():
    learner = study(lambda x, y: {"g": 3 - x - 0.2 * y * y, "damage": np.exp(x / 2)}, 80, stop_at_error=0.05)
    scores, weights = np.polynomial.hermite_e.hermegauss(60)
    assert len(learner.history) < 50 and "stop_at_error" in learner.stop_reason()
    assert is_about(learner.failure_probability(), weights @ norm.sf(3 - 0.2 * scores**2) / weights.sum(), 0.05)
    assert is_about(learner.mean("damage"), np.exp(1 / 8), 0.02)
    assert learner.verdict().tone == "good"


def test_a_limit_that_is_out_of_reach_gives_no_failing_point():
    learner = study(lambda x, y: {"g": 100 + x + y}, 40, stop_at_error=0.1)
    found = learner.failure_probability()
    assert found.high < 1e-12 and found.point is None and learner.stop_reason()


def test_a_simulator_that_always_crashes_always_fails():
    learner = study(lambda x, y: None, 16)
    assert learner.failure_probability().crashing > 0.8 and learner.result().values["means"] == {}


def test_a_rare_crash_is_found_with_no_output_to_follow():
    found = study(lambda x, y: None if x + y > 4 * 2**0.5 else {}, 72, limits={}).failure_probability()
    assert found.estimate == pytest.approx(norm.sf(4), rel=0.5) and found.low < found.estimate < found.high


def validated(learner, simulate, count):
    plan, fresh = learner.goal.plan_validation(count, np.random.default_rng(0)), Learner.from_problem(learner.problem)
    for point in plan.points:
        fresh.tell(point, simulate(*point.values()))
    return learner.goal.score_validation(plan, fresh.history).values


@pytest.mark.parametrize("shift", [0.0, 0.7])
def test_fresh_runs_measure_a_rare_probability_and_catch_a_wrong_one(shift):
    values = validated(study(lambda x, y: {"g": 4 - x}, 12), lambda x, y: {"g": 4 + shift - x}, 200)
    found = values["failure_probability"]
    assert found["low"] <= norm.sf(4 + shift) <= found["high"] < 1e-4
    assert (found["high"] < values["stated"]["low"]) == values["too_sure"] == bool(shift)


@pytest.mark.parametrize("factor", [1.0, 1.5])
@pytest.mark.long
def test_fresh_runs_measure_the_mean_among_those_that_finish_and_catch_a_wrong_one(factor):
    def simulate(x, y, factor=1.0):
        return None if x > 1.5 else {"g": 5 - y, "damage": factor * np.exp(x / 2)}

    values = validated(study(simulate, 32, warning_sign="none"), lambda x, y: simulate(x, y, factor), 200)
    mean, truth = values["means"]["damage"], factor * np.exp(1 / 8) * norm.cdf(1) / norm.cdf(1.5)
    assert is_about(Mean(mean["estimate"], mean["low"], mean["high"]), truth, 0.03)
    assert values["too_sure"] == (factor > 1)


def test_questions_that_have_no_answer():
    with pytest.raises(StudyError, match="needs uncertain inputs"):
        Learner(inputs={"x": {"low": 0, "high": 1}}).failure_probability()
    with pytest.raises(StudyError, match="no run has finished"):
        study(None, 0).failure_probability()
    with pytest.raises(StudyError, match="no run has given"):
        study(None, 0).mean("g")
