"""Trade-offs through the `Learner`."""

from itertools import product

import numpy as np
import pytest

from shoalmap import Learner, StudyError
from shoalmap.acquisitions.pareto import hypervolume
from shoalmap.acquisitions.settings import Settings
from shoalmap.acquisitions.strategies.front_border import LocalBorder
from shoalmap.acquisitions.strategies.hypervolume import _Gain, _ModelledFront
from shoalmap.surrogates.settings import RegressorSettings

UNIT = {"low": 0, "high": 1}
SQUARE = {"x": UNIT, "y": UNIT}


def searched(simulate, runs, batch=1, learner=None, **keys):
    learner = learner or Learner(**{"inputs": SQUARE, "minimize": ["a", "b"]} | keys)
    for _ in range(runs // batch):
        for point in learner.ask(batch):
            for _ in range(learner.problem.replicates):
                learner.tell(point, simulate(**point))
    return learner


def told(outputs, **keys):
    learner = Learner(inputs={"x": UNIT}, **keys)
    for x, given in outputs:
        learner.tell({"x": x}, given and dict(zip("abc", given, strict=False)))
    return learner


def outside_a_circle(x, y):
    """The whole front lies on the crash border."""
    return None if x * x + y * y < 0.49 else {"a": x, "b": y}


def share_found(learner):
    costs = np.array([[design.outputs["a"], design.outputs["b"]] for design in learner.front()])
    return hypervolume(costs, np.full(2, 0.77)) / (0.77**2 - np.pi * 0.49 / 4)


@pytest.mark.parametrize("batch", [pytest.param(1, marks=pytest.mark.long), 4])
def test_a_front_on_the_crash_border_is_found(batch):
    assert share_found(searched(outside_a_circle, 40, batch)) > 0.75


def test_a_mapping_study_gives_the_search_its_start():
    mapped, learner = Learner(inputs=SQUARE), Learner(inputs=SQUARE, minimize=["a", "b"])
    for point in searched(outside_a_circle, 32, 8, mapped).history.points:
        learner.tell(point, outside_a_circle(**point))
    before = share_found(learner)
    assert np.median([abs(np.hypot(*point.values()) - 0.7) for point in learner.ask(4)]) < 0.06
    assert share_found(searched(outside_a_circle, 8, learner=learner)) > before > 0


def test_the_scale_and_the_sign_of_an_objective_do_not_matter():
    def simulate(x, y):
        return {"a": 1 + x + y * y, "b": 1 + (1 - x) ** 2 + y}

    plain = searched(simulate, 10)
    scaled = Learner(inputs=SQUARE, minimize="a", maximize="b")
    for point in plain.history.points:
        a, b = simulate(**point).values()
        scaled.tell(point, {"a": a * 2.0**40, "b": -b * 2.0**-40})
    assert [design.index for design in scaled.front()] == [design.index for design in plain.front()]
    assert scaled.ask(1) == [pytest.approx(plain.ask(1)[0], abs=1e-3)]


def test_an_objective_with_a_kink_is_modelled_better_than_by_processes_alone():
    def simulate(x, y, z):
        return {"a": x + y + z, "b": max(1 - x + 0.3 * z, 1.2 - 1.5 * y, 0.8 * z)}

    def error(**keys):
        learner = searched(simulate, 30, 30, inputs=SQUARE | {"z": UNIT}, **keys)
        points = [dict(zip("xyz", row, strict=True)) for row in np.random.default_rng(0).random((500, 3))]
        return np.abs(learner.predict(points).b - [simulate(**point)["b"] for point in points]).mean()

    assert error() < 0.7 * error(settings=Settings(regressor=RegressorSettings(networks=0)))


def test_integers_choices_limits_and_four_objectives():
    def simulate(x, n, kind):
        extra = {"good": 0, "poor": 1, "worse": 2}[kind]
        return {"a": x + extra, "b": 1 - x + extra, "c": n + extra, "d": (5 - n) ** 2 + extra, "load": x + n / 10}

    inputs = {"x": UNIT, "n": {"low": 1, "high": 9, "integer": True}, "kind": {"choices": ["poor", "good", "worse"]}}
    learner = searched(simulate, 32, 4, inputs=inputs, minimize=list("abcd"), limits={"load": {"max": 1}})
    latest = learner.history.points[-12:]
    assert sum(point["kind"] == "good" and point["n"] <= 5 for point in latest) >= 10
    assert {design.point["n"] for design in learner.front() if design.point["kind"] == "good"} == {1, 2, 3, 4, 5}
    assert all(design.outputs["load"] <= 1 for design in learner.front())


def test_replicates_find_the_front_of_the_means():
    random = np.random.default_rng(0)

    def simulate(x, y):
        a, b = np.array([x, 1 - x]) + 4 * (y - 0.5) ** 2 + 0.03 * random.normal(size=2)
        return None if random.random() < 0.1 + 0.8 * (x > 0.8) else {"a": a, "b": b}

    front = searched(simulate, 22, 2, replicates=4).front()
    assert len(front) >= 8 and np.median([abs(design.point["y"] - 0.5) for design in front]) < 0.05
    assert all(design.runs == 4 and design.successes >= 2 for design in front)


@pytest.mark.parametrize(("floor", "passed"), [(0.4, False), (-1, True)], ids=["a bound", "a tie by chance"])
def test_a_gain_beyond_a_shared_best_value_is_expected_only_if_the_models_are_sure(floor, passed):
    learner = Learner(inputs=SQUARE, minimize=["a", "b"])
    for x, y in product([0.2, 0.4, 0.6, 0.8, 1.0], [0.0, 0.5, 1.0]):
        learner.tell({"x": x, "y": y}, {"a": max(x, floor), "b": 1 - x + y})
    modelled = _ModelledFront(learner.goal.models)
    modelled.set_scale(learner.history.rows)
    shares, _ = _Gain(modelled, np.empty((0, 2)))._outcomes(0, np.array([[0.1, 0.3]]))
    assert (shares.min() < -0.02) == passed


def test_objectives_that_agree_give_one_design():
    (design,) = searched(lambda x, y: dict.fromkeys("ab", (x - 0.3) ** 2 + (y - 0.6) ** 2), 16).front()
    assert design.point == pytest.approx({"x": 0.3, "y": 0.6}, abs=0.02)


def test_it_looks_for_a_feasible_run_first():
    def simulate(x, y):
        return {"a": x, "b": 1 - x, "gap": (x - 0.8) ** 2 + (y - 0.7) ** 2}

    learner = searched(simulate, 6, limits={"gap": {"max": 0.003}})
    assert learner.front() == [] and learner.result().values == {"front": []}
    assert len(searched(simulate, 12, learner=learner).front()) >= 3


def test_the_front_holds_only_runs_that_count():
    runs = [(0.1, (1, 1, 0)), (0.2, (2, 3, 0)), (0.3, (3, 2, 0)), (0.4, (0, 9, 5)), (0.5, None), (1.5, (0, 9, 0))]
    learner = told([*runs, (0.9, (0, 9, 0))], minimize="a", maximize="b", limits={"c": {"max": 1}}, require="x < 0.8")
    assert [(design.point["x"], design.outputs["b"]) for design in learner.front()] == [(0.1, 1), (0.2, 3)]
    assert learner.best() is None
    assert learner.result(range(10, 17)).lines[1:] == ["  run  a  b    x", "   10  1  1  0.1", "   11  2  3  0.2"]


def test_a_lucky_seed_is_not_on_the_front():
    runs = [(x, (x + luck, x)) for x in np.linspace(0.1, 0.9, 9) for luck in (-0.01 - x / 4, 0.01 + x / 4)]
    (design,) = told([*runs, (0.05, (0, 0))], minimize=["a", "b"], replicates=2).front()
    assert (design.point, design.runs, list(design.estimated)) == ({"x": 0.1}, 2, ["a"])
    assert design.outputs == pytest.approx({"a": 0.1, "b": 0.1}, abs=0.03)


def test_the_front_of_one_objective_is_its_best_design():
    runs = [(0.1, (2,)), (0.2, (1,))]
    assert told(runs, minimize=["a"]).front() == [told(runs, minimize="a").best()]
    assert told(runs).front() == []


@pytest.mark.parametrize(("last", "tone"), [((0.2, 0.2), "fair"), ((2, 2), "good")])
def test_the_verdict_follows_the_hypervolume(last, tone):
    runs = [(x, (x, 1 - x)) for x in np.linspace(0, 1, 6)] + [(0.05, (3, 3)), (0.15, (3, 3)), (0.25, last)]
    assert told(runs, minimize=["a", "b"]).verdict().tone == tone


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"minimize": "a", "maximize": ["b", "a"]}, "'a' more than once"),
        ({"minimize": list("abc"), "maximize": list("de")}, "5 objectives, and the limit is 4"),
        ({"minimize": ["a", "b"], "stop_at_error": 0.1}, "stop_at_error"),
        ({"minimize": ["a", "b"], "strategy": "ego"}, "use one of: auto, hypervolume"),
        ({"minimize": "a", "strategy": "hypervolume"}, "List two to four outputs"),
    ],
)
def test_what_makes_no_sense_is_refused(keys, message):
    with pytest.raises(StudyError, match=message):
        Learner(inputs=SQUARE, **keys)


def test_facets_keep_the_corner_where_two_causes_of_crashes_meet():
    random = np.random.default_rng(0)
    rows = np.vstack([[0.503, 0.503], 0.5 + random.normal(size=(60, 2)) * 10 ** random.uniform(-2, -0.8, (60, 1))])
    learner = Learner(inputs=SQUARE, minimize=["a", "b"])
    for x, y in rows:
        learner.tell({"x": x, "y": y}, {"a": x, "b": y} if min(x, y) > 0.5 else None)
    models, fresh = learner.goal.models, random.normal(0.5, 0.02, (500, 2))
    chances = LocalBorder(models, rows[0]).reliable(fresh), models.success(fresh)[1]
    with_facets, without = (np.square(chance - (fresh.min(axis=1) > 0.5)).mean() for chance in chances)
    assert with_facets < 0.9 * without
