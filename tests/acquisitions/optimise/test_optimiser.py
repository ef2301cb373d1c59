"""Whole searches through the Learner, on problems whose answers are known."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.optimise.problems import CASES
from shoalmap import Learner
from shoalmap.acquisitions.strategies import Request
from shoalmap.acquisitions.strategies.ego import global_rows

UNIT = {"low": 0, "high": 1}
START = {"x": 0.1, "y": 0.2}


def bowl(x, y):
    return {"f": (x - 0.7) ** 2 + 3 * (y - 0.6) ** 2 + (x - 0.7) ** 4}


def corner(x, y):
    """The optimum is 0.2, at (0.6, 0.4), where two causes of crashes meet."""
    return None if x + y > 1 or x - y > 0.2 else {"f": (x - 1) ** 2 + (y - 0.6) ** 2}


def cost(learner):
    return learner.best().outputs["f"]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-14, 0), (1e15, 0), (1, 1e6)])
def test_the_scale_of_the_objective_does_not_matter(study, scale, offset):
    learner, _ = study(lambda x, y: {"f": offset + scale * bowl(x, y)["f"]}, 25, start=START)
    assert learner.best().point == pytest.approx({"x": 0.7, "y": 0.6}, abs=1e-3)


def test_the_start_is_run_first():
    start = {"x": 0.1, "y": 3.3, "z": 7}
    inputs = {"x": {"low": -3, "high": 11}, "y": {"low": 0.1, "high": 90, "log": True}, "z": {"low": 0.3, "high": 9}}
    assert Learner(inputs=inputs, minimize="f", start=start).ask(3)[0] == pytest.approx(start, rel=1e-14)


def test_maximize_with_the_optimum_on_a_bound(study):
    learner, _ = study(lambda x, y: {"f": x - (y - 0.3) ** 2}, 20, start=START, maximize="f")
    assert learner.best().point == pytest.approx({"x": 1, "y": 0.3}, abs=1e-4)


@pytest.mark.parametrize("start", [START, {"x": 0.9, "y": 0.9}, None], ids=["runs", "crashes", "none"])
def test_a_corner_of_the_crash_border_from_any_start(study, start):
    learner, _ = study(corner, 90, start=start)
    assert cost(learner) < 0.2 + 3e-4


@pytest.mark.parametrize("way", ["screen", "penalty"])
def test_the_other_ways_with_crashes_come_near(study, way):
    learner, _ = study(corner, 70, start=START, strategy="trust_region", crash_handling=way)
    assert cost(learner) < 0.24


def test_limits_are_met_from_a_start_that_breaks_them(study):
    def simulate(x, y):
        return {"f": x + y, "area": x * y, "ratio": x / (y + 0.1)}

    learner, _ = study(simulate, 30, start=START, limits={"area": {"min": 0.25}, "ratio": {"min": 0.2, "max": 3}})
    assert learner.best().outputs["area"] >= 0.25
    assert cost(learner) == pytest.approx(1, abs=1e-4)


def test_there_is_no_best_while_no_run_meets_the_limits(study):
    learner, made = study(lambda x, y: {"f": x, "g": 1 + y}, 30, start=START, limits={"g": {"max": 0}})
    assert learner.best() is None
    assert len(made) == 30


@pytest.mark.parametrize(("strategy", "within"), [("auto", 1e-5), ("ego", 2e-2)])
def test_rules_are_never_broken(study, strategy, within):
    learner, made = study(lambda x, y: {"f": -x - y}, 22, start=START, require="x**2 + y**2 <= 0.5", strategy=strategy)
    assert all(point["x"] ** 2 + point["y"] ** 2 <= 0.5 for point, _ in made)
    assert cost(learner) == pytest.approx(-1, abs=within)


def test_budget_left_over_finds_a_deeper_basin(study):
    def wells(x, y):
        return {
            "f": -np.exp(-20 * ((x - 0.2) ** 2 + (y - 0.2) ** 2)) - 2 * np.exp(-20 * ((x - 0.8) ** 2 + (y - 0.7) ** 2))
        }

    learner, _ = study(wells, 100, start=START)
    assert cost(learner) < -1.999


@pytest.mark.long
def test_a_converged_search_in_a_corner_moves_on(study):
    """No run after it may be a near repeat that the global models would skip."""
    learner, _ = study(corner, 260, start=START)
    assert np.ptp(learner.history.rows[-60:], axis=0).min() > 0.1


def test_the_global_search_keeps_its_distance_from_runs(study):
    learner, _ = study(corner, 20, start=START)
    goal = learner.goal
    request = Request(goal, np.empty((0, 2)), 1, np.random.default_rng(0))
    nearest = [cdist(global_rows(request, goal.models, [0.1], spacing), goal.data.rows).min() for spacing in (0, 0.1)]
    assert nearest[0] < 0.1 <= nearest[1]


@pytest.mark.long
def test_a_facet_is_learned_from_few_runs_if_few_inputs_cause_it(study):
    assert _on_case(study, "speed_reducer", 240, shown=False) < 8


def test_it_follows_a_narrow_curved_region(study):
    assert _on_case(study, "spring", 260, shown=False) < 1e-3


def test_a_mapping_study_does_not_pass_for_a_converged_search(study):
    random = np.random.default_rng(0)
    points = [{"x": x, "y": y} for x, y in random.normal([0.6, 0.4], 0.05, (300, 2))]
    told = [(point, corner(**point)) for point in points]
    learner, _ = study(corner, len(told) + 40, told=told, strategy="trust_region")
    assert cost(learner) - 0.2 < (min(outputs["f"] for _, outputs in told if outputs) - 0.2) / 10


def test_a_converged_search_says_so(study):
    learner, made = study(bowl, 200, start=START, strategy="trust_region")
    assert "converged" in learner.stop_reason()
    assert len(made) < 100
    assert cost(learner) < 1e-10


def test_integers_and_choices(study):
    def simulate(x, n, kind):
        return None if x > 0.9 else {"f": (x - 0.3) ** 2 + (n - 4) ** 2 / 20 + {"a": 0.5, "b": 0, "c": 1}[kind]}

    inputs = {"x": UNIT, "n": {"low": 1, "high": 9, "integer": True}, "kind": {"choices": ["a", "b", "c"]}}
    learner, _ = study(simulate, 45, inputs=inputs)
    assert learner.best().point == {"x": pytest.approx(0.3, abs=1e-3), "n": 4, "kind": "b"}


@pytest.mark.parametrize("strategy", ["auto", "trust_region", "ego"])
def test_a_finite_space_is_run_once_over(study, strategy):
    inputs = {"n": {"low": 1, "high": 5, "integer": True}, "kind": {"choices": ["a", "b"]}}
    _, made = study(lambda n, kind: {"f": n}, 50, batch=3, inputs=inputs, strategy=strategy)
    assert sorted((point["n"], point["kind"]) for point, _ in made) == [(n, k) for n in range(1, 6) for k in "ab"]


def test_noise_does_not_trap_the_search(study):
    random = np.random.default_rng(0)
    learner, _ = study(lambda x, y: {"f": bowl(x, y)["f"] + 0.03 * random.normal()}, 60, start=START)
    assert bowl(**learner.best().point)["f"] < 0.04


def test_crashes_at_random_do_not_stop_it(study):
    random = np.random.default_rng(0)
    learner, _ = study(lambda x, y: None if random.random() < 0.15 else bowl(x, y), 60, start=START)
    assert cost(learner) < 1e-4


def test_replicates_seek_the_best_mean_that_succeeds_often_enough(study):
    random = np.random.default_rng(0)

    def simulate(x):
        return None if random.random() < 2 * (x - 0.5) else {"f": -x + 0.02 * random.normal()}

    learner, _ = study(simulate, 200, inputs={"x": UNIT}, replicates=10, min_success=0.8)
    # Four runs in five succeed at 0.6. Ten replicates cannot tell that from 0.7.
    assert 0.5 < learner.best().point["x"] < 0.75


def test_best_goes_by_the_mean_and_the_share_of_successes():
    learner = Learner(inputs={"x": UNIT}, minimize="f", replicates=3, min_success=0.6)
    for x, values in {0.1: (0, None, None), 0.2: (1, 9, 9), 0.3: (None, 4, 5), 0.4: (2,)}.items():
        for value in values:
            learner.tell({"x": x}, None if value is None else {"f": value})
    assert (learner.best().point, cost(learner)) == ({"x": 0.3}, pytest.approx(4.5, abs=0.6))


@pytest.mark.parametrize(("batch", "runs"), [(4, 80), (20, 240)])
def test_batches_are_full_distinct_and_useful(study, batch, runs):
    learner, made = study(corner, runs, batch=batch, start=START)
    assert len({tuple(point.values()) for point, _ in made}) == len(made) == runs
    assert cost(learner) < 0.21


def test_earlier_runs_are_reused_but_those_out_of_bounds_are_never_best(study):
    points = [{"x": x, "y": y} for x in np.linspace(0, 1, 5) for y in np.linspace(0, 1, 5)]
    told = [({"x": 3.0, "y": 0.5}, {"f": -5.0}), *((point, bowl(**point)) for point in points)]
    learner, _ = study(bowl, len(told) + 8, told=told)
    assert 0 <= cost(learner) < 1e-5


@pytest.mark.parametrize(("strategy", "runs", "batch"), [("auto", 150, 1), ("auto", 60, 3), ("ego", 18, 2)])
def test_a_fresh_learner_proposes_the_same_points(study, strategy, runs, batch):
    def simulate(x, y):
        return corner(x, y) and {**corner(x, y), "sum": x + y}

    keys = {"batch": batch, "strategy": strategy, "start": START}
    _, whole = study(simulate, runs, **keys)
    for cut in (runs // 3, runs - 2 * batch):
        cut -= cut % batch
        _, resumed = study(simulate, cut + 2 * batch, told=whole[:cut], **keys)
        assert resumed == whole[: cut + 2 * batch]


def _on_case(study, name, runs, shown):
    case = CASES[name]
    inputs = {f"x{at}": {"low": case.low[at], "high": case.high[at]} for at in range(case.dimension)}

    def simulate(**point):
        value, *constraints = case.evaluate(list(point.values()))
        signs = {f"c{at}": constraint for at, constraint in enumerate(constraints) if shown}
        return {"f": value, **signs} if max(constraints) <= 0 else None

    learner, _ = study(simulate, runs, inputs=inputs, start=dict(zip(inputs, case.starts()[1].tolist(), strict=True)))
    return cost(learner) - case.optimum


@pytest.mark.long
def test_hock_schittkowski_100(study):
    assert _on_case(study, "hs100", 300, shown=False) < 3


def test_warning_signs_speed_the_search(study):
    assert _on_case(study, "hs43", 60, shown=True) < _on_case(study, "hs43", 60, shown=False) / 5
