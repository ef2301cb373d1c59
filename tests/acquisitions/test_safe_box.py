from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

from benchmarks.safe_box import best_volume, excess
from shoalmap import Learner, StudyError
from shoalmap.acquisitions.safe_box.search import BoxSearch
from shoalmap.acquisitions.safe_box.validation import plan_box

UNIT = {"low": 0, "high": 1}


def taught(function, runs=32, **keys):
    learner = Learner(**{"inputs": {"x": UNIT, "y": UNIT}, "limits": {"z": {"max": 1}}} | keys)
    space = learner.problem.space
    for point in space.decode(qmc.Sobol(space.dimension, rng=0).random(runs)):
        learner.tell(point, {"z": function(**point)})
    return learner


def searched(is_safe, start, suspects=()):
    dimension, free = len(start), np.zeros(len(start), bool)
    search = BoxSearch(
        is_safe, np.zeros(dimension), np.reshape(suspects, (-1, dimension)), 256, np.random.default_rng(0), 200
    )
    return search.finished(search.refined(search.rough(start, free), start, free), start, free, 4096)


@pytest.mark.parametrize("dimension", [2, 4, 6])
@pytest.mark.parametrize("shape", ["simplex", "ball"])
def test_the_search_finds_the_best_box_even_from_the_border(shape, dimension):
    middle = np.full(dimension, 0.01 if shape == "simplex" else 0.5)
    ray = middle + np.linspace(0, 1, 1000)[:, None] * np.random.default_rng(0).random(dimension)
    box = searched(lambda rows: excess(shape, rows) <= 0, ray[excess(shape, ray) <= 0][-1].clip(0, 1))
    assert 0.95 < box.width.prod() / best_volume(shape, dimension) <= 1
    assert excess(shape, np.array(list(product(*zip(box.low, box.high, strict=True))))).max() <= 0


def test_a_hole_too_small_to_hit_by_chance_is_left_out():
    hole = np.array([0.2, 0.3, 0.6])
    box = searched(lambda rows: np.linalg.norm(rows - hole, axis=1) > 1e-3, np.full(3, 0.7), hole)
    assert not ((box.low <= hole) & (hole <= box.high)).all()
    assert box.width.prod() > 0.55


@pytest.fixture(scope="module")
def triangle():
    return taught(lambda x, y: x + y)


def test_the_box_is_large_and_safe_at_its_corners(triangle):
    box = triangle.safe_box()
    assert box == triangle.safe_box()
    assert (box["x"][0], box["y"][0]) == (0, 0)
    assert 0.23 < box["x"][1] * box["y"][1] <= 0.25
    assert triangle.predict(pd.DataFrame(product(*box.values()), columns=list(box)), 0.95)["safe"].all()


def test_around_a_design(triangle):
    box = triangle.safe_box(around={"x": 0.876543, "y": 0.02})
    assert box["x"] == (0, pytest.approx(0.88, abs=0.01)) and box["x"][1] >= 0.876543
    assert 0.1 < box["y"][1] <= 1 - box["x"][1]
    assert triangle.safe_box(around={"x": 0.9, "y": 0.2}) is None
    assert triangle.safe_box(around={"x": -0.1, "y": 0.2}) is None
    with pytest.raises(StudyError, match="'y' is missing"):
        triangle.safe_box(around={"x": 0.1})


def test_there_is_none_while_nothing_is_safe():
    assert Learner(inputs={"x": UNIT}).safe_box() is None
    assert taught(lambda x, y: 2 + x, runs=8).safe_box() is None


def test_a_region_that_no_run_has_hit_may_still_have_a_box():
    learner = taught(lambda x, y: 0.95 + x + y, runs=16)
    assert not learner.history.met.any()
    assert learner.safe_box() == dict.fromkeys("xy", (0, pytest.approx(0.025, abs=0.003)))


def test_every_kind_of_input_and_the_rules():
    inputs = {
        "size": {"low": 0.01, "high": 100, "log": True},
        "count": {"low": 1, "high": 9, "integer": True},
        "metal": {"choices": ["steel", "lead", "alu"]},
        "fixed": {"value": 3},
    }
    learner = taught(
        lambda size, count, metal, fixed: 1 + 0.1 * np.log10(size) + (metal == "lead"),
        64,
        inputs=inputs,
        require="count < 5",
    )
    box = learner.safe_box()
    assert box == {"size": (0.01, pytest.approx(0.85, abs=0.15)), "count": (1, 4), "metal": ["steel", "alu"]}
    drawn = pd.DataFrame(plan_box(learner.problem, box, 0.95, 200, np.random.default_rng(0)).points)
    assert (set(drawn["count"]), set(drawn["metal"])) == ({1, 2, 3, 4}, {"steel", "alu"})
    assert drawn["size"].between(*box["size"]).all()


def test_choices_alone():
    inputs = {"metal": {"choices": ["steel", "lead", "alu"]}, "coat": {"choices": [True, False]}}
    box = taught(lambda metal, coat: 2.0 * (metal == "lead") + 0.1 * coat, inputs=inputs).safe_box()
    assert box == {"metal": ["steel", "alu"], "coat": [True, False]}


@pytest.mark.long
def test_under_uncertain_inputs_it_is_a_box_of_designs():
    inputs = {"x": UNIT, "y": {"distribution": "normal", "mean": 0.3, "sd": 0.1}}
    box = taught(lambda x, y: x + y, inputs=inputs, max_failure=0.05).safe_box()
    assert box == {"x": (0, pytest.approx(0.7 - 0.1645 - 0.015, abs=0.02))}
