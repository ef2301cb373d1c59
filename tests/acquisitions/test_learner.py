"""What holds for every study, through the public interface."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from shoalmap.acquisitions.goals.region import RegionGoal
from shoalmap.acquisitions.learner import Learner
from shoalmap.study.errors import StudyError

SQUARE = {"x": {"low": 0, "high": 1}, "y": {"low": 1, "high": 3}}
LIMITS = {"load": {"max": 2.2}}
GRID = pd.DataFrame([{"x": x, "y": y} for x in np.linspace(0.01, 0.99, 40) for y in np.linspace(1.01, 2.99, 40)])


def gap(point):
    return 0.8 - point["x"] ** 2 - 0.2 * np.sin(3 * point["y"])


def simulate(point):
    return {"load": point["y"] + point["x"], "gap": gap(point), "version": 4} if gap(point) > 0.1 else None


TRUTH = (gap(GRID) > 0.1) & (GRID.x + GRID.y <= 2.2)


def study(learner, rounds, batch=1, simulator=simulate):
    runs = []
    for _ in range(rounds):
        for point in learner.ask(batch):
            runs.append((point, simulator(point)))
            learner.tell(*runs[-1])
    return runs


def count_distinct(points):
    return len({tuple(point.values()) for point in points})


@pytest.fixture(scope="module")
def told():
    learner = Learner(inputs=SQUARE, limits=LIMITS)
    study(learner, 10, 4)
    return learner


@pytest.mark.parametrize("limits", [{}, LIMITS])
@pytest.mark.parametrize("strategy", RegionGoal.strategies)
def test_every_strategy_learns_from_distinct_allowed_points(strategy, limits):
    learner = Learner(inputs=SQUARE, limits=limits, require="y >= 1 + x / 2", strategy=strategy, initial=10)
    points = [point for point, _ in study(learner, 5, 5)]
    assert count_distinct(points) == 25
    assert all(point["y"] >= 1 + point["x"] / 2 for point in points)
    truth = (TRUTH if limits else gap(GRID) > 0.1) & (GRID.y >= 1 + GRID.x / 2)
    assert (learner.predict(GRID, outputs=()).feasible == truth).mean() > 0.85


def test_a_resumed_learner_proposes_the_same_points():
    lived, runs = Learner(inputs=SQUARE, limits=LIMITS, seed=3), []
    for _ in range(8):
        runs += study(lived, 1, 3)
        lived.predict(GRID[:5]), lived.estimated_error(), lived.cross_validation()
        fresh = Learner(inputs=SQUARE, limits=LIMITS, seed=3)
        for point, outputs in runs:
            fresh.tell(point, outputs and dict(reversed(outputs.items())))
        fresh.set_pending(lived.ask(1))
        assert fresh.ask(2) == lived.ask(2)
        assert fresh.predict(GRID[:5]).equals(lived.predict(GRID[:5]))
        lived.set_pending([])


@pytest.mark.parametrize("limits", [{}, LIMITS])
@pytest.mark.parametrize("outputs", [None, {"load": 1.0}, {"load": 9.0}])
def test_runs_that_are_all_alike_keep_filling_the_space(outputs, limits):
    learner = Learner(inputs=SQUARE, limits=limits, initial=3)
    assert count_distinct(point for point, _ in study(learner, 5, 4, lambda _: outputs)) == 20
    assert learner.estimated_error() is None
    feasible = outputs is not None and (not limits or outputs["load"] < 2)
    assert (learner.predict(GRID).feasible == feasible).all()


def test_nothing_told():
    learner = Learner(inputs=SQUARE, limits=LIMITS, initial=5, batch=2, name="ignored")
    first = learner.ask(2) + learner.ask(3)
    assert sorted(int(5 * point["x"]) for point in first) == [0, 1, 2, 3, 4]
    assert count_distinct(first + learner.ask(30)) == 35
    assert list(learner.predict(first)) == ["p_runs", "p_feasible", "feasible", "in_bounds"]
    assert learner.safe_points(3) == [] and learner.warning_sign() is None and learner.best() is None
    assert not len(learner.cross_validation().p_runs)


def test_a_finite_space_is_used_up_and_no_more():
    inputs = {"n": {"low": 1, "high": 6, "integer": True}, "kind": {"choices": ["a", "b", "c"]}, "g": {"value": 9.8}}
    learner = Learner(inputs=inputs, require="n != 4", initial=4)
    runs = study(learner, 6, 4, lambda point: {} if point["n"] < 3 or point["kind"] == "b" else None)
    assert len(runs) == count_distinct(point for point, _ in runs) == 15
    assert learner.ask() == []
    assert learner.predict([point for point, _ in runs]).feasible.tolist() == [out is not None for _, out in runs]


def test_predictions(told):
    table = told.predict(GRID.set_axis(GRID.index[::-1]), confidence=0.95)
    assert table.index.equals(GRID.index[::-1])
    assert set(table) == {"p_runs", "p_feasible", "feasible", "safe", "in_bounds"} | {
        name + end for name in ("gap", "load", "version") for end in ("", "_sd")
    }
    np.testing.assert_allclose(table.load, GRID.x + GRID.y, atol=0.02)
    assert TRUTH[table.safe.to_numpy()].mean() > 0.99 and table.safe.sum() > 0.8 * TRUTH.sum()
    assert ((told.limit_probabilities(GRID).load > 0.5) == (GRID.x + GRID.y <= 2.2)).mean() > 0.99
    assert list(told.predict([], outputs=["gap"])) == ["p_runs", "p_feasible", "feasible", "gap", "gap_sd", "in_bounds"]


def test_safe_points_are_feasible(told):
    points = told.safe_points(50)
    assert count_distinct(points) == 50
    assert all(gap(point) > 0.1 and simulate(point)["load"] <= 2.2 for point in points)


def test_cross_validation_is_aligned_with_the_runs(told):
    held, history = told.cross_validation(), told.history
    np.testing.assert_allclose(held.means["load"], history.outputs["load"], atol=0.02)
    assert np.mean((held.p_runs > 0.5) == history.ran) > 0.7


@pytest.mark.parametrize("setting", ["auto", "gap", "none"])
def test_the_warning_sign(setting):
    learner = Learner(inputs=SQUARE, warning_sign=setting)
    study(learner, 10, 4)
    sign = learner.warning_sign()
    if setting == "none":
        assert sign is None
    else:
        assert (sign.output, sign.crashes_below, sign.level) == ("gap", True, pytest.approx(0.1, abs=0.01))


def test_it_stops_once_the_error_is_really_small():
    learner = Learner(inputs=SQUARE, stop_at_error=0.03, warning_sign="none")
    while not learner.stop_reason():
        study(learner, 1, 4)
        assert len(learner.history) < 120
    runs = gap(GRID) > 0.1
    assert (learner.predict(GRID, outputs=()).feasible != runs).sum() / runs.sum() < 0.03


def test_replicates_go_to_the_contour_asked_for_and_not_to_the_coin_toss():
    random = np.random.default_rng(0)
    learner = Learner(inputs=SQUARE, replicates=10, min_success=0.85, initial=10)
    for _ in range(20):
        for point in learner.ask(2) * 10:
            learner.tell(point, {} if random.random() < np.clip(1.6 - 1.5 * point["x"], 0.5, 1) else None)
    assert np.mean(learner.history.rows[100:, 0] > 0.75) < 0.2
    assert (learner.predict(GRID).feasible == (GRID.x < 0.5)).mean() > 0.88


def test_a_flag_that_rests_on_its_limit_meets_it():
    learner = Learner(inputs=SQUARE, limits={"converged": {"min": 1}})
    study(learner, 8, 4, lambda point: {"converged": point["x"] < 0.6})
    assert (learner.predict(GRID).feasible == (GRID.x < 0.6)).mean() > 0.95


def test_ties_on_a_round_grid_do_not_move_a_limit():
    learner = Learner(inputs=SQUARE, limits={"load": {"max": 5}})
    for x in range(11):
        for y in (0, 1):
            learner.tell({"x": x / 10, "y": y}, {"load": x})
    assert learner.predict([{"x": 0.49, "y": 0}, {"x": 0.51, "y": 0}]).feasible.tolist() == [True, False]


def test_the_start_is_run_as_it_was_typed():
    start = {"x": 0.1, "y": 0.3}
    inputs = {"x": {"low": -3, "high": 7}, "y": {"low": 0.01, "high": 9, "log": True}}
    assert Learner(inputs=inputs, minimize="cost", start=start).ask(1) == [start]


def test_runs_outside_the_bounds_are_learned_from():
    learner = Learner(inputs=SQUARE, limits=LIMITS)
    for x, y in np.random.default_rng(0).uniform([1, -2], [3, 5], (15, 2)):
        learner.tell({"x": x, "y": y}, {"load": x + y})
    assert learner.predict([{"x": 0.9, "y": 2}]).load[0] == pytest.approx(2.9, abs=0.05)
    assert all(0 <= point["x"] <= 1 for point in learner.ask(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.tell({"x": 0.5}, None), "'y' is missing"),
        (lambda learner: learner.tell({"x": 0.5, "y": 2}, {"lode": 1}), "limits.load: .* Did you mean 'lode'"),
        (lambda learner: learner.tell({"x": 0.5, "y": 2}, {"load": "high"}), "not a number"),
        (lambda learner: learner.tell({"x": 0.5, "y": 2}, 4.2), "None for a crash"),
        (lambda learner: learner.ask(-1), "whole number"),
        (lambda learner: learner.predict([{"x": 0.5}]), "'y' is missing"),
        (lambda learner: learner.predict([{"x": "wide", "y": 2}]), "found 'wide'"),
        (lambda learner: learner.predict(GRID, confidence=95), "between 0 and 1"),
        (lambda learner: learner.predict(GRID, outputs=["mass"]), "no run has given"),
        (lambda _: Learner(inputs=SQUARE, strategy="entrpy"), "^strategy: .* Did you mean 'entropy'"),
        (lambda _: Learner(inputs=SQUARE, strategy="ego"), "^strategy: .* Add minimize"),
        (lambda _: Learner(inputs=SQUARE, strategy="pof", minimize="load"), "^strategy: .* Remove minimize"),
        (lambda _: Learner(inputs=SQUARE, require="x > y + 1").ask(), "^require: none of"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    learner = Learner(inputs=SQUARE, limits=LIMITS)
    with pytest.raises(StudyError, match=message):
        call(learner)
    assert not len(learner.history)


def test_an_output_that_is_not_finite_is_a_crash():
    learner = Learner(inputs=SQUARE, limits=LIMITS)
    learner.tell({"x": 0.5, "y": 2}, {"load": 1.0, "other": float("inf")})
    assert learner.history.ran.tolist() == [False]


def test_the_first_design_loads_no_heavy_library():
    code = (
        f"import sys, shoalmap; shoalmap.Learner(inputs={SQUARE}).ask(4); "
        "print(*{'scipy', 'sklearn', 'pandas', 'prefect', 'dask'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
