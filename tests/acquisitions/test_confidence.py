"""What a learner says of its own accuracy, against fresh runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shoalmap import Learner, StudyError
from shoalmap.acquisitions.crash_odds import CrashOdds
from shoalmap.acquisitions.outputs import consensus
from shoalmap.acquisitions.settings import CalibrationSettings
from shoalmap.acquisitions.stand_ins import stand_ins

UNIT = {"low": 0, "high": 1}
SQUARE = {"x": UNIT, "y": UNIT}
LOAD = {"limits": {"load": {"max": 1}}}
FRESH = pd.DataFrame(np.random.default_rng(99).random((4000, 2)), columns=["x", "y"])


def told(simulate, count, **keys):
    learner = Learner(inputs=SQUARE, **keys)
    for x, y in np.random.default_rng(0).random((count, 2)).tolist():
        learner.tell({"x": x, "y": y}, simulate(x, y))
    return learner


def noisy_load(random):
    return lambda x, y: {"load": x + y + 0.1 * random.normal()}


def wild_loads(random):
    return lambda x, y: {"load": x + y**2 + (random.random() < 0.1) * random.uniform(1, 4)}


def stray_crashes(random):
    return lambda x, y: None if x + y > 1.4 or random.random() < 0.12 else {}


def ran_and_met(learner, simulate, points):
    fresh = Learner.from_problem(learner.problem)
    for point in points:
        fresh.tell(point, simulate(**point))
    return fresh.history


@pytest.mark.parametrize(("chance", "keys"), [(noisy_load, LOAD), (wild_loads, LOAD), (stray_crashes, {})])
def test_the_stated_error_and_safe_hold_for_single_runs_despite_chance(chance, keys):
    simulate = chance(np.random.default_rng(1))
    learner = told(simulate, 150, stop_at_error=0.02, **keys)
    met, table = ran_and_met(learner, simulate, FRESH.to_dict("records")).met, learner.predict(FRESH, 0.95)
    error, result = (table.feasible != met).sum() / met.sum(), learner.result()
    assert result.values["estimated_error"] == pytest.approx(error, rel=0.4)
    assert result.values["error_floor"] > error / 2
    assert (table.safe & ~met).sum() <= 0.03 * table.safe.sum()
    assert "out of reach" in result.lines[-1] and "Chance" in learner.verdict().headline
    assert learner.stop_reason() is None


def test_a_cliff_that_the_models_disagree_on_is_not_chance():
    learner = told(
        lambda x, y: {"z": np.tanh(60 * (x - 0.5 - 0.2 * np.sin(6 * y))) + y}, 70, limits={"z": {"max": 0.5}}
    )
    assert learner.result().values["error_floor"] < 0.3 * learner.estimated_error()
    assert not len(learner.goal.models.regressor("z").outliers())


def test_outliers_among_runs_that_crowd_the_border_are_not_expected_everywhere():
    random, learner = np.random.default_rng(0), Learner(inputs=SQUARE, **LOAD)
    for x, y in random.random((30, 2)):
        learner.tell({"x": x, "y": y}, {"load": x + 0.5})
    for at, y in enumerate(np.linspace(0.01, 0.99, 50)):
        x = 0.48 + 0.02 * random.uniform(-1, 1)
        learner.tell({"x": x, "y": y}, {"load": x + 0.5 + 3 * (at % 10 == 5)})
    assert len(learner.goal.models.regressor("load").outliers()) == 5
    assert 0.96 < learner.predict([{"x": 0.1, "y": 0.5}]).p_feasible[0] < 0.999


def test_the_flat_top_of_a_cliff_is_safe():
    def burnt(x, y):
        return np.where(x + 0.3 * np.sin(4 * y) < 0.7, 1 - 0.03 * x, 0.0)

    learner = told(lambda x, y: {"z": float(burnt(x, y))}, 80, limits={"z": {"min": 0.9}})
    safe, met = learner.predict(FRESH, 0.95).safe, burnt(FRESH.x, FRESH.y) > 0.9
    assert safe[met].mean() > 0.6 and (safe & ~met).sum() < 0.02 * safe.sum()


def test_a_consensus_overrules_a_vague_few_but_not_a_real_dispute():
    assert consensus(np.array([0.9, 0.9]), np.array([0.3, 0.7])) == pytest.approx(0.9)
    assert consensus(np.array([0.5, 0.9999]), np.array([0.15, 0.85])) > 0.99
    assert consensus(np.array([0.01, 1.0]), np.array([0.4, 0.6])) < 0.95


def test_a_failed_run_and_its_neighbourhood_are_never_safe():
    learner = told(lambda x, y: {"z": x + y}, 60, limits={"z": {"max": 1.2}})
    learner.tell({"x": 0.25, "y": 0.3}, {"z": 3.55})
    table = learner.predict([{"x": x, "y": 0.3} for x in (0.25, 0.250001, 0.252)], 0.6)
    assert not table.safe.any() and not table.feasible[0]
    assert learner.result().values["error_floor"] < 0.05


def test_points_outside_the_bounds_are_flagged_and_never_safe():
    learner = told(lambda x, y: {"z": x + y}, 20, limits={"z": {"max": 1.2}})
    table = learner.predict([{"x": x, "y": 0.2} for x in (-0.01, 0, 0.3)], 0.95)
    assert table.in_bounds.tolist() == table.safe.tolist() == [False, True, True]


def test_models_that_later_runs_proved_too_sure_are_widened():
    def learner(roughness):
        found = Learner(inputs=SQUARE, limits={"z": {"max": 1}})
        for at, (x, y) in enumerate(np.random.default_rng(0).random((60, 2)).tolist()):
            found.tell({"x": x, "y": y}, {"z": x + y * y + roughness * (at >= 36) * np.sin(40 * x)})
        return found.goal.calibration

    sound, surprised = learner(0), learner(0.1)
    assert sound.limit_widening < 1.3 and sound.output_widening("z") < 1.3
    assert surprised.limit_widening > 2 and surprised.output_widening("z") > 2


def test_a_timid_model_is_narrowed_but_not_past_its_noise():
    models = told(noisy_load(np.random.default_rng(0)), 40, limits={"load": {"max": 1}}).goal.models
    posterior = models.output_at("load", FRESH.to_numpy())
    exact = [posterior.within(-np.inf, 1, factor) for factor in (1, 0.5)]
    assert ((exact[0] > 0.5) == (exact[1] > 0.5)).all()
    doubt, noisy = (lambda p: np.minimum(p, 1 - p).mean()), posterior.within(-np.inf, 1, 0.34, 1.0)
    assert doubt(exact[1]) == pytest.approx(doubt(exact[0]) / 2, rel=0.2)
    assert doubt(noisy) > 0.9 * doubt(posterior.within_if_known(-np.inf, 1, 1.0)) > 0.04


@pytest.mark.parametrize("rate", [1, 0.88])
def test_the_odds_of_a_sure_success_follow_the_outcomes(rate):
    ran, sure = np.arange(300) < 300 * rate, np.full(300, 1 - 1e-9)
    odds = CrashOdds.before_evidence(CalibrationSettings(), 0.0, 0.0).after(sure, ran, np.zeros(300, bool), 1)
    assert odds.expected(sure[:1], of_a_run=True) == pytest.approx(rate, abs=0.01)
    assert (odds.at_least(sure[:1], of_a_run=True) > 0.95) == (rate == 1)


def test_stray_crashes_that_the_model_allows_for_are_not_counted_twice():
    ran, forecast = np.arange(100) >= 4, np.full(100, 0.96)
    odds = CrashOdds.before_evidence(CalibrationSettings(), 1.0, 0.04).after(forecast, ran, np.zeros(100, bool), 0.5)
    assert odds.expected(forecast[:1], of_a_run=True) == pytest.approx(0.96, abs=0.005)


def test_a_map_that_seems_done_first_looks_for_crashes_inside_its_border():
    learner = Learner(inputs=SQUARE, stop_at_error=0.05, initial=8)
    while not len(learner.goal.checks(learner.history.rows[:0], 1, np.random.default_rng(0))):
        assert len(learner.history) < 100 and not learner.stop_reason()
        for point in learner.ask(8):
            learner.tell(point, None if point["x"] > 0.6 else {})
    checks = learner.ask(30)
    assert max(point["x"] for point in checks) < 0.6 and min(point["x"] for point in checks) < 0.2
    assert 12 <= sum(point["x"] > 0.45 for point in checks) <= 25
    for at, point in enumerate(checks):
        learner.tell(point, {} if at % 8 else None)
    assert learner.stop_reason() is None and learner.estimated_error() > 0.05


@pytest.mark.parametrize(
    ("values", "keys", "found"),
    [
        ([0.1, 1e50, 0.3], {"minimize": "f"}, 1),
        ([1e10, 1.3e10, 0.2], {"limits": {"f": {"max": 0}}}, 2),
        ([-9999, 3, -9999, 12], {"limits": {"f": {"min": 5}}}, 2),
        ([1e30, 1e30], {"limits": {"f": {"max": 1}}}, 2),
        ([1e5, 2e4, 1e-12], {"minimize": "f"}, 0),
        ([0, 2e8, 3e8], {"limits": {"f": {"max": 0}}}, 0),
        ([1, 1e3, 1e6, 1e9, 1e12], {"limits": {"f": {"max": 10}}}, 0),
        ([1e-3, 5e4, 5e4], {"limits": {"f": {"max": 4e4}}}, 0),
    ],
)
def test_which_values_are_stand_ins(values, keys, found):
    given = iter(values)
    data = told(lambda x, y: {"f": next(given)}, len(values), **keys).history
    assert (~data.ran).sum() == found
    assert not stand_ins(replace(data, outputs={"f": np.zeros(len(data))}), "f").any()


@pytest.mark.parametrize(("stand_in", "met"), [(-1e50, False), (1e50, True)])
def test_a_stand_in_on_either_side_of_a_limit_leaves_the_map_whole(stand_in, met):
    learner = told(lambda x, y: {"f": stand_in if y > 0.8 else x}, 60, limits={"f": {"min": 0.4}})
    truth = np.where(FRESH.y > 0.8, met, FRESH.x > 0.4)
    assert (learner.predict(FRESH, outputs=()).feasible != truth).mean() < 0.08
    assert ("huge f" in "".join(learner.result().warnings)) != met


def test_a_stand_in_that_shows_itself_late_changes_nothing_for_a_resumed_study():
    keys = {"inputs": SQUARE, "minimize": "f", "start": {"x": 0.9, "y": 0.9}}
    lived, resumed = Learner(**keys), Learner(**keys)
    for _ in range(14):
        (point,) = lived.ask(1)
        for learner in (lived, resumed):
            learner.tell(point, {"f": 1e9 if point["x"] > 0.85 else point["x"] + point["y"]})
    assert not lived.history.ran[0] and lived.ask(1) == resumed.ask(1)


@pytest.mark.parametrize("replicates", [1, 3])
def test_a_noisy_best_design_is_not_the_luckiest(replicates):
    random, learner = np.random.default_rng(0), Learner(inputs=SQUARE, minimize="f", replicates=replicates)
    for x, y in [*random.random((20, 2)), *random.normal(0.5, 0.02, (30, 2))]:
        for _ in range(replicates):
            learner.tell({"x": x, "y": y}, {"f": (x - 0.5) ** 2 + (y - 0.5) ** 2 + 0.05 * random.normal()})
    best = learner.best()
    assert np.nanmin(learner.history.pooled.outputs["f"]) < -0.04
    assert abs(best.outputs["f"]) < 0.025 and 0 < best.estimated["f"] < 0.03


def test_an_exact_best_design_keeps_its_own_value_even_in_a_narrow_well():
    random, learner = np.random.default_rng(0), Learner(inputs=SQUARE, minimize="f")
    for x, y in [*random.random((20, 2)), *(0.5 + random.normal(size=(30, 2)) * np.geomspace(0.1, 1e-5, 30)[:, None])]:
        learner.tell({"x": x, "y": y}, {"f": np.hypot(x - 0.5, y - 0.5) ** 0.5})
    assert learner.best().outputs["f"] == learner.history.outputs["f"].min() and not learner.best().estimated


def test_a_warning_sign_comes_with_its_hit_rate():
    true = told(lambda x, y: {"gap": 0.6 - x} if x < 0.6 else None, 40, warning_sign="gap").warning_sign()
    half = told(lambda x, y: {"gap": 0.6 - x} if x < 0.6 and y < 0.6 else None, 40, warning_sign="gap").warning_sign()
    assert true.hit_rate > 0.95 and half.hit_rate < 0.9


@pytest.mark.parametrize("size", [1.2, 0.25])
def test_a_validation_is_unbiased_and_its_intervals_hold(size):
    """The map is of one triangle, and the truth a smaller one. The second is 3% of the space."""

    def truth(x, y):
        return {"z": (x + y) / 0.9 + 0.5 * size * (x < 0.02)}

    learner = told(lambda x, y: {"z": x + y}, 30, limits={"z": {"max": size}})
    grid = pd.DataFrame(np.random.default_rng(1).random((100_000, 2)), columns=["x", "y"])
    table, met = learner.predict(grid, 0.95, ()), truth(grid.x, grid.y)["z"] <= size
    wanted = {"error": (table.feasible != met).sum() / met.sum(), "safe_share": met[table.safe].mean()}
    plan = learner.goal.plan_validation(6000, np.random.default_rng(0))
    fresh, scores = ran_and_met(learner, truth, plan.points), []
    for some in np.arange(6000).reshape(-1, 100):
        scores.append(learner.goal.score_validation(plan.take(some), fresh.take(some)).values)
    for name, value in wanted.items():
        found = pd.DataFrame([score[name] for score in scores if name in score])
        assert found.estimate.mean() == pytest.approx(value, rel=0.1)
        assert ((found.low <= value) & (value <= found.high)).mean() > 0.87
    assert np.mean([score.get("too_sure", False) for score in scores]) > 0.9
    with pytest.raises(StudyError, match="at least 4"):
        learner.goal.plan_validation(3, np.random.default_rng(0))


def test_runs_inside_a_seemingly_sharp_border_show_up_scattered_crashes():
    def simulate(x, y):
        depth = 1.3 - x - y
        return None if depth < 0 or np.sin(1e4 * x * y) > 1 - 0.6 * np.exp(-depth / 0.25) else {}

    learner = Learner(inputs=SQUARE)
    while len(learner.history) < 100:
        for point in learner.ask(8):
            learner.tell(point, simulate(**point))
    met = ran_and_met(learner, simulate, FRESH.to_dict("records")).met
    error = (learner.predict(FRESH).feasible != met).sum() / met.sum()
    assert error / 2.5 < learner.estimated_error() < 2 * error


def test_runs_on_both_sides_of_a_scattered_border_measure_its_scatter():
    random = np.random.default_rng(0)
    learner = told(lambda x, y: {} if x + 0.12 * random.normal() < 0.5 else None, 80)
    p_runs = learner.predict(learner.ask(12)).p_runs
    assert (p_runs > 0.8).sum() >= 2 and (p_runs < 0.2).sum() >= 2 and p_runs.between(0.25, 0.75).sum() >= 5


def test_a_flat_crash_border_is_learned_as_one_and_has_safe_points():
    inputs = dict.fromkeys("abcd", UNIT)
    learner, fresh = Learner(inputs=inputs), pd.DataFrame(np.random.default_rng(0).random((4000, 4)), columns=[*inputs])
    while len(learner.history) < 80:
        for point in learner.ask(4):
            learner.tell(point, {} if point["a"] + 0.4 * point["b"] < 0.9 else None)
    table, met = learner.predict(fresh, 0.95), fresh.a + 0.4 * fresh.b < 0.9
    assert learner.goal.models.classifier.leading.form.border == "flat"
    assert (table.feasible != met).mean() < 0.01
    assert table.safe[met].mean() > 0.8 and not table.safe[~met].any()
