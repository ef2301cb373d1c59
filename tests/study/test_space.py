import numpy as np
import pytest

from shoalmap import StudyError
from shoalmap.study.spec.problem import Problem

INPUTS = {
    "x": {"low": -2, "high": 6},
    "rate": {"low": 1e-4, "high": 1, "log": True},
    "blades": {"low": 2, "high": 5, "integer": True},
    "metal": {"choices": ["steel", "tin", "lead"]},
    "valve": {"choices": [True, False]},
    "g": {"value": 9.81},
}


def space_of(*rules):
    return Problem.parse({"inputs": INPUTS, "require": rules}, "test").space


def uniform_rows(space):
    return np.random.default_rng(0).random((6000, space.dimension))


def test_decoding_and_encoding_agree():
    space = space_of()
    rows = space.snap(uniform_rows(space))
    points = space.decode(rows)
    np.testing.assert_allclose(space.encode(points), rows, atol=1e-12)
    assert [type(value) for value in points[0].values()] == [float, float, int, str, bool, float]


def test_uniform_rows_are_even_over_integers_choices_and_decades():
    space = space_of()
    columns = space.decode_columns(uniform_rows(space))
    for values, kinds in ((columns["blades"], 4), (columns["metal"], 3), (np.floor(np.log10(columns["rate"])), 4)):
        np.testing.assert_allclose(np.unique(values, return_counts=True)[1] / 6000, [1 / kinds] * kinds, atol=0.025)


@pytest.mark.parametrize(
    ("rule", "truth"),
    [
        ("0 < x <= blades", lambda p: 0 < p["x"] <= p["blades"]),
        ("blades < 4", lambda p: p["blades"] < 4),
        ("not blades >= 4", lambda p: p["blades"] < 4),
        (
            "metal == 'tin' or x**2 > g and blades != 3",
            lambda p: p["metal"] == "tin" or (p["x"] ** 2 > 9.81 and p["blades"] != 3),
        ),
        ("metal not in ['tin', 'lead']", lambda p: p["metal"] == "steel"),
        ("sqrt(x) < max(1, blades - 3)", lambda p: p["x"] >= 0 and p["x"] ** 0.5 < max(1, p["blades"] - 3)),
    ],
)
def test_rules_hold_where_python_says(rule, truth):
    space = space_of(rule)
    rows = uniform_rows(space)
    assert space.allowed(rows).tolist() == [truth(point) for point in space.decode(rows)]


@pytest.mark.parametrize(
    "rule", ["__import__('os').getpid() > 0", "x.real > 0", "x + 1", "x ^ 2 < 1", "x <", "metal < 1"]
)
def test_anything_but_arithmetic_and_comparison_is_refused(rule):
    with pytest.raises(StudyError, match="require"):
        space_of(rule)
